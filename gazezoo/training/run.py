"""Runs one training in its folder: starts it, continues it, or finds it finished."""

from pathlib import Path
from typing import Unpack

from gazezoo.config.resolving import EvaluatorChoice
from gazezoo.config.settings import TrainOptions, flatten, take_data, take_runtime
from gazezoo.config.specs import Part, check_seed
from gazezoo.data.examples import Epoch
from gazezoo.data.feed import SplitFeed, refuse_leaks
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, first
from gazezoo.interfaces.task import Task
from gazezoo.io.files import StrPath, move_aside
from gazezoo.io.messages import log
from gazezoo.io.progress import Progress
from gazezoo.models.assembly import build, for_selection
from gazezoo.models.model_folder import Model, ModelConfig, read_model
from gazezoo.models.placement import place
from gazezoo.models.provenance import anchors_of, aspect_of, training_data, versions
from gazezoo.runtime.device import Runtime, memory_errors
from gazezoo.training import fine_tuning
from gazezoo.training import folder as run_folder
from gazezoo.training.checkpoint import CHECKPOINT, State
from gazezoo.training.folder import MODEL
from gazezoo.training.spec import Training, plan_training
from gazezoo.training.trainer import Callbacks, Trainer
from gazezoo.training.validation import Validator


def train(
    *,
    backbone: str | None = None,
    method: StrPath | None = None,
    out: StrPath,
    dataset: str = "synthetic",
    data: StrPath | None = None,
    seed: int = 0,
    fold: str = "",
    force: bool = False,
    **options: Unpack[TrainOptions],
) -> Path:
    """Train one model. The same call again continues an unfinished run, and leaves a finished one as it is.

    Args:
        backbone: See `gazezoo list backbones`. With `init`, it is that model's.
        method: See `gazezoo list methods`, or give a YAML file. With `init`, it is that model's by default.
        out: The run's folder. One that holds a different run is refused.
        dataset: See `gazezoo list datasets`.
        data: Its folder, or a table's file.
        seed: For the starting weights, the order of the examples and their augmentation.
        fold: The fold, for a dataset that has folds.
        force: Train anew, after moving any earlier run to `out/earlier`.
        **options: `recipe`, `epochs`, `batch_size`, `image_size`, `pretrained`, `weights`, `init` (a model to
            fine-tune), `tensorboard`, `device`, `precision`, `cache`, `skip_unreadable`, and `settings` with
            the keys of `--set`.

    Returns:
        The model folder, `out/model`.

    Example:
        >>> brief = {"steps": 2, "batch_size": 4, "image_size": 32, "pretrained": False}
        >>> gazezoo.train(
        ...     backbone="shufflenet", method="static", dataset="table", data="labels.csv", out="new", settings=brief
        ... ).name
        'model'
    """
    check_seed(seed)
    layer = flatten(options)
    runtime = Runtime.shared(take_runtime(layer))
    source = Source(take_data(layer, Part(name=dataset), data))
    if layer.get("init"):
        start = fine_tuning.starting_model(str(layer["init"])).config.model
        backbone = backbone or start.backbone.name
        method = method or start.method
    if not (backbone and method):
        raise GazezooError("Give --backbone and --method, or a model to fine-tune with --init.")
    resolved = fine_tuning.resolve_training(
        Part(name=backbone), method, source.info.recipe, layer, parts=source.info.parts
    )
    scoring = EvaluatorChoice()
    scoring.take_from(dict(layer))
    if resolved.at_evaluation or scoring != EvaluatorChoice():
        raise GazezooError("Settings of evaluators, and eval.* settings, are for bench; train scores no test data.")
    training, task = plan_training(resolved, source, runtime)
    training = Training.parse({**dict(training), "seed": seed}, "Settings")
    training = training.on_fold(SplitFeed(source, task, "train", runtime, fold, read=False), fold)
    del task
    for warning in source.warnings():
        log.warning(warning)

    folder = Path(out)
    if training.init and Path(training.init).resolve().is_relative_to(folder.resolve()):
        raise GazezooError(f"The model to start from is inside {folder}. Choose another --out for the new one.")
    label = f"{backbone} {training.model.method}"
    with memory_errors(), run_folder.locked(folder, runtime), Progress(1, label) as progress:
        run_folder.refuse_foreign_files(folder)
        if force:
            _set_earlier_run_aside(folder, runtime)
        model = run_training(training, source, runtime, folder, progress, 1)
    if model.config.model != training.model.replace(method=model.config.model.method):
        raise GazezooError(
            f"{folder} holds {model.config.model.method}, which decodes otherwise. Choose another --out."
        )
    origin = model.config.origin
    log.info(
        f"Kept step {origin['best_step']}, with a validation {model.task.measure} of {origin['validation']:.4g}"
        f"{' on synthetic data' if source.info.synthetic else ''}. The model is in {folder / MODEL}."
    )
    return folder / MODEL


def _set_earlier_run_aside(folder: Path, runtime: Runtime) -> None:
    runtime.wait_for_all()
    if runtime.leads and (aside := move_aside([folder / name for name in run_folder.OWN_FILES], folder)):
        log.info(f"The earlier run is now in {aside}.")
    runtime.wait_for_all()


def run_training(
    training: Training, source: Source, runtime: Runtime, folder: Path, progress: Progress, work: float
) -> Model:
    """The trained model. `work` is this training's part of `progress`. The caller holds the folder's lock."""
    run_folder.refuse_foreign_files(folder)
    if run_folder.has_progress(folder):
        training, differences = run_folder.compare(folder, training, source, runtime)
        if differences:
            raise GazezooError(
                f"{folder} holds a run that differs in: {first(differences)}. It is kept. Choose another --out, "
                f"or add --force to move it to {folder / 'earlier'} and train again."
            )
    if runtime.agreed(run_folder.is_finished(folder)):
        progress.skip(work)
        if runtime.leads:
            run_folder.upgrade_record(folder, training)
            run_folder.restate(folder / MODEL, source, training.crop)
        return read_model(folder / MODEL)

    task = build(for_selection(training.model), pretrained=training.start, seed=training.seed)
    training.require_same_code(task)
    if training.init:
        fine_tuning.start_from(task, training.init)
    fine_tuning.freeze(task, training.recipe.freeze)
    runtime = place(task, runtime.but(precision=training.precision), training=True)
    train_feed = SplitFeed(source, task, "train", runtime, training.fold)
    val_feed = SplitFeed(source, task, "val", runtime, training.fold)
    refuse_leaks([train_feed, val_feed])
    if runtime.leads:
        run_folder.write_record(folder, training)
    log.info(f"Training on {runtime}.")
    recipe = training.recipe
    callbacks = Callbacks(
        epoch=lambda rng: train_feed.shuffled(recipe, rng),
        batch=lambda rows, epoch: train_feed.batch(rows, Epoch(recipe, training.seed, epoch)),
        validate=Validator(task, val_feed, recipe.val_samples),
        advance=lambda share, detail: progress.advance(share * work, detail),
        skip=lambda share: progress.skip(share * work),
    )
    state = Trainer(task, callbacks, recipe, runtime, training.seed, folder).fit()

    model = Model(task, _describe(training, task, state, train_feed, val_feed)).rebuilt(training.model)
    if runtime.leads:
        drawn = source.set_aside[training.fold]
        run_folder.write_record(folder, training, set_aside=drawn, skipped=source.skipped_images)
        model.write(folder / MODEL)
        (folder / CHECKPOINT).unlink(missing_ok=True)
    runtime.wait_for_all()
    return model


def _describe(training: Training, task: Task, state: State, train_feed: SplitFeed, val_feed: SplitFeed) -> ModelConfig:
    source = train_feed.source
    weights = task.backbone.weights if training.start is True else None
    licence = run_folder.data_licence(source)
    if weights:
        licence += f"{run_folder.STARTING_WEIGHTS}{weights.licence}."
    config = ModelConfig(
        model=training.model,
        crop=training.crop,
        aspect=aspect_of(train_feed),
        anchors=anchors_of(train_feed),
        frame_rate_hz=source.info.frame_rate_hz,
        label_frame=source.info.label_frame,
        data=training_data(train_feed, val_feed, training.fold),
        licence=licence,
        origin={
            "recipe": training.recipe.model_dump(mode="json", exclude={"description", "set", "parts"}),
            "seed": training.seed,
            "start": weights.source if weights else training.start_name,
            "best_step": state.best_step,
            "validation": state.best_score,
            "seconds": round(state.seconds, 1),
            "skipped_images": len(source.skipped),
            "runtime": train_feed.runtime.describe(),
            "versions": versions([training.model]),
        },
    )
    return fine_tuning.inheriting(config, training.init, run_folder.STARTING_WEIGHTS) if training.init else config
