"""Checks that a model's score on a dataset would mean something."""

from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, first
from gazezoo.models.model_folder import ModelConfig


def refuse_other_frame(config: ModelConfig, source: Source) -> None:
    """Gaze relative to the head and gaze relative to a camera are different quantities."""
    ours = config.label_frame
    theirs = source.info.label_frame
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


def check_unseen(config: ModelConfig, feed: SplitFeed, split: str) -> list[str]:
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
