"""A model's examples in a sample table, as batches."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from gazezoo.config.recipe import Recipe
from gazezoo.data.batching import Augmentation, make_batch
from gazezoo.data.columns import needs_image_sizes, read_cells, to_values
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.chance import Chance
from gazezoo.interfaces.columns import Column
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.samples import Samples
from gazezoo.interfaces.task import Task, columns_of
from gazezoo.runtime.device import Runtime

#: Enough examples to tell whether each view always shows the same patch.
_ROLE_EXAMPLES = 256


class Pixels(Protocol):
    def read(self, rows: np.ndarray) -> np.ndarray:
        """uint8 [N, channels, height, width], at the model's input size."""

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """[N, 2] each image's own width and height."""


class Epoch(NamedTuple):
    """Which pass of which training a batch is for. That decides its augmentation."""

    recipe: Recipe
    seed: int
    number: int


class Examples:
    """The examples that are anchored at `rows`. `labels` has a direction for every row of the table."""

    def __init__(
        self, task: Task, samples: Samples, rows: np.ndarray, labels: np.ndarray, pixels: Pixels, runtime: Runtime
    ) -> None:
        self.sampler = task.sampler
        self.input = task.spec.input
        self.columns = columns_of(task)
        self.samples = samples
        self.rows = rows
        self.labels = labels
        self.pixels = pixels
        self.runtime = runtime

    def some(self, count: int | None) -> np.ndarray:
        """At most `count` examples, the same ones every time, in table order."""
        by_key = self.rows[self.samples.keys[self.rows].argsort()]
        return np.sort(by_key[:count])

    def chunks(self, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """Cut rows into batches of a size that suits inference."""
        rows = self.rows if rows is None else rows
        size = max(1, self.runtime.views_at_once(self.input) // self.views)
        return np.split(rows, range(size, len(rows), size))

    def __iter__(self) -> Iterator[Batch]:
        return map(self.batch, self.chunks())

    @cached_property
    def views(self) -> int:
        """How many views make one example."""
        return int(self.plan(self.rows[:1]).rows.shape[1])

    def plan(self, rows: np.ndarray, chance: Chance | None = None) -> Plan:
        """The sampler's plan, with each view's patch. A row that is not valid becomes a missing view."""
        plan = self.sampler.plan(self.samples, rows, chance or Chance(self.samples.keys[rows]))
        present = (plan.rows >= 0) & self.samples.valid[plan.rows]
        if (present != (plan.rows >= 0)).any():
            there = np.where(present, plan.rows, -1)
            plan = Plan.of(there, zoom=plan.zoom, target=plan.target.numpy(), mask=plan.mask.numpy(), terms=plan.terms)
        return replace(plan, patches=np.where(present, self.samples.patch[plan.rows], ""))

    def batch(self, rows: np.ndarray, epoch: Epoch | None = None) -> Batch:
        """The examples that are anchored at `rows`, augmented if they are for a training `epoch`."""
        chance = Chance(self.samples.keys[rows], (epoch.seed, epoch.number) if epoch else ())
        plan = self.plan(rows, chance)
        labels = self.labels[rows]
        augmentation = None
        if epoch:
            mirrored = np.zeros(len(rows), dtype=bool)
            if epoch.recipe.flip:
                mirrored = (chance.uniform() < 0.5) & self._can_flip(plan)
                plan, labels = self._swap_eyes(plan, rows, mirrored)
            augmentation = Augmentation(epoch.recipe, chance, mirrored)
        columns = {name: (column, self._values(name, column, plan)) for name, column in self.columns.items()}
        return make_batch(plan, self.pixels.read, labels, self.input, self.runtime.device, augmentation, columns)

    @cached_property
    def cells(self) -> dict[str, np.ndarray]:
        """For each of the model's columns, [len(samples), names] its numbers."""
        return {name: read_cells(self.samples, column) for name, column in self.columns.items()}

    def _values(self, name: str, column: Column, plan: Plan) -> Tensor:
        present = plan.rows >= 0
        # A missing view's input must be finite, since a masked NaN still spoils a gradient.
        cells = np.where(present[..., None], self.cells[name][plan.rows], 0 if column.is_input else np.nan)
        sizes = None
        if needs_image_sizes(column):
            sizes = torch.ones(*plan.rows.shape, 2)
            sizes[torch.from_numpy(present)] = torch.from_numpy(self.pixels.sizes(plan.rows[present])).float()
        return to_values(column, torch.from_numpy(cells).float(), sizes)

    @cached_property
    def _partners(self) -> np.ndarray:
        """[V] the view that each changes places with in a flip: the other eye's, where views have fixed roles."""
        patches = self.plan(self.some(_ROLE_EXAMPLES)).patches
        assert patches is not None
        roles = [set(shown) - {""} for shown in patches.T]
        lefts = [view for view, role in enumerate(roles) if role == {"left"}]
        rights = [view for view, role in enumerate(roles) if role == {"right"}]
        partners = np.arange(len(roles))
        if len(lefts) == len(rights):
            partners[lefts] = rights
            partners[rights] = lefts
        return partners

    def _can_flip(self, plan: Plan) -> np.ndarray:
        """An example that lacks one eye would have the other in the wrong place."""
        present = plan.rows >= 0
        return np.asarray((present == present[:, self._partners]).all(1))

    def _swap_eyes(self, plan: Plan, anchors: np.ndarray, mirrored: np.ndarray) -> tuple[Plan, np.ndarray]:
        """A mirrored right eye looks like a left one, so it takes that view's place, and brings its own label."""
        assert plan.patches is not None
        rows = np.where(mirrored[:, None], plan.rows[:, self._partners], plan.rows)
        shown = plan.patches[:, self._partners]
        other_side = np.select([shown == "left", shown == "right"], ["right", "left"], shown)
        patches = np.where(mirrored[:, None], other_side, plan.patches)

        is_anchor = plan.rows == anchors[:, None]
        in_anchors_place = rows[np.arange(len(rows)), is_anchor.argmax(1)]
        labelled = is_anchor.any(1) & np.isfinite(self.labels[in_anchors_place]).all(1)
        labels = self.labels[np.where(labelled, in_anchors_place, anchors)]
        return replace(plan, rows=rows, patches=patches), labels
