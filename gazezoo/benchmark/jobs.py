"""A job is one training and the cells that are scored from it. Its files are named by what they depend on."""

import io
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from gazezoo.config import Document, ModelSpec
from gazezoo.console import Progress
from gazezoo.costs import Cost, measure
from gazezoo.data.feed import Feed
from gazezoo.data.source import Source
from gazezoo.files import digest, read_json, slug, write_bytes, write_json, write_text
from gazezoo.loading import gaze_task
from gazezoo.model_folder import Model
from gazezoo.probing import Probe, run_probe
from gazezoo.reports.escape import csv_text
from gazezoo.runtime import Runtime, memory_errors
from gazezoo.scoring import Features, mean_direction, predict_feed
from gazezoo.training.run import locked, run_training
from gazezoo.training.spec import Training


class Cell(Document):
    training_key: str
    model: ModelSpec
    split: str
    probe: Probe | None

    @property
    def name(self) -> str:
        return slug(self.model.backbone.name, self.model.method, digest(self.model_dump(mode="json")))


class Outcome(BaseModel):
    """Written last, so that its presence means that the cell is done."""

    cost: Cost
    train_mean: list[float]
    #: Relative to the bench's folder.
    model: str
    predictions: str
    runtime: dict[str, str | int]
    figures: list[tuple[str, str, str]] = []


class Job(Document):
    training: Training
    #: Views through the backbone, to estimate the time left.
    work: int
    cells: list[Cell]

    @property
    def title(self) -> str:
        training = self.training
        methods = " + ".join(dict.fromkeys(cell.model.method for cell in self.cells))
        fold = f", fold {training.fold}" if training.fold else ""
        return f"{training.model.backbone.name} {methods}, seed {training.seed}{fold}"

    def folder(self, out: Path) -> Path:
        # No method's name is in it, since several methods may share it.
        training = self.training
        return out / "jobs" / slug(training.model.backbone.name, training.fold, f"seed{training.seed}", training.key)

    def outcome(self, cell: Cell, out: Path) -> Outcome | None:
        path = self.folder(out) / "cells" / f"{cell.name}.json"
        outcome = Outcome.model_validate(read_json(path)) if path.exists() else None
        return outcome if outcome and (out / outcome.predictions).exists() else None

    def done(self, out: Path) -> bool:
        return all(self.outcome(cell, out) for cell in self.cells)


def read_predictions(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"image": str, "subject": str, "fold": str}, keep_default_na=False)


def run_job(job: Job, source: Source, runtime: Runtime, out: Path, progress: Progress) -> None:
    folder, features = job.folder(out), Features()
    with memory_errors(), locked(folder, runtime):
        trained = run_training(job.training, source, runtime, folder, progress, job.work)
        figures = _save_figures(trained, job, source, runtime, out)
        for cell in job.cells:
            if not runtime.gather(job.outcome(cell, out))[0]:
                _score(cell, job, trained, source, runtime, out, features, figures)
        runtime.gather(None)


def _save_figures(trained: Model, job: Job, source: Source, runtime: Runtime, out: Path) -> list[tuple[str, str, str]]:
    task, saved = runtime.place(trained.task), []
    for figure in task.figures(Feed(source, task, "val", runtime, job.training.fold)):
        path, content = job.folder(out) / f"{slug(figure.title)}.png", io.BytesIO()
        figure.image.save(content, "PNG")
        if runtime.leads:
            write_bytes(path, content.getvalue())
        saved.append((figure.title, figure.caption, path.relative_to(out).as_posix()))
    return saved


def _score(
    cell: Cell,
    job: Job,
    trained: Model,
    source: Source,
    runtime: Runtime,
    out: Path,
    features: Features,
    figures: list[tuple[str, str, str]],
) -> None:
    fold, folder = job.training.fold, job.folder(out)
    model = trained if cell.model == trained.config.model else trained.rebuilt(cell.model)
    model_folder = folder / ("model" if model is trained else f"model-{cell.name}")
    if runtime.leads and not model_folder.exists():
        model.save(model_folder)
    if cell.probe:
        probed = run_probe(model, cell.probe, source, runtime, fold, cell.split, features)
        task, predictions, train = gaze_task(probed.model), probed.predictions, probed.train
    else:
        task = runtime.place(gaze_task(model))
        predictions = predict_feed(task, Feed(source, task, cell.split, runtime, fold), features)
        train = Feed(source, task, "train", runtime, fold)
    if runtime.leads:
        outcome = Outcome(
            cost=measure(task),
            train_mean=mean_direction(train.labels[train.rows]),
            model=model_folder.relative_to(out).as_posix(),
            predictions=f"predictions/{cell.name}.csv",
            runtime=runtime.describe(),
            figures=figures,
        )
        write_text(out / outcome.predictions, csv_text(predictions.assign(seed=job.training.seed, fold=fold)))
        write_json(folder / "cells" / f"{cell.name}.json", outcome.model_dump())
