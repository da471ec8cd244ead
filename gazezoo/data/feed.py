"""A model's examples in one split of a dataset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from gazezoo import registry
from gazezoo.config.recipe import Recipe
from gazezoo.data.columns import input_columns
from gazezoo.data.examples import Examples
from gazezoo.data.leaks import refuse_shared_pictures
from gazezoo.data.source import Source
from gazezoo.data.splits import SPLITS
from gazezoo.data.store import CachedStore, Store
from gazezoo.errors import GazezooError, UnsupportedError, first, unknown
from gazezoo.interfaces.samples import Samples
from gazezoo.interfaces.task import GazeTask, Task, columns_of
from gazezoo.runtime.device import Runtime


def wanted_columns(task: Task) -> tuple[str, ...] | None:
    """The further columns that a model reads. None is all: a third party's code may read any without saying so."""
    if {task.spec.task.provider, task.spec.sampler.provider} != {registry.BUILT_IN}:
        return None
    return tuple(name for column in columns_of(task).values() for name in column.names)


class SplitFeed(Examples):
    """`split` may also be `all`. Unless `read` is off, every image is known to be readable once the feed exists.

    With `labelled` off, a row needs no label to be an example.
    """

    def __init__(
        self,
        source: Source,
        task: Task,
        split: str,
        runtime: Runtime,
        fold: str = "",
        *,
        read: bool = True,
        labelled: bool = True,
    ) -> None:
        if split not in (*SPLITS, "all"):
            raise GazezooError(unknown("split", split, [*SPLITS, "all"]))
        self.source = source
        self.split = split
        self._method = task.spec.method
        self._where = source.spec.path or source.name
        store = (CachedStore if runtime.spec.cache and read else Store)(source, task.spec.input)
        samples = source.table(None if split == "all" else fold, wanted_columns(task))

        with self._naming_absent_columns():
            rows = self._anchors(task, samples, labelled)
            sources = _sources(task, samples, rows)
            if read and (failures := store.prepare(sources)):
                samples = self._without(samples, failures)
                rows = self._anchors(task, samples, labelled)
                sources = _sources(task, samples, rows)
            if labelled and isinstance(task, GazeTask):
                labels = task.labels(samples)
            else:
                labels = np.broadcast_to(np.float32("nan"), (len(samples), 3))
            super().__init__(task, samples, rows, labels, store, runtime)
            self.plan(rows[:1])
        #: Every row that an example may show.
        self.sources = sources
        self.store = store
        self._require_columns(sources, labels_too=split == "train")

    def marked(self) -> tuple[np.ndarray, np.ndarray]:
        """`sources`, and the marks of their pictures."""
        return self.sources, self.store.marks(self.sources)

    @contextmanager
    def _naming_absent_columns(self) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            raise UnsupportedError(f"{self._method} reads the column {error}, which {self._where} lacks.") from error

    def _anchors(self, task: Task, samples: Samples, labelled: bool) -> np.ndarray:
        inside = np.ones(len(samples), dtype=bool) if self.split == "all" else samples.having("split", self.split)
        if not inside.any():
            present = first(sorted(set(samples.rows["split"])))
            raise GazezooError(f"{self._where} has no rows in the {self.split} split. Its splits are: {present}.")
        usable = task.examples(samples) if labelled else task.sampler.anchors(samples)
        rows = np.flatnonzero(inside & usable & samples.valid)
        if not rows.size:
            raise UnsupportedError(
                f"None of the {inside.sum():,} rows in the {self.split} split of {self._where} has the "
                f"{'label and ' if labelled else ''}views that {self._method} needs "
                f"(the first is {samples.where(int(inside.argmax()))})."
            )
        return rows

    def _without(self, samples: Samples, failures: dict[int, str]) -> Samples:
        if not self.source.spec.skip_unreadable:
            raise GazezooError(
                f"{len(failures):,} images of the {self.split} split cannot be read: {first(failures.values(), 3)}. "
                "Mend them, or leave them out with --skip-unreadable."
            )
        self.source.skipped.update(failures)
        return samples.assign(valid=samples.valid & ~samples.rows.index.isin(failures))

    def _require_columns(self, sources: np.ndarray, labels_too: bool) -> None:
        """An input must be in every row. A label may be absent from some, but training needs one at least."""
        for name, column in (self.columns if labels_too else input_columns(self.columns)).items():
            if column.optional:
                continue
            lacking = sources[np.isnan(self.cells[name][sources]).any(1)]
            needs = f"{self._method} needs {' and '.join(column.names[:2])}{', ...' if column.names[2:] else ''}"
            if len(lacking) == len(sources):
                raise UnsupportedError(f"{needs}, which {self._where} does not give.")
            if len(lacking) and column.is_input:
                raise UnsupportedError(f"{needs} in every row, and {self.samples.where(lacking[0])} has none.")

    def shuffled(self, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
        """One epoch's anchors, in a random order."""
        rows = rng.permutation(self.rows)
        if recipe.epoch == "clips":
            self.samples.require("Epochs of clips", "clip")
            recordings = self.samples.groups("subject", "clip", "camera")[rows]
            _, first_of_each = np.unique(recordings, return_index=True)
            rows = rng.permutation(rows[first_of_each])
        return rows


def refuse_leaks(feeds: Sequence[SplitFeed]) -> None:
    """Refuse a picture that is in the splits of two of these feeds, which are of one fold."""
    if not feeds[0].source.may_repeat_pictures:
        by_split = {feed.split: feed.marked() for feed in feeds if feed.split != "all"}
        refuse_shared_pictures(feeds[0].samples, by_split)


def _sources(task: Task, samples: Samples, anchors: np.ndarray) -> np.ndarray:
    rows = np.unique(task.sampler.sources(samples, anchors))
    rows = rows[rows >= 0]
    return np.asarray(rows[samples.valid[rows]])
