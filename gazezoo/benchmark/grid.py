"""Expands a suite into jobs, and checks all that can be checked before any of them trains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gazezoo.benchmark.earlier import find_folder, with_format1_name
from gazezoo.benchmark.headings import Headings, true_headings
from gazezoo.benchmark.jobs import Evaluation, EvaluationRecord, Job
from gazezoo.benchmark.suite import Entry, Suite, Variant
from gazezoo.config.fingerprint import fingerprint
from gazezoo.config.parts import create, part_class, refuse_unknown_settings
from gazezoo.config.resolving import Resolved, apply
from gazezoo.config.specs import Part, Settings
from gazezoo.data.content import Selection, content_id
from gazezoo.data.feed import SplitFeed, wanted_columns
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, UnsupportedError
from gazezoo.evaluation.context import Context
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.io.files import digest
from gazezoo.models.assembly import build, for_evaluator, try_out
from gazezoo.models.pretrained import misfit
from gazezoo.models.provenance import crop_of
from gazezoo.reports.results import MEAN, TEST_MEAN
from gazezoo.runtime.device import Runtime
from gazezoo.training.fine_tuning import resolve_training
from gazezoo.training.spec import Training, plan_training
from gazezoo.training.trainer import step_counts

#: Plans a training, or finds it among those planned before.
Planner = Callable[[Resolved], tuple[Training, Task]]


@dataclass
class TableCell:
    """One number in the results table: the mean of its evaluations, one for each seed and fold."""

    headings: Headings
    evaluations: list[tuple[Job, Evaluation]] = field(default_factory=list)
    evaluator: Evaluator | None = None
    #: Why the data cannot support it, if it cannot.
    unsupported: str | None = None
    #: Whether the recipe, input size and starting weights are the suite's own.
    as_published: bool = False
    #: Whether it is scored as the suite says: on the same split, and with the same labels and views.
    same_protocol: bool = False

    def records(self, out: Path) -> list[EvaluationRecord]:
        """All of its evaluations' records, or none: a mean over the seeds that happened to survive would mislead."""
        found = [job.record(evaluation, out) for job, evaluation in self.evaluations]
        done = [record for record in found if record]
        return done if len(done) == len(found) else []


class Grid:
    def __init__(
        self,
        suite: Suite,
        layer: Mapping[str, Any],
        source: Source,
        runtime: Runtime,
        seeds: range,
        folds: Sequence[str],
        out: Path,
        force: bool,
    ) -> None:
        """`layer` holds the user's settings, which outrank the suite's. Jobs that `out` holds are found there."""
        self.suite = suite
        self.source = source
        self.runtime = runtime
        self.seeds = seeds
        self.folds = folds or source.folds
        self.out = out
        self.force = force
        self.cells: list[TableCell] = []
        #: The kinds of crop that are scored.
        self.crops: set[str | None] = set()
        self._jobs: dict[str, Job] = {}
        self._evaluators_in_use: set[str] = set()
        self._evaluator_settings: list[tuple[str, Settings]] = []

        _refuse_ambiguity(suite, layer)
        for backbone, method in product(suite.backbones, suite.methods):
            # Each planned training holds a whole model, and only one method's variants share any.
            plan = self._planner()
            for variant in suite.variants or [Variant(label="")]:
                self._add_cell(backbone, method, variant, layer, plan)
        self._refuse_unread_settings()
        if not self._jobs:
            raise UnsupportedError(self.cells[0].unsupported)

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def _planner(self) -> Planner:
        planned: dict[str, tuple[Training, Task]] = {}

        def plan(resolved: Resolved) -> tuple[Training, Task]:
            key = digest(resolved.model.model_dump(), resolved.recipe.model_dump(), resolved.weights)
            if key not in planned:
                planned[key] = plan_training(resolved, self.source, self.runtime)
            return planned[key]

        return plan

    def _add_cell(
        self, backbone: Entry, method: Entry, variant: Variant, layer: Mapping[str, Any], plan: Planner
    ) -> None:
        suite = self.suite
        info = self.source.info
        on_its_own_data = suite.dataset is None or suite.dataset.name == self.source.name
        recipe = suite.recipe if on_its_own_data and suite.recipe else info.recipe
        suites_layers = suite.set, backbone.set, method.set, variant.set
        resolve_with = partial(
            resolve_training, Part(name=backbone.name), method.name, recipe, *suites_layers, parts=info.parts
        )
        resolved = resolve_with(layer)
        self._evaluator_settings += resolved.evaluator.by_name.items()

        cell = TableCell(true_headings(backbone, method, variant, layer, resolve_with))
        self.cells.append(cell)
        try:
            self._fill(cell, resolved, *plan(resolved))
            if on_its_own_data and suite.published:
                as_in_suite = resolve_with()
                ours, theirs = plan(resolved)[0], plan(as_in_suite)[0]
                cell.as_published = ours.key == theirs.key and ours.model == theirs.model
                same_evaluator = resolved.evaluator == as_in_suite.evaluator
                cell.same_protocol = same_evaluator and resolved.at_evaluation == as_in_suite.at_evaluation
        except UnsupportedError as error:
            cell.unsupported = str(error)
            cell.evaluations.clear()

    def _fill(self, cell: TableCell, resolved: Resolved, training: Training, task: Task) -> None:
        training.require_start(task)
        changes = dict(resolved.at_evaluation)
        split = str(changes.pop("split", "test"))
        only_fold = str(changes.pop("fold", ""))
        folds = [only_fold] if only_fold else self.folds
        evaluated = _changed_for_evaluation(task, resolved, changes)
        evaluator, evaluator_part = create(Evaluator, resolved.evaluator.part(task.default_evaluator))
        self._evaluators_in_use.add(evaluator_part.name)
        scored = for_evaluator(evaluated, evaluator)
        cell.evaluator = evaluator

        # Every fold is checked before any gets a job, so that a cell is whole or absent.
        contexts = [Context(self.source, self.runtime, fold, split, reads_images=False) for fold in folds]
        for context in contexts:
            context.feed(task, "train")
            context.feed(task, "val")
            evaluator.check(scored, context)
            self.crops.add(crop_of(context.feed(scored, split)))

        for context in contexts:
            train = context.feed(task, "train")
            on_fold = training.on_fold(train, context.fold)
            work = self._work(on_fold, train)
            evaluation = Evaluation(
                training_key="",
                model=evaluated.spec,
                scored_model=scored.spec,
                evaluator=evaluator_part,
                code=scored.fingerprints | {"evaluator": fingerprint(evaluator, evaluator_part)},
                split=split,
                **self._scored_data(scored, evaluator, context),
            )
            for seed in self.seeds:
                job = self._job(on_fold.replace(seed=seed), work)
                of_job = with_format1_name(evaluation.replace(training_key=job.training.key), job, self.source)
                if of_job not in job.evaluations:
                    job.evaluations.append(of_job)
                cell.evaluations.append((job, of_job))

    def _scored_data(self, scored: GazeTask, evaluator: Evaluator, context: Context) -> dict[str, Any]:
        splits = (context.split, *evaluator.fits_on)
        selection = Selection(fold=context.fold, splits=splits, columns=wanted_columns(scored))
        tested = context.feed(scored, context.split)
        return {
            "selection": selection,
            "samples": len(tested.rows),
            "data_id": content_id(self.source, selection, remember=self.runtime.spec.cache),
            "image_names": digest(tested.rows.tolist(), tested.samples.keys[tested.rows].tolist()),
        }

    def _job(self, training: Training, work: int) -> Job:
        if training.key not in self._jobs:
            continued, folder_name = find_folder(training, self.source, self.runtime, self.out)
            to_run = training if self.force else continued
            self._jobs[training.key] = Job(training=to_run, folder_name=folder_name, work=work, evaluations=[])
        return self._jobs[training.key]

    def _work(self, training: Training, train: SplitFeed) -> int:
        """The views that a training passes through its backbone."""
        recipe = training.recipe
        examples = len(train.shuffled(recipe, np.random.default_rng(0)))
        _, steps = step_counts(recipe, examples, self.runtime.world)
        return steps * min(recipe.batch_size, examples) * train.views

    def _refuse_unread_settings(self) -> None:
        """A setting for an evaluator that no method uses may be left over from a suite, but not be a typo."""
        for name, settings in self._evaluator_settings:
            if name not in self._evaluators_in_use:
                part = Part(name=name, settings=settings)
                refuse_unknown_settings(part_class(Evaluator, part)[0], f"evaluator {name!r}", settings)
                create(Evaluator, part)


def _changed_for_evaluation(task: Task, resolved: Resolved, changes: Settings) -> Task:
    if not changes:
        return task
    changed = build(apply(resolved.model, changes))
    try_out(changed)
    if problem := misfit(changed, task.state_dict()):
        raise GazezooError(f"eval.* settings cannot change a model's weights: {problem}.")
    return changed


def _refuse_ambiguity(suite: Suite, layer: Mapping[str, Any]) -> None:
    if "weights" in layer and len(suite.backbones) > 1:
        raise GazezooError("--weights is one backbone's file. Name that one with --backbone, or use a suite file.")
    for kind, titles in (
        ("backbone", [entry.title for entry in suite.backbones]),
        ("method", [MEAN, TEST_MEAN, *(entry.title for entry in suite.methods)]),
        ("variant", [variant.label for variant in suite.variants]),
    ):
        if repeated := [title for title in titles if titles.count(title) > 1]:
            raise GazezooError(f"Two {kind}s would be called {repeated[0]!r}. Give one another label.")
