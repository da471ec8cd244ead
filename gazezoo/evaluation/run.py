"""`eval` and `fewshot`: one model, one dataset and one evaluator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from gazezoo.config.naming import true_name
from gazezoo.config.parts import create
from gazezoo.config.resolving import EvaluatorChoice
from gazezoo.config.settings import RunOptions, flatten, refuse_rest, take_data, take_description, take_runtime
from gazezoo.config.specs import Part
from gazezoo.data.feed import refuse_leaks
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.evaluation.constants import constant
from gazezoo.evaluation.context import Context
from gazezoo.evaluation.guards import check_unseen, refuse_lost_fold, refuse_other_frame, seen_people
from gazezoo.interfaces.dataset import LICENCE_NOT_STATED
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.io.files import StrPath, refuse_existing
from gazezoo.io.messages import log
from gazezoo.models.assembly import for_evaluator
from gazezoo.models.loading import AnyModel, private_copy
from gazezoo.models.model_folder import Model, ModelConfig
from gazezoo.models.placement import place
from gazezoo.models.provenance import anchors_of, aspect_of, crop_of, training_data
from gazezoo.reports.results import MEAN, Results, summarize
from gazezoo.runtime.device import Runtime, memory_errors


def evaluate(
    model: AnyModel,
    *,
    dataset: str = "synthetic",
    data: StrPath | None = None,
    split: str = "test",
    fold: str = "",
    **options: Unpack[RunOptions],
) -> Results:
    """Score a model on a dataset, after checking that the score would mean something.

    Args:
        model: A model folder, a published model's name, a `Model` or a `GazeModel`. It is left as it is.
        dataset: See `gazezoo list datasets`.
        data: Its folder, or a table's file.
        split: `train`, `val`, `test` or `all`.
        fold: The fold, for a dataset that has folds. On the model's own dataset, it defaults to its own.
        **options: `device`, `precision`, `cache`, `skip_unreadable`, and `settings` with the keys of `--set`.
            The setting `evaluator` chooses another way to score it.

    Returns:
        A row for each subset.

    Example:
        >>> results = gazezoo.evaluate("run/model", dataset="table", data="labels.csv", split="val")
        >>> results.rows[0].samples
        9
    """
    return _evaluate("eval", GazeTask.default_evaluator, model, flatten(options), dataset, data, split, fold, None)


def fewshot(
    model: AnyModel,
    *,
    dataset: str = "synthetic",
    data: StrPath | None = None,
    shots: int | None = None,
    repeats: int | None = None,
    features: Sequence[str] | None = None,
    target: str | None = None,
    cameras: int | None = None,
    instants: int | None = None,
    patches: int | None = None,
    seed: int | None = None,
    split: str = "test",
    fold: str = "",
    out: StrPath | None = None,
    **options: Unpack[RunOptions],
) -> Results:
    """`evaluate` with the `probe` evaluator: fit new heads on a few labels each, and score them.

    Args:
        model: A model that was pretrained without labels.
        dataset, data, split, fold, **options: As for `evaluate`.
        shots: Labelled examples for each probe; 100 by default.
        repeats: How many subsets of labels; 8 by default.
        features: Those to read, of `gaze`, `head`, `appearance` and `common`, or `["all"]`.
        target: `camera` (gaze), `relative` (gaze) or `head`.
        cameras, instants, patches: The views at hand; one of each by default.
        seed: Draws the subsets.
        out: Write the first subset's probe to `out/model`.

    Returns:
        A row for each subset, for the probes and for the two constant predictors.

    Example:
        >>> print(gazezoo.fewshot("pre/model", shots=50, patches=2, out="probe"))  # doctest: +SKIP
    """
    passed_on = {
        "shots": shots,
        "repeats": repeats,
        "features": None if features is None else list(features),
        "target": target,
        "cameras": cameras,
        "instants": instants,
        "patches": patches,
        "seed": seed,
    }
    layer = flatten({**options, **{f"{Task.default_evaluator}.{key}": value for key, value in passed_on.items()}})
    return _evaluate("fewshot", Task.default_evaluator, model, layer, dataset, data, split, fold, out)


def _evaluate(
    command: str,
    default_evaluator: str,
    model: AnyModel,
    layer: dict[str, Any],
    dataset: str,
    data: StrPath | None,
    split: str,
    fold: str,
    out: StrPath | None,
) -> Results:
    runtime = Runtime.shared(take_runtime(layer))
    data_spec = take_data(layer, Part(name=dataset), data)
    description = take_description(layer)
    evaluator, evaluator_part = _take_evaluator(layer, default_evaluator)
    refuse_rest(layer, command)
    if out is not None:
        refuse_existing(Path(out) / "model")

    trained = private_copy(model).described(*description)
    config = trained.config
    task = for_evaluator(trained.task, evaluator)
    has_new_head = task is not trained.task
    source = Source(data_spec)
    if not has_new_head:
        refuse_other_frame(config, source)
    if not fold and config.data.dataset == source.name and source.dataset.folds:
        fold = config.data.fold

    with memory_errors():
        context = Context(source, place(task, runtime), fold, split)
        tested = context.feed(task, split)
        refuse_lost_fold(config, source, split)
        notes = [*trained.code_changes(), *check_unseen(config, tested, split)]
        evaluator.check(task, context)
        refuse_leaks([tested, *(context.feed(task, fitted_on) for fitted_on in evaluator.fits_on)])
        predictions = context.run(evaluator, task)
    if out is not None and runtime.leads:
        Model(task, _refitted(config, task, evaluator_part, context)).save(Path(out) / "model")
        log.info(f"The fitted model is in {Path(out) / 'model'}.")

    backbone = config.model.backbone.name
    ran = context.runtime.describe()
    rows = summarize(
        predictions,
        backbone=backbone,
        method=config.model.method if "pretraining" in config.origin else true_name(config.model),
        shots=evaluator.shots,
        device=ran["device"],
        precision=ran["precision"],
    )
    for name in evaluator.constant_predictors:
        direction = context.train_mean(task) if name == MEAN else None
        rows += summarize(constant(predictions, direction), backbone=backbone, method=name)
    crop = crop_of(tested)
    if not has_new_head:
        notes += _mismatches(config, crop, source)
    return Results.on(source, rows, crop=crop, split=split, notes=notes + evaluator.notes(task))


def _take_evaluator(layer: dict[str, Any], default: str) -> tuple[Evaluator, Part]:
    choice = EvaluatorChoice()
    choice.take_from(layer)
    evaluator, part = create(Evaluator, choice.part(default))
    for name in choice.by_name.keys() - {part.name}:
        raise GazezooError(f"The {name}.* settings are for --set evaluator={name}, and {part.name!r} is in use.")
    return evaluator, part


def _mismatches(config: ModelConfig, crop: str | None, source: Source) -> list[str]:
    notes = []
    if config.crop and crop and config.crop != crop:
        notes.append(f"The model was trained on {config.crop} crops, and these are {crop} crops.")
    ours = config.label_frame
    theirs = source.info.label_frame
    if ours and theirs and ours != theirs:
        notes.append(
            f"The model's labels were in the {ours} frame, and these are in the {theirs} frame. "
            "The difference counts as error."
        )
    if config.data.synthetic and not source.info.synthetic:
        notes.append("The model was trained on synthetic data.")
    return notes


def _refitted(base: ModelConfig, task: GazeTask, evaluator: Part, context: Context) -> ModelConfig:
    """Describe a model that an evaluator has fitted on this data's labels."""
    train = context.feed(task, "train")
    info = context.source.info
    data = training_data(train, context.feed(task, "val"), context.fold)
    crop = crop_of(train)
    label_frame = info.label_frame
    licence = base.licence
    # A dataset's name does not tell: every table is "table".
    is_the_same_data = bool(seen_people(base.data, train)[0])
    if is_the_same_data:
        crop = crop or base.crop
        label_frame = label_frame or base.label_frame
    if not is_the_same_data or (info.licence not in licence and info.licence != LICENCE_NOT_STATED):
        licence += f" Labels: {info.licence}."
    return base.replace(
        model=task.spec,
        # A part that was kept has the code that it was trained with.
        code=task.fingerprints | {kind: base.code[kind] for kind in ("backbone", "aggregator") if kind in base.code},
        crop=crop,
        aspect=aspect_of(train),
        anchors=anchors_of(train),
        label_frame=label_frame,
        data=data.after(base.data),
        licence=licence,
        origin={evaluator.name: evaluator.settings, "pretraining": base.origin},
    )
