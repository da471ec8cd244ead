"""`bench`: plan, check, run, merge and report."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, Unpack

from gazezoo import registry
from gazezoo.assembly import build
from gazezoo.benchmark.collect import collect
from gazezoo.benchmark.executors import run_here, run_in_processes
from gazezoo.benchmark.grid import Grid, chosen
from gazezoo.benchmark.jobs import Job
from gazezoo.benchmark.output import refuse_foreign_files, write_reports
from gazezoo.benchmark.slurm import run_on_slurm
from gazezoo.benchmark.suite import Suite
from gazezoo.config import METHOD_PARTS, Part, load_document
from gazezoo.console import Progress, say
from gazezoo.data.feed import Feed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, import_extra
from gazezoo.files import StrPath, digest, slug
from gazezoo.results import Results
from gazezoo.runtime import Runtime
from gazezoo.settings import TrainOptions, flatten, take, take_data, take_runtime
from gazezoo.training.run import locked

DEFAULT_DATASET, DEFAULT_SUITE = "synthetic", "default"


class Bench:
    """A checked grid of jobs. Making one trains nothing and writes nothing."""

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
        **options: Unpack[TrainOptions],
    ) -> None:
        """Without a suite, it takes the one named after the dataset, or else `default`. Seeds count from `seed`."""
        if suite is None:
            dataset = dataset or DEFAULT_DATASET
            suite = dataset if any(e.name == dataset for e in registry.list_parts("suite")) else DEFAULT_SUITE
        plan = load_document(Suite, "suite", suite)
        changes = {"backbones": chosen(plan.backbones, backbones), "methods": chosen(plan.methods, methods)}
        plan = Suite.parse({**dict(plan), **changes, "seeds": plan.seeds if seeds is None else seeds}, "Settings")
        if seed < 0:
            raise GazezooError("--seed cannot be negative.")
        layer, own = flatten(options), dict(plan.set)
        part = plan.dataset if plan.dataset and dataset in (None, plan.dataset.name) else None
        part = (part or Part(name=dataset or DEFAULT_DATASET)).given(take(own, "dataset"))
        self.slurm_settings = take(own, "slurm") | take(layer, "slurm")
        self.runtime, self.source = Runtime(take_runtime(layer)), Source(take_data(layer, part, data))
        seed_range = range(seed, seed + plan.seeds)
        self.grid = Grid(plan.replace(set=own), layer, self.source, self.runtime, seed_range, folds or ())
        self.out = Path(out) if out is not None else Path("runs") / slug(*dict.fromkeys([Path(suite).stem, part.name]))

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
                f"{job.title}: {budget} of batch {recipe.batch_size} at {recipe.image_size} px, from "
                f"{job.training.start_name}; {len(job.cells)} to score{'; finished' if job.done(self.out) else ''}"
            )
        left_out = [f"n/a: {' '.join(s.place).strip()}: {s.unsupported}" for s in self.grid.squares if s.unsupported]
        return "\n".join([*lines, *left_out, f"{len(lines)} trainings on {self.source.name}, in {self.out}"])

    def run(self, jobs: int = 1, slurm: bool = False) -> Results:
        """Run what is not finished, `jobs` at a time or on Slurm, and write the reports."""
        runtime, out = self.runtime, self.out
        todo = runtime.gather([job for job in self.jobs if not job.done(out)])[0]
        self._refuse_executor(jobs, slurm)
        refuse_foreign_files(out)
        self._prepare(todo)
        say(f"{len(self.jobs)} trainings, {len(self.jobs) - len(todo)} of them already finished, in {out}.")
        progress = Progress(sum(job.work for job in todo))
        if slurm and todo:
            endings = run_on_slurm(todo, runtime.spec, out, progress, self.slurm_settings)
        elif jobs > 1:
            endings = run_in_processes(todo, runtime, out, progress, jobs)
        else:
            endings = run_here(todo, self.source, runtime, out, progress)
        failures = {}
        for count, (job, reason) in enumerate(endings, 1):
            say(f"[{count}/{len(todo)}] {job.title}: {f'FAILED. {reason}' if reason else f'done ({progress}).'}")
            if reason:
                failures[job.training.key] = reason
        with locked(out, runtime):
            results = collect(self.grid, out, failures)
            if runtime.leads:
                write_reports(results, self.grid, out)
        say(f"The report is {out / 'report.html'}.")
        return results

    def _refuse_executor(self, jobs: int, slurm: bool) -> None:
        if jobs < 1 or (jobs > 1) + slurm + (self.runtime.world > 1) > 1:
            raise GazezooError("Choose one of --jobs N (at least 1), --slurm and torchrun.")
        if self.runtime.spec.tensorboard:
            import_extra("tensorboard.summary", "tensorboard")
        parts = [getattr(job.training.model, kind) for job, kind in product(self.jobs, ("backbone", *METHOD_PARTS))]
        for part in [self.source.spec.dataset, *parts] if jobs > 1 or slurm else []:
            if part.provider == registry.PYTHON:
                raise GazezooError(
                    f"{part.name!r} is registered in this process only, so other processes cannot run it. "
                    "Run one job at a time, or package it with: gazezoo plugins new"
                )

    def _prepare(self, todo: list[Job]) -> None:
        """Fetch starting weights and read every image now, so that neither can fail hours into the grid."""
        for training in {digest(j.training.model.backbone, j.training.start): j.training for j in todo}.values():
            if training.start:
                build(training.model, pretrained=training.start)
        # Finished jobs count too when images may be skipped, since the results list those.
        wanted: dict[str, Any] = {}
        for job in self.jobs if self.source.spec.skip_unreadable else todo:
            for cell in job.cells:
                scored = cell.probe.model if cell.probe else cell.model
                for spec, split in ((job.training.model, "train"), (job.training.model, "val"), (scored, cell.split)):
                    wanted[digest(spec.task, spec.sampler, spec.input, split, job.training.fold)] = spec, split, job
        for spec, split, job in wanted.values():
            Feed(self.source, build(spec), split, self.runtime, job.training.fold)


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
    jobs: int = 1,
    slurm: bool = False,
    **options: Unpack[TrainOptions],
) -> Results:
    """Train and score backbones × methods × seeds. The same call again does only what is not finished."""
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
        **options,
    )
    return grid.run(jobs, slurm)
