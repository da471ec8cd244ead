"""Names some splits of a dataset by what is in them: their rows and their images, wherever those are stored."""

import hashlib

import numpy as np
import pandas as pd

from gazezoo import registry
from gazezoo.config.document import Document
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.interfaces.samples import GAZE, HEAD_POSE, STANDARD_COLUMNS
from gazezoo.io.files import digest

#: Where a row was written, and where its image is.
_PLACES = ["image", "file", "line"]
#: Labels that are computed differ between machines in their last digits.
_DECIMALS = 6
_SPOT_CHECKS = 32


class Selection(Document):
    """The part of a dataset that a model reads."""

    fold: str
    #: One of them may be `all`.
    splits: tuple[str, ...]
    #: The further columns, or None for all of them.
    columns: tuple[str, ...] | None


def content_id(source: Source, selection: Selection, *, remember: bool) -> str:
    """A digest of all that is in a selection. With `remember`, the image files' digests are kept in the cache."""
    if selection not in source.content_ids:
        source.content_ids[selection] = _digest(source, selection.fold, selection.splits, selection.columns, remember)
    return source.content_ids[selection]


def _digest(source: Source, fold: str, splits: tuple[str, ...], columns: tuple[str, ...] | None, remember: bool) -> str:
    samples = source.table(None if "all" in splits else fold, columns)
    rows = np.arange(len(samples)) if "all" in splits else np.flatnonzero(samples.having("split", *splits))

    names = set(samples.rows) if columns is None else {*STANDARD_COLUMNS, *columns} & set(samples.rows)
    table = samples.rows.loc[rows, sorted(names - set(_PLACES))]
    # Adding 0.0 makes -0.0 the same as 0.0.
    table[GAZE + HEAD_POSE] = table[GAZE + HEAD_POSE].astype(float).round(_DECIMALS) + 0.0
    table["image"] = source.files.digests(rows, remember)
    if source.reader_id:
        # One file may hold many images, which only their names tell apart.
        root = str(source.dataset.root or source.spec.path or "")
        table["file"] = [str(image).removeprefix(root) for image in samples.images[rows]]
    hashes = pd.util.hash_pandas_object(_hashable(table), index=False).to_numpy()
    if columns is not None:
        # Built-in samplers find views by their columns. A third party's may go by the order of the rows.
        hashes = np.sort(hashes)
    return digest(
        hashlib.sha256(hashes.tobytes()).hexdigest(),
        _spot_checks(source, rows[samples.valid[rows]]),
        source.reader_id,
        source.dataset.revision,
        samples.patches,
        source.spec.skip_unreadable,
    )


def _hashable(table: pd.DataFrame) -> pd.DataFrame:
    """A third party's column may hold lists or arrays."""
    objects = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.astype(dict.fromkeys(objects, str))


def _spot_checks(source: Source, rows: np.ndarray) -> list[str]:
    """Digests of some images that a third party's dataset reads from files which it does not name."""
    unnamed = rows[source.files.of_row[rows] < 0]
    if source.spec.dataset.provider == registry.BUILT_IN or not unnamed.size:
        return []
    digests = []
    for image in source.samples.images[unnamed[:: -(-len(unnamed) // _SPOT_CHECKS)]]:
        try:
            digests.append(source.pixel_digest(image))
        except GazezooError:
            digests.append("unreadable")
    return digests
