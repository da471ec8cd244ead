"""An opened dataset: its checked table, in any fold."""

import hashlib
from functools import cached_property

import numpy as np
import pandas as pd

from gazezoo.config.fingerprint import fingerprint
from gazezoo.config.parts import create, part_class, takes
from gazezoo.config.specs import DataSpec, Settings
from gazezoo.data import splits
from gazezoo.data.image_files import ImageFiles
from gazezoo.errors import GazezooError, unknown
from gazezoo.interfaces.dataset import Dataset
from gazezoo.interfaces.samples import STANDARD_COLUMNS, Samples
from gazezoo.io.files import digest


class Source:
    def __init__(self, spec: DataSpec) -> None:
        _check_path(spec)
        self.dataset, part = create(Dataset, spec.dataset, data=spec.path, trust=spec.trust)
        self.spec = spec.replace(dataset=part, path=spec.path.absolute() if spec.path else None)
        self.name = part.name
        rows = self.dataset.rows()
        self.info = self.dataset.info
        #: Every row, before any split is drawn.
        self.samples = Samples(rows, self.info.patches, self.info.video)
        if not len(self.samples):
            raise GazezooError(f"{spec.path or self.name} has no samples.")
        splits.refuse_duplicates(self.samples)
        #: For each fold that has been opened, the subjects or clips that were drawn for a lacking split.
        self.set_aside: dict[str, dict[str, list[str]]] = {}
        #: The images that `skip_unreadable` has left out, with the reasons.
        self.skipped: dict[int, str] = {}
        #: [N] the size and mark of each image that has been read without a cache, and otherwise zeros.
        self.image_facts = np.zeros(len(self.samples), dtype=[("size", "u4", 2), ("mark", "u8")])
        #: The content ids that have been worked out, by selection.
        self.content_ids: dict[object, str] = {}
        self._folds: dict[str, Samples] = {}
        self._further_columns: dict[tuple[str, ...] | None, pd.DataFrame] = {(): pd.DataFrame()}

    @property
    def folds(self) -> tuple[str, ...]:
        """The folds' names; a dataset with one fixed split has the single fold ""."""
        return self.dataset.folds or ("",)

    @property
    def skipped_images(self) -> list[str]:
        return sorted(self.samples.images[list(self.skipped)])

    def split_rule(self) -> str:
        """Whose split the open folds have, in words."""
        drawn = {split for of_fold in self.set_aside.values() for split in of_fold}
        unit = splits.unit_of(self.samples) or "image"
        if "test" in drawn:
            return f"drawn by {unit}"
        return f"{self.info.split}, with validation drawn by {unit}" if drawn else self.info.split

    def warnings(self) -> list[str]:
        """What a reader of any result on this data must know."""
        notes = []
        if splits.unit_of(self.samples) != "subject":
            notes.append("The data names no subjects, so people could not be kept apart: the error may be too low.")
        if "repeats" in self.spec.trust:
            notes.append("The same pictures were allowed on both sides of the split (trust=repeats).")
        return notes

    def fold(self, name: str = "", *, check: bool = True) -> Samples:
        """The table with every row in a split."""
        if name not in self._folds:
            if not name and self.dataset.folds:
                raise GazezooError(f"{self.name} has folds. Choose one with --fold: {', '.join(self.folds)}.")
            if name not in self.folds:
                raise GazezooError(unknown(f"fold of {self.name}:", name, self.dataset.folds))
            samples = self.samples
            if name:
                samples = samples.assign(split=self.dataset.split(samples.rows, name))
            self._folds[name], self.set_aside[name] = splits.complete(samples)
        if check:
            splits.refuse_overlap(self._folds[name], self.info.overlapping_splits)
        return self._folds[name]

    def table(self, fold: str | None, columns: tuple[str, ...] | None) -> Samples:
        """A fold's table, or for None the unsplit one, with these further `columns`, or for None with all."""
        samples = self.samples if fold is None else self.fold(fold)
        if columns is not None:
            columns = tuple(name for name in columns if name not in samples.rows)
        if columns not in self._further_columns:
            self._further_columns[columns] = self.dataset.further_columns(columns).reset_index(drop=True)
        further = {
            name: cells for name, cells in self._further_columns[columns].items() if name not in STANDARD_COLUMNS
        }
        return samples.assign(**further) if further else samples

    @cached_property
    def files(self) -> ImageFiles:
        return ImageFiles([self.dataset.file(image) for image in self.samples.images], digest(self.spec.path))

    @property
    def is_simply_drawn(self) -> bool:
        """Whether two people's pictures may be alike by chance."""
        return self.info.synthetic and not self.info.lifelike

    @property
    def may_repeat_pictures(self) -> bool:
        return "repeats" in self.spec.trust or self.is_simply_drawn

    @property
    def reading_settings(self) -> Settings:
        """The dataset's settings that may change what an image looks like."""
        settings = self.spec.dataset.settings
        return {key: value for key, value in settings.items() if key not in self.dataset.table_settings}

    @cached_property
    def reader_id(self) -> str:
        """What decides an image's pixels besides its file. It is "" for a dataset that only opens image files."""
        if type(self.dataset).read is Dataset.read:
            return ""
        part = self.spec.dataset
        return digest(part.name, self.reading_settings, fingerprint(self.dataset, part).model_dump())

    @cached_property
    def pixels_id(self) -> str:
        """Changes when an image is added, removed, moved or written to, or is read in another way."""
        state = hashlib.sha256(self.samples.keys.tobytes() + self.files.stamps.tobytes())
        return digest(self.reader_id, self.dataset.revision, state.hexdigest())

    def subject_marks(self, samples: Samples, rows: np.ndarray) -> dict[str, str]:
        """A mark for each subject (or else clip) in `rows`, made from one of its images, and its name.

        This is how a model folder of format 1 knows the people that it has seen.
        """
        unit = splits.unit_of(samples)
        if unit is None:
            return {}
        chosen = samples.rows.iloc[rows].sort_values("image").drop_duplicates(unit)
        return {digest(name, self.pixel_digest(image)): name for name, image in chosen[[unit, "image"]].to_numpy()}

    def pixel_digest(self, image: str) -> str:
        return hashlib.sha256(self.dataset.read(image, 1).tobytes()).hexdigest()


def _check_path(spec: DataSpec) -> None:
    name = spec.dataset.name
    cls, _ = part_class(Dataset, spec.dataset)
    reads_files = takes(cls, "data")
    if reads_files and spec.path is None:
        raise GazezooError(f"The dataset {name!r} reads your files. Say where they are with --data PATH.")
    if spec.path is not None and not reads_files:
        raise GazezooError(f"The dataset {name!r} takes no --data. Name the format of your files with --dataset.")
    if spec.path is not None and not spec.path.exists():
        raise GazezooError(f"{spec.path} does not exist. Check --data.")
