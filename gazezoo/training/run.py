"""Runs one training in its folder: starts it, continues it, or finds it finished."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import numpy as np
from filelock import FileLock, Timeout

from gazezoo.assembly import build, for_selection
from gazezoo.config import Part
from gazezoo.console import Progress, say
from gazezoo.data.feed import Feed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, first
from gazezoo.files import StrPath, read_json, refuse_existing, remove_partials, write_json
from gazezoo.interfaces.task import Task
from gazezoo.model_folder import Model, ModelConfig, read_model
from gazezoo.provenance import aspect_of, crop_of, training_data, versions
from gazezoo.runtime import Runtime, memory_errors
from gazezoo.settings import TrainOptions, flatten, resolve, take_data, take_runtime
from gazezoo.training.spec import Training, plan_training
from gazezoo.training.state import CHECKPOINT, CURVES, TENSORBOARD
from gazezoo.training.trainer import Course, Trainer, Validation

_RECORD = "run.json"


def train(
    *,
    backbone: str,
    method: StrPath,
    out: StrPath,
    dataset: str = "synthetic",
    data: StrPath | None = None,
    seed: int = 0,
    fold: str = "",
    **options: Unpack[TrainOptions],
) -> Path:
    """Train one model and return its folder, `out/model`. The same call again continues an unfinished run."""
    layer = flatten(options)
    runtime = Runtime(take_runtime(layer))
    source = Source(take_data(layer, Part(name=dataset), data))
    resolved = resolve(Part(name=backbone), method, source.info.recipe, layer, parts=source.info.parts)
    if resolved.probe or resolved.evaluation:
        raise GazezooError("probe.* and eval.* settings are for bench; train does not score on test data.")
    training = plan_training(resolved, source, runtime.spec.precision)[0]
    training = Training.parse({**dict(training), "seed": seed, "fold": fold}, "Settings")
    folder = Path(out)
    with memory_errors(), locked(folder, runtime):
        model = run_training(training, source, runtime, folder, Progress(1, f"{backbone} {training.model.method}"), 1)
    if model.config.model != training.model.replace(method=model.config.model.method):
        raise GazezooError(
            f"{folder} holds {model.config.model.method}, which decodes otherwise. Choose another --out."
        )
    origin = model.config.origin
    say(
        f"Kept step {origin['best_step']}, with a validation {model.task.measure} of {origin['validation']:.4g}"
        f"{' on synthetic data' if source.info.synthetic else ''}. The model is in {folder / 'model'}."
    )
    return folder / "model"


@contextmanager
def locked(folder: Path, runtime: Runtime) -> Iterator[None]:
    """Hold a folder against other runs. The system lets go of the lock if this process dies."""
    lock = FileLock(folder / ".lock")
    if runtime.leads:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            say(f"Waiting for another process that is working in {folder}.")
            lock.acquire()
        except OSError as error:
            raise GazezooError(f"Cannot write in {folder}: {error.strerror}.") from error
        remove_partials(folder)
    try:
        runtime.gather(None)
        yield
    finally:
        lock.release()


def run_training(
    training: Training, source: Source, runtime: Runtime, folder: Path, progress: Progress, work: float
) -> Model:
    """The trained model. `work` is this training's part of `progress`. The caller holds the folder's lock."""
    record = folder / _RECORD
    _refuse_other_run(training, folder)
    if runtime.gather((folder / "model" / "config.json").exists())[0]:
        progress.skip(work)
        return read_model(folder / "model")

    task = runtime.place(build(for_selection(training.model), pretrained=training.start, seed=training.seed))
    train_feed, val_feed = (Feed(source, task, split, runtime, training.fold) for split in ("train", "val"))
    recipe, software = training.recipe, versions([training.model])
    if runtime.leads:
        write_json(record, {"identity": training.identity(), **training.model_dump(mode="json"), "versions": software})
    course = Course(
        epoch=lambda rng: train_feed.epoch(recipe, rng),
        batch=lambda rows, epoch: train_feed.batch(rows, (recipe, training.seed, epoch)),
        validate=lambda: _validate(task, val_feed, val_feed.some(recipe.val_samples)),
        advance=lambda share, detail: progress.advance(share * work, detail),
        skip=lambda share: progress.skip(share * work),
    )
    state = Trainer(task, course, recipe, runtime, training.seed, folder).fit()

    weights = task.backbone.weights if training.start is True else None
    config = ModelConfig(
        model=training.model,
        crop=crop_of(train_feed),
        aspect=aspect_of(train_feed),
        label_frame=source.info.label_frame,
        data=training_data(train_feed, val_feed, training.fold),
        licence=f"Training data: {source.info.licence}."
        + (f" Starting weights: {weights.licence}." if weights else ""),
        origin={
            "recipe": recipe.model_dump(mode="json", exclude={"description", "set", "parts"}),
            "seed": training.seed,
            "start": weights.source if weights else training.start_name,
            "best_step": state.best_step,
            "validation": state.best_score,
            "seconds": round(state.seconds, 1),
            "skipped_images": len(source.skipped),
            "runtime": runtime.describe(),
            "versions": software,
        },
    )
    model = Model(task, config).rebuilt(training.model)
    if runtime.leads:
        notes = {"set_aside": source.set_aside[training.fold], "skipped": source.skipped_images}
        write_json(record, read_json(record) | notes)
        model.save(folder / "model")
        (folder / CHECKPOINT).unlink(missing_ok=True)
    runtime.gather(None)
    return model


def _refuse_other_run(training: Training, folder: Path) -> None:
    record = read_json(folder / _RECORD) if (folder / _RECORD).exists() else None
    if not (isinstance(record, dict) and "identity" in record):
        for name in (_RECORD, "model", CHECKPOINT, CURVES, TENSORBOARD):
            refuse_existing(folder / name)
        return
    old, new = record["identity"], training.identity()
    changed = sorted(key for key in old | new if old.get(key) != new.get(key))
    if changed and ((folder / CHECKPOINT).exists() or (folder / "model").exists()):
        raise GazezooError(f"{folder} holds a run that differs in: {first(changed)}. It is kept; choose another --out.")


def _validate(task: Task, feed: Feed, rows: np.ndarray) -> Validation:
    def sums(some: np.ndarray) -> tuple[float, float]:
        step = task(feed.batch(some))
        return step.loss.item() * len(some), step.score.sum().item()

    loss, score = np.sum(feed.runtime.share_out(sums, feed.chunks(rows)), axis=0) / len(rows)
    return Validation(float(loss), float(score))
