"""`bench`: plan, check, run, merge and report."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from gazezoo import registry
from gazezoo.benchmark import earlier
from gazezoo.benchmark.collect import collect
from gazezoo.benchmark.executors import Endings, run_here, run_in_processes
from gazezoo.benchmark.grid import Grid
from gazezoo.benchmark.jobs import Job
from gazezoo.benchmark.output import REPORT_FILES, refuse_foreign_files, write_reports
from gazezoo.benchmark.slurm import asks_for_gpus, run_on_slurm
from gazezoo.benchmark.suite import Suite, chosen
from gazezoo.config.document import load_document
from gazezoo.config.settings import TrainOptions, flatten, take, take_data, take_runtime
from gazezoo.config.specs import Part, check_seed
from gazezoo.data.feed import SplitFeed, refuse_leaks
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, import_extra
from gazezoo.evaluation.guards import check_unseen
from gazezoo.io.files import StrPath, digest, slug
from gazezoo.io.messages import log
from gazezoo.io.progress import Progress
from gazezoo.models.assembly import build
from gazezoo.reports.results import Results
from gazezoo.runtime.device import Runtime
from gazezoo.training.fine_tuning import starting_model
from gazezoo.training.folder import is_finished, locked

DEFAULT_DATASET = "synthetic"
DEFAULT_SUITE = "default"


class Bench:
    """A checked grid of jobs. Making one trains nothing and leaves `out` alone. Printing it is the dry run.

    Args:
        suite: A suite's name or YAML file. By default, the one named after the dataset, or else `default`.
        backbones, methods: In place of the suite's.
        dataset: See `gazezoo list datasets`. By default the suite's, or else `synthetic`.
        data: Its folder, or a table's file.
        seeds: Trainings of each model, in place of the suite's number.
        seed: The first seed.
        folds: Only these folds.
        out: The bench's folder. By default, one under `runs/`.
        force: Train every job anew, after moving what `out` holds of it to `out/earlier`.
        **options: As for `train`.

    Example:
        >>> data = {"dataset": "table", "data": "labels.csv"}
        >>> grid = gazezoo.Bench(backbones=["shufflenet"], methods=["msa-avg", "msa"], **data)
        >>> [job.title for job in grid.jobs][:1]
        ['shufflenet msa-avg + msa, seed 0']
    """

    def __init__(
        self,
        suite: StrPath | None = None,
        *,
        backbones: Sequence[str] | None = None,
        methods: Sequence[str] | None = None,
        dataset: str | None = None,
        data: StrPath | None = None,
        seeds: int | None = None,
        seed: int = 0,
        folds: Sequence[str] | None = None,
        out: StrPath | None = None,
        force: bool = False,
        **options: Unpack[TrainOptions],
    ) -> None:
        check_seed(seed)
        names_a_suite = suite is not None
        if suite is None:
            dataset = dataset or DEFAULT_DATASET
            has_suite = any(entry.name == dataset for entry in registry.list_parts("suite"))
            suite = dataset if has_suite else DEFAULT_SUITE
        layer = flatten(options)
        if layer.get("init"):
            start = starting_model(str(layer["init"])).config.model
            backbones = backbones or [start.backbone.name]
            methods = methods or (None if names_a_suite else [start.method])
        plan = _load_suite(suite, backbones, methods, seeds)
        suite_layer = dict(plan.set)

        part = Part(name=dataset or DEFAULT_DATASET)
        if plan.dataset and dataset in (None, plan.dataset.name):
            part = plan.dataset
        self.slurm_settings = take(suite_layer, "slurm") | take(layer, "slurm")
        spec = take_runtime(layer)
        #: Why this machine cannot run the jobs itself. A cluster's login node seldom has a GPU.
        self._unusable: GazezooError | None = None
        try:
            self.runtime = Runtime.shared(spec)
        except GazezooError as error:
            if not re.fullmatch(r"cuda(:\d+)?", spec.device):
                raise
            self._unusable = error
            self.runtime = Runtime.shared(spec.replace(device="cpu")).but(spec=spec)
        if spec.precision == "auto" and (self._unusable or asks_for_gpus(self.slurm_settings)):
            # The submitting machine's own device says nothing about the cluster's.
            self.runtime = self.runtime.but(precision="bf16")
        self.source = Source(take_data(layer, part.given(take(suite_layer, "dataset")), data))

        default_out = Path("runs") / slug(*dict.fromkeys([Path(suite).stem, part.name]))
        self.out = default_out if out is None else Path(out)
        self.force = force
        seed_range = range(seed, seed + plan.seeds)
        plan = plan.replace(set=suite_layer)
        self.grid = Grid(plan, layer, self.source, self.runtime, seed_range, folds or (), self.out, force)

    @property
    def jobs(self) -> list[Job]:
        return self.grid.jobs

    def __str__(self) -> str:
        """One line for each job, as `--dry-run` prints them."""
        lines = []
        for job in self.jobs:
            recipe = job.training.recipe
            budget = f"{recipe.epochs} epochs" if recipe.epochs else f"{recipe.steps:,} steps"
            lines.append(
                f"{job.title}: {budget} of batch {recipe.batch_size} at {job.training.model.input.size_text} px, "
                f"from {job.training.start_name}; {len(job.evaluations)} to score{self._standing(job)}"
            )
        for cell in self.grid.cells:
            if cell.unsupported:
                lines.append(f"n/a: {' '.join(cell.headings).strip()}: {cell.unsupported}")
        return "\n".join([*lines, f"{len(self.jobs)} trainings on {self.source.name}, in {self.out}"])

    def _standing(self, job: Job) -> str:
        if self.force:
            return ""
        if job.done(self.out):
            return "; finished"
        return "; trained already" if is_finished(job.folder(self.out)) else ""

    def run(self, jobs: int = 1, slurm: bool = False) -> Results:
        """Run what is not finished, and write the reports.

        Args:
            jobs: Trainings at a time, each in a process of its own.
            slurm: Submit them to Slurm instead, with the `slurm.*` settings.

        Returns:
            The results. A job that failed is in them, and raises nothing.
        """
        runtime = self.runtime
        self._refuse_executor(jobs, slurm)
        refuse_foreign_files(self.out)
        to_do = runtime.agreed([job for job in self.jobs if self.force or not job.done(self.out)])
        self._prepare(to_do)
        self._settle_earlier_jobs()
        trained = sum(is_finished(job.folder(self.out)) for job in self.jobs)
        log.info(f"{len(self.jobs)} trainings, {trained} of them already finished, in {self.out}.")

        failures = {}
        with Progress(sum(job.work for job in to_do)) as progress:
            for count, (job, reason) in enumerate(self._execute(to_do, jobs, slurm, progress), 1):
                if reason:
                    failures[job.training.key] = reason
                    log.error(f"[{count}/{len(to_do)}] {job.title}: FAILED. {reason}")
                else:
                    log.info(f"[{count}/{len(to_do)}] {job.title}: done ({progress}).")
        with locked(self.out, runtime):
            results = collect(self.grid, failures)
            if runtime.leads:
                write_reports(results, self.grid)
        log.info(f"The report is {self.out / 'report.html'}.")
        return results

    def _execute(self, to_do: list[Job], jobs: int, slurm: bool, progress: Progress) -> Endings:
        if slurm and to_do:
            return run_on_slurm(to_do, self.runtime.spec, self.out, progress, self.slurm_settings)
        if jobs > 1:
            return run_in_processes(to_do, self.runtime, self.out, progress, jobs)
        return run_here(to_do, self.source, self.runtime, self.out, progress)

    def _settle_earlier_jobs(self) -> None:
        if self.runtime.leads and self.out.exists():
            with locked(self.out, self.runtime.but(world=1)):
                if self.force:
                    earlier.set_aside(self.jobs, REPORT_FILES, self.out, self.runtime)
                for job in self.jobs:
                    earlier.bring_up_to_date(job, self.source, self.out)
        self.runtime.wait_for_all()

    def _refuse_executor(self, jobs: int, slurm: bool) -> None:
        if self._unusable and not slurm:
            raise self._unusable
        ways = [jobs > 1, slurm, self.runtime.world > 1]
        if jobs < 1 or ways.count(True) > 1:
            raise GazezooError("Choose one of --jobs N (at least 1), --slurm and torchrun.")
        if self.runtime.spec.tensorboard:
            import_extra("tensorboard.summary", "tensorboard")
        if not (jobs > 1 or slurm):
            return
        parts = [self.source.spec.dataset]
        for job in self.jobs:
            parts += job.training.model.parts.values()
            parts += [evaluation.evaluator for evaluation in job.evaluations]
        for part in parts:
            if part.provider == registry.PYTHON:
                raise GazezooError(
                    f"{part.name!r} is registered in this process only, so other processes cannot run it. "
                    "Run one job at a time, or package it with: gazezoo plugins new"
                )

    def _prepare(self, to_do: list[Job]) -> None:
        """Fetch starting weights and read every image now, so that neither can fail hours into the grid."""
        untrained = [job.training for job in to_do if self.force or not is_finished(job.folder(self.out))]
        by_start = {digest(training.model.backbone, training.start): training for training in untrained}
        for training in by_start.values():
            if training.start:
                build(training.model, pretrained=training.start)

        readings = {}
        # Finished jobs count too when images may be skipped, since the results list those.
        for job in self.jobs if self.source.spec.skip_unreadable else to_do:
            fold = job.training.fold
            wanted = [(job.training.model, "train"), (job.training.model, "val")]
            wanted += [(one.scored_model, split) for one in job.evaluations for split in one.selection.splits]
            for spec, split in wanted:
                readings[digest(spec.task, spec.sampler, spec.input.shape, split, fold)] = spec, split, fold
        by_fold: dict[str, dict[str, SplitFeed]] = {}
        for spec, split, fold in readings.values():
            feed = SplitFeed(self.source, build(spec), split, self.runtime, fold)
            # A dataset may draw its pictures at the size that is asked for, so only those of one size compare.
            of_fold = by_fold.setdefault(digest(fold, spec.input.shape), {})
            of_fold[split] = feed
            refuse_leaks(list(of_fold.values()))
        self._refuse_seen_people([job for job in to_do if job.training.init])

    def _refuse_seen_people(self, fine_tunings: list[Job]) -> None:
        """No starting model may have seen the people that are scored. Jobs that differ only in seed share a check."""
        checks = {}
        for job in fine_tunings:
            for one in job.evaluations:
                check = job.training.init, one.scored_model, one.split, job.training.fold
                checks[digest(*check)] = check
        for init, spec, split, fold in checks.values():
            feed = SplitFeed(self.source, build(spec), split, self.runtime, fold)
            check_unseen(starting_model(init).config, feed, split)


def _load_suite(
    name: StrPath, backbones: Sequence[str] | None, methods: Sequence[str] | None, seeds: int | None
) -> Suite:
    suite = load_document(Suite, "suite", name)
    changes = {
        "backbones": chosen(suite.backbones, backbones),
        "methods": chosen(suite.methods, methods),
        "seeds": suite.seeds if seeds is None else seeds,
    }
    for kind in ("backbone", "method"):
        if not changes[f"{kind}s"]:
            raise GazezooError(f"No {kind} is named. Give --{kind}, or list {kind}s in the suite.")
    return Suite.parse({**dict(suite), **changes}, "Settings")


def bench(
    suite: StrPath | None = None,
    *,
    backbones: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    dataset: str | None = None,
    data: StrPath | None = None,
    seeds: int | None = None,
    seed: int = 0,
    folds: Sequence[str] | None = None,
    out: StrPath | None = None,
    force: bool = False,
    jobs: int = 1,
    slurm: bool = False,
    **options: Unpack[TrainOptions],
) -> Results:
    """Train and score backbones × methods × seeds. The same call again does only what is not finished.

    Args:
        suite, backbones, methods, dataset, data, seeds, seed, folds, out, force, **options: As for `Bench`.
        jobs, slurm: As for `Bench.run`.

    Returns:
        The results, which are also in `out/results.json`.

    Example:
        >>> brief = {"steps": 2, "batch_size": 4, "image_size": 32, "pretrained": False}
        >>> data = {"dataset": "table", "data": "labels.csv"}
        >>> results = gazezoo.bench(backbones=["shufflenet"], methods=["static"], seeds=1, settings=brief, **data)
        >>> [row.method for row in results.rows if row.subset == "all"]
        ['static', 'mean']
    """
    grid = Bench(
        suite,
        backbones=backbones,
        methods=methods,
        dataset=dataset,
        data=data,
        seeds=seeds,
        seed=seed,
        folds=folds,
        out=out,
        force=force,
        **options,
    )
    return grid.run(jobs, slurm)
