"""Does one job: trains its model, then runs each of its evaluations that is not done yet."""

import io
from pathlib import Path

from gazezoo.benchmark.jobs import Evaluation, EvaluationRecord, Job, SavedFigure
from gazezoo.config.parts import create
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.evaluation.context import Context
from gazezoo.evaluation.costs import measure
from gazezoo.evaluation.scoring import MapsCache
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.task import Task, overrides
from gazezoo.io.files import move_aside, sha256_of, slug, write_bytes, write_json, write_text
from gazezoo.io.messages import log
from gazezoo.io.progress import Progress
from gazezoo.models.assembly import for_evaluator
from gazezoo.models.gaze_model import GazeModel
from gazezoo.models.model_folder import Model
from gazezoo.models.placement import place
from gazezoo.reports.escape import csv_text
from gazezoo.runtime.device import Runtime, memory_errors
from gazezoo.training.folder import MODEL, locked
from gazezoo.training.run import run_training

#: For the feature maps that a job's evaluations share.
_MAPS_BYTES = 2**29


class JobRunner:
    def __init__(self, job: Job, source: Source, runtime: Runtime, out: Path) -> None:
        self.job = job
        self.source = source
        self.runtime = runtime.but(precision=job.training.precision)
        self.out = out
        self.folder = job.folder(out)

    def run(self, progress: Progress) -> None:
        job = self.job
        with memory_errors(), locked(self.folder, self.runtime):
            trained = run_training(job.training, self.source, self.runtime, self.folder, progress, job.work)
            job.training.require_same_code(trained.task)
            figures = self._save_figures(trained.task)
            to_do = self.runtime.agreed([one for one in job.evaluations if not job.record(one, self.out)])
            maps = MapsCache(_MAPS_BYTES if len(to_do) > 1 else 0)
            for evaluation in to_do:
                self._evaluate(evaluation, trained, maps, figures)
            self.runtime.wait_for_all()

    def _save_figures(self, task: Task) -> list[SavedFigure]:
        if not overrides(task, Task, "figures"):
            return []
        runtime = place(task, self.runtime)
        with runtime.exactly():
            figures = task.figures(SplitFeed(self.source, task, "val", runtime, self.job.training.fold))
        saved = []
        for figure in figures:
            path = self.folder / f"{slug(figure.title)}.png"
            content = io.BytesIO()
            figure.image.save(content, "PNG")
            if runtime.leads:
                write_bytes(path, content.getvalue())
            saved.append(SavedFigure(figure.title, figure.caption, path.relative_to(self.out).as_posix()))
        return saved

    def _evaluate(self, evaluation: Evaluation, trained: Model, maps: MapsCache, figures: list[SavedFigure]) -> None:
        # A new copy for each, since an evaluator may change the model that it is given.
        model = trained.rebuilt(evaluation.model)
        is_as_trained = evaluation.model == trained.config.model
        model_folder = self.folder / (MODEL if is_as_trained else f"{MODEL}-{evaluation.name}")
        if self.runtime.leads and not model_folder.exists():
            model.write(model_folder)

        evaluator, _ = create(Evaluator, evaluation.evaluator)
        task = for_evaluator(model.task, evaluator)
        runtime = place(task, self.runtime)
        training = self.job.training
        context = Context(self.source, runtime, training.fold, evaluation.split, training.seed, maps)
        predictions = context.run(evaluator, task)
        train_mean = context.train_mean(task)
        if runtime.leads:
            path = self.out / "predictions" / f"{evaluation.name}.csv"
            if aside := move_aside([path], self.out):
                log.warning(f"{path} was edited or has no sound record, so it is written anew. It is kept in {aside}.")
            write_text(path, csv_text(predictions))
            record = EvaluationRecord(
                cost=measure(GazeModel(task), runtime),
                train_mean=train_mean,
                model=model_folder.relative_to(self.out).as_posix(),
                predictions=path.relative_to(self.out).as_posix(),
                predictions_sha256=sha256_of(path),
                runtime=runtime.describe(),
                figures=figures,
            )
            write_json(self.job.record_path(evaluation.name, self.out), record.model_dump())
