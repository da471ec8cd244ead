"""Expands a suite into jobs, and checks all that can be checked before any of them trains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gazezoo.assembly import build, try_out
from gazezoo.benchmark.jobs import Cell, Job
from gazezoo.benchmark.suite import Entry, Suite, Variant
from gazezoo.config import ModelSpec, Part
from gazezoo.data.feed import Feed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, UnsupportedError
from gazezoo.files import digest
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.pretrained import misfit
from gazezoo.probing import plan_probe
from gazezoo.provenance import crop_of
from gazezoo.results import MEAN, TEST_MEAN
from gazezoo.runtime import Runtime
from gazezoo.settings import Resolved, apply, resolve
from gazezoo.training.spec import Training, plan_training
from gazezoo.training.trainer import step_counts


class Place(NamedTuple):
    """Where a figure goes in the tables."""

    backbone: str
    method: str
    variant: str


@dataclass
class Square:
    """One place in the tables, and the cells (a seed and a fold each) that fill it."""

    place: Place
    cells: list[tuple[Job, Cell]] = field(default_factory=list)
    unsupported: str | None = None
    #: Whether the recipe, input size and starting weights are the suite's own.
    as_published: bool = False
    #: Whether it is scored as the suite says: on the same split, and with the same labels and views.
    same_protocol: bool = False


def chosen(entries: list[Entry], names: Sequence[str] | None) -> list[Entry]:
    """The suite's entries of these names or labels, and plain new ones for other names."""
    if names is None:
        return entries
    found = ([e for e in entries if name in (e.name, e.label)] or [Entry(name=name)] for name in names)
    return list({entry.title: entry for entries in found for entry in entries}.values())


class Grid:
    def __init__(
        self,
        suite: Suite,
        layer: Mapping[str, Any],
        source: Source,
        runtime: Runtime,
        seeds: range,
        folds: Sequence[str],
    ) -> None:
        """`layer` holds the user's settings, which outrank the suite's."""
        self.suite, self.source, self.runtime, self.seeds = suite, source, runtime, seeds
        self.folds = folds or source.folds
        self.all_folds = set(self.folds) == set(source.folds)
        self.squares: list[Square] = []
        self.crops: set[str | None] = set()
        self._jobs: dict[str, Job] = {}
        self._planned: dict[str, tuple[Training, Task]] = {}
        self._refuse_ambiguity(layer)
        own_data = suite.dataset is None or suite.dataset.name == source.name
        recipe = (own_data and suite.recipe) or source.info.recipe
        variants = suite.variants or [Variant(label="")]
        for backbone in suite.backbones:
            for method, variant in product(suite.methods, variants):
                if variant is variants[0]:
                    # Each entry holds a whole model, and only one method's variants share any.
                    self._planned.clear()
                layers = suite.set, backbone.set, method.set, variant.set
                settle = partial(
                    resolve, Part(name=backbone.name), method.name, recipe, *layers, parts=source.info.parts
                )
                resolved, square = settle(layer), Square(Place(backbone.title, method.title, variant.label))
                self.squares.append(square)
                try:
                    self._fill(square, resolved)
                    if own_data and suite.published:
                        self._compare(square, resolved, settle())
                except UnsupportedError as error:
                    square.unsupported = str(error)
        self._planned.clear()
        if not self._jobs:
            raise UnsupportedError(self.squares[0].unsupported)

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def _refuse_ambiguity(self, layer: Mapping[str, Any]) -> None:
        suite = self.suite
        if "weights" in layer and len(suite.backbones) > 1:
            raise GazezooError("--weights is one backbone's file. Name that one with --backbone, or use a suite file.")
        for kind, titles in (
            ("backbone", [entry.title for entry in suite.backbones]),
            ("method", [MEAN, TEST_MEAN, *(entry.title for entry in suite.methods)]),
            ("variant", [variant.label for variant in suite.variants]),
        ):
            if repeated := [title for title in titles if titles.count(title) > 1]:
                raise GazezooError(f"Two {kind}s would be called {repeated[0]!r}. Give one another label.")

    def _training(self, resolved: Resolved) -> tuple[Training, Task]:
        key = digest(resolved.model.model_dump(), resolved.recipe.model_dump(), resolved.weights)
        if key not in self._planned:
            self._planned[key] = plan_training(resolved, self.source, self.runtime.spec.precision)
        return self._planned[key]

    def _compare(self, square: Square, ours: Resolved, suites: Resolved) -> None:
        square.same_protocol = (ours.probe, ours.evaluation) == (suites.probe, suites.evaluation)
        one, other = (self._training(resolved)[0] for resolved in (ours, suites))
        square.as_published = one.key == other.key and one.model == other.model

    def _fill(self, square: Square, resolved: Resolved) -> None:
        training, task = self._training(resolved)
        changes = dict(resolved.evaluation)
        split, probe, scored = str(changes.pop("split", "test")), None, task
        only_fold = str(changes.pop("fold", ""))
        if changes:
            scored = build(apply(task.spec, changes))
            try_out(scored)
            if problem := misfit(scored, task.state_dict()):
                raise GazezooError(f"eval.* settings cannot change a model's weights: {problem}.")
        spec: ModelSpec = scored.spec
        if not isinstance(scored, GazeTask):
            probe, scored = plan_probe(scored, resolved.probe)
        shots = probe.shots if probe else None
        folds = [only_fold] if only_fold else self.folds
        work = {fold: self._work(training, task, scored, shots, split, fold) for fold in folds}
        for fold, seed in product(folds, self.seeds):
            one = training.replace(seed=seed, fold=fold)
            job = self._jobs.setdefault(one.key, Job(training=one, work=work[fold], cells=[]))
            seeded_probe = probe and probe.replace(seed=probe.seed + seed)
            cell = Cell(training_key=one.key, model=spec, split=split, probe=seeded_probe)
            if cell not in job.cells:
                job.cells.append(cell)
            square.cells.append((job, cell))

    def _work(self, training: Training, task: Task, scored: Task, shots: int | None, split: str, fold: str) -> int:
        """The views that a training passes through its backbone. Counting them proves that the data can serve."""

        def feed(model: Task, name: str) -> Feed:
            return Feed(self.source, model, name, self.runtime, fold, read=False)

        train, recipe = feed(task, "train"), training.recipe
        feed(task, "val")
        if shots and (labelled := len(feed(scored, "train").rows)) < shots:
            raise UnsupportedError(f"{shots} shots need as many labelled examples; there are {labelled}.")
        self.crops.add(crop_of(feed(scored, split)))
        examples = len(train.epoch(recipe, np.random.default_rng(0)))
        return step_counts(recipe, examples, self.runtime.world)[1] * min(recipe.batch_size, examples) * train.views
