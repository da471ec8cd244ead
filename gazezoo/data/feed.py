"""A model's examples in one split, as batches."""

from collections.abc import Iterator

import numpy as np

from gazezoo.config import Recipe
from gazezoo.data.batch import Batch, make_batch
from gazezoo.data.chance import Chance
from gazezoo.data.source import Source
from gazezoo.data.splits import SPLITS
from gazezoo.data.store import CachedStore, Store
from gazezoo.errors import GazezooError, UnsupportedError, first, unknown
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.runtime import Runtime


class Feed:
    """`split` may also be `all`. Unless `read` is off, every image is known to be readable once the feed exists."""

    def __init__(
        self, source: Source, model: Task, split: str, runtime: Runtime, fold: str = "", *, read: bool = True
    ) -> None:
        if split not in (*SPLITS, "all"):
            raise GazezooError(unknown("split", split, [*SPLITS, "all"]))
        self.source, self.sampler, self.runtime = source, model.sampler, runtime
        self.samples = source.samples if split == "all" else source.fold(fold)
        self.store = (CachedStore if runtime.cache and read else Store)(source, model.spec.input)
        self.rows = self._examples(model, split)
        if read and (failures := self.store.prepare(np.unique(self.sampler.sources(self.samples, self.rows)))):
            if not source.spec.skip_unreadable:
                raise GazezooError(
                    f"{len(failures):,} images of the {split} split cannot be read: {first(failures.values(), 3)}. "
                    "Mend them, or leave them out with --skip-unreadable."
                )
            source.skipped.update(failures)
            self.samples = self.samples.assign(valid=self.samples.valid & ~self.samples.rows.index.isin(failures))
            self.rows = self._examples(model, split)
        unlabelled = np.broadcast_to(np.float32("nan"), (len(self.samples), 3))
        self.labels = model.labels(self.samples) if isinstance(model, GazeTask) else unlabelled
        #: How many views make one example.
        self.views: int = self.sampler.plan(self.samples, self.rows[:1], Chance(np.zeros(1))).rows.shape[1]

    def _examples(self, model: Task, split: str) -> np.ndarray:
        inside = np.ones(len(self.samples), dtype=bool) if split == "all" else self.samples.having("split", split)
        where = self.source.spec.path or self.source.name
        if not inside.any():
            present = first(sorted(set(self.samples.rows["split"])))
            raise GazezooError(f"{where} has no rows in the {split} split. Its splits are: {present}.")
        rows = np.flatnonzero(inside & model.examples(self.samples))
        if not rows.size:
            raise UnsupportedError(
                f"None of the {inside.sum():,} rows in the {split} split of {where} has the label and views "
                f"that {model.spec.method} needs (the first is {self.samples.where(int(inside.argmax()))})."
            )
        return rows

    def batch(self, rows: np.ndarray, training: tuple[Recipe, int, int] | None = None) -> Batch:
        """The examples anchored at `rows`. Training gives its recipe, seed and epoch."""
        chance = Chance(self.samples.keys[rows], training[1:] if training else ())
        plan = self.sampler.plan(self.samples, rows, chance)
        augmenting = training and (training[0], chance)
        return make_batch(plan, self.store.read, self.labels[rows], self.store.spec, self.runtime.device, augmenting)

    def chunks(self, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """Cut rows into batches of a size that suits inference."""
        rows = self.rows if rows is None else rows
        size = max(1, self.runtime.views_at_once(self.store.spec.size) // self.views)
        return np.split(rows, range(size, len(rows), size))

    def __iter__(self) -> Iterator[Batch]:
        return map(self.batch, self.chunks())

    def some(self, count: int | None) -> np.ndarray:
        """At most `count` examples, the same ones every time, in table order."""
        return np.sort(self.rows[self.samples.keys[self.rows].argsort()[:count]])

    def epoch(self, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
        """One epoch's anchors, shuffled."""
        rows = rng.permutation(self.rows)
        if recipe.epoch == "clips":
            self.samples.require("Epochs of clips", "clip")
            firsts = np.unique(self.samples.groups("subject", "clip", "camera")[rows], return_index=True)[1]
            rows = rng.permutation(rows[firsts])
        return rows
