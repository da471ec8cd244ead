"""Checks that a model's score on a dataset would mean something."""

import numpy as np
import pandas as pd

from gazezoo.data import leaks
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.data.splits import unit_of
from gazezoo.errors import GazezooError, first
from gazezoo.models.model_folder import ModelConfig, TrainingData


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


def refuse_lost_fold(config: ModelConfig, source: Source, split: str) -> None:
    """A model of one fold is not scored on a split that was drawn only because the folds were not asked for again."""
    folds = config.data.settings.get("folds")
    if folds and split != "all" and config.data.dataset == source.name and "test" in source.set_aside.get("", {}):
        raise GazezooError(
            f"The model was trained on fold {config.data.fold}, and this data has no test split. "
            f"Add --set dataset.folds={folds} to score that fold, or --split all for other people's data."
        )


def seen_people(data: TrainingData, feed: SplitFeed) -> tuple[list[str], int]:
    """Those of a feed's people that a model has seen, and how many there are in all.

    A person is known by any of their pictures, in any split. Without a subject or a clip, each picture is a person.
    """
    samples = feed.samples
    unit = unit_of(samples)
    names = samples.rows[unit or "image"].astype(str)
    people = names[feed.sources].unique()
    theirs = np.flatnonzero(
        names.isin(people) & samples.valid & samples.having("patch", *set(samples.patch[feed.sources]))
    )
    seen: set[str] = set()
    if data.pictures:
        is_known = np.isin(feed.store.marks(theirs), leaks.unpack(data.pictures))
        known_share = pd.Series(is_known).groupby(names[theirs].to_numpy()).mean()
        seen.update(known_share.index[known_share > (0.9 if feed.source.is_simply_drawn else 0)])
    if data.subjects:
        marks = feed.source.subject_marks(samples, feed.rows)
        seen.update(marks[mark] for mark in marks.keys() & set(data.subjects))
    return sorted(seen), len(people)


def check_unseen(config: ModelConfig, feed: SplitFeed, split: str) -> list[str]:
    """Refuse a test split with people that the model has seen. For other splits, return a note that says so."""
    source = feed.source
    seen, people = seen_people(config.data, feed)
    is_excused = "test" in source.info.overlapping_splits or "repeats" in source.spec.trust
    if seen and split == "test" and not is_excused:
        raise GazezooError(
            f"The model was trained or chosen on {first(seen)}, now in the test split. Test on other people, with "
            "the split that it was trained under, or go on with --set trust=repeats."
        )
    what = "people" if unit_of(feed.samples) else "pictures"
    return [f"The model was trained or chosen on {len(seen):,} of these {people:,} {what}."] if seen else []
