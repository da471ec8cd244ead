"""Scores a saved model on a dataset, after checking that the score would mean something."""

from typing import Unpack

from gazezoo.config import Part
from gazezoo.data.feed import Feed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, first
from gazezoo.files import StrPath
from gazezoo.loading import gaze_task, load_model
from gazezoo.model_folder import Model, ModelConfig
from gazezoo.provenance import crop_of
from gazezoo.results import Results, summarize
from gazezoo.runtime import Runtime, memory_errors
from gazezoo.scoring import Features, predict_feed
from gazezoo.settings import RunOptions, flatten, refuse_rest, take_data, take_description, take_runtime


def evaluate(
    model: StrPath | Model,
    *,
    dataset: str = "synthetic",
    data: StrPath | None = None,
    split: str = "test",
    fold: str = "",
    **options: Unpack[RunOptions],
) -> Results:
    """Score a model on `split`, which may also be `all`. On its own dataset, the fold defaults to its own."""
    layer = flatten(options)
    runtime, data_spec = Runtime(take_runtime(layer)), take_data(layer, Part(name=dataset), data)
    loaded = load_model(model).described(*take_description(layer))
    refuse_rest(layer, "eval")
    task, config, source = runtime.place(gaze_task(loaded)), loaded.config, Source(data_spec)
    refuse_other_frame(config, source)
    with memory_errors():
        feed = Feed(source, task, split, runtime, fold or own_fold(config, source))
        notes = check_unseen(config, feed, split)
        predictions = predict_feed(task, feed, Features()).assign(seed=0, fold="")
    crop = crop_of(feed)
    if config.crop and crop and config.crop != crop:
        notes.append(f"The model was trained on {config.crop} crops, and these are {crop} crops.")
    if config.data.synthetic and not source.info.synthetic:
        notes.append("The model was trained on synthetic data.")
    if task.predicts != "gaze":
        notes.append(f"The errors are of {task.predicts}.")
    rows = summarize(predictions, backbone=config.model.backbone.name, method=config.model.method)
    return Results.on(source, rows, crop=crop, split=split, notes=notes)


def own_fold(config: ModelConfig, source: Source) -> str:
    return config.data.fold if config.data.dataset == source.name and source.dataset.folds else ""


def refuse_other_frame(config: ModelConfig, source: Source) -> None:
    """Gaze relative to the head and gaze relative to a camera are different quantities."""
    ours, theirs = config.label_frame, source.info.label_frame
    if ours and theirs and (ours == "head") != (theirs == "head"):
        raise GazezooError(
            f"The model predicts gaze in the {ours!r} frame, and the labels of {source.name} are in the "
            f"{theirs!r} frame. One turns with the head and the other does not, so they cannot be compared."
        )
    if config.data.dataset != source.name:
        facts = {"model.crop": config.crop, "model.label_frame": ours, "dataset.label_frame": theirs}
        if lacking := [f"--set {name}=VALUE" for name, value in facts.items() if value is None]:
            raise GazezooError(
                f"To score a model trained on {config.data.dataset} against {source.name}, give "
                f"{' and '.join(lacking)}. Crops are head, face, normalized-face or eye; label frames are "
                "camera-ray, camera, normalized, z-scaled or head."
            )


def check_unseen(config: ModelConfig, feed: Feed, split: str) -> list[str]:
    """Refuse a test split with people that the model has seen. For other splits, return a note that says so."""
    source = feed.source
    marks = source.subject_marks(feed.samples, feed.rows)
    seen = sorted(marks[mark] for mark in marks.keys() & set(config.data.subjects))
    if seen and split == "test" and "test" not in source.info.overlapping_splits:
        raise GazezooError(
            f"The model was trained or chosen on {first(seen)}, now in the test split. "
            "Test on other people, with the split that it was trained under."
        )
    return [f"The model was trained or chosen on {len(seen)} of these {len(marks)} people."] if seen else []
