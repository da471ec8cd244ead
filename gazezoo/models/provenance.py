"""What a result or a model records about its origin."""

import platform
from collections.abc import Iterable
from importlib import metadata
from typing import Any

import numpy as np

from gazezoo.config.specs import Crop, ModelSpec
from gazezoo.data import leaks
from gazezoo.data.feed import SplitFeed
from gazezoo.data.pattern import EYES
from gazezoo.data.splits import unit_of
from gazezoo.models.model_folder import TrainingData
from gazezoo.registry import PYTHON

_LIBRARIES = {"gazezoo", "torch", "torchvision", "timm", "pytorchcv", "numpy", "pillow"}


def versions(specs: Iterable[ModelSpec]) -> dict[str, Any]:
    providers = {part.provider for spec in specs for part in spec.parts.values() if part.provider}
    names = sorted((_LIBRARIES | providers) - {PYTHON})
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in names}}


def crop_of(feed: SplitFeed) -> Crop | None:
    """The kind of crop that a feed's anchors are."""
    stated = feed.source.info.crop
    described = feed.samples.main[feed.rows].all()
    if described and stated is None:
        return None
    patches = set(feed.samples.patch[feed.rows])
    if patches <= set(EYES):
        return "eye"
    if described:
        return stated
    return "face" if patches == {"face"} else None


def anchors_of(feed: SplitFeed) -> list[str]:
    """The patches that anchor a feed's examples."""
    return sorted(set(feed.samples.patch[feed.rows]) - {""})


def aspect_of(feed: SplitFeed) -> float:
    """The width over the height of a feed's eye views, or else of its anchors."""
    anchors = feed.some(5)
    plan = feed.plan(anchors)
    assert plan.patches is not None
    eyes = plan.rows[np.isin(plan.patches, EYES)]
    width, height = feed.pixels.sizes(eyes if eyes.size else anchors).T
    return round(float(np.clip(np.median(width / height), 1 / 60, 60)), 3)


def training_data(train: SplitFeed, val: SplitFeed, fold: str) -> TrainingData:
    source = train.source
    seen = [train] if "val" in source.info.overlapping_splits else [train, val]
    rows, marks = map(np.concatenate, zip(*(feed.marked() for feed in seen), strict=True))
    return TrainingData(
        dataset=source.name,
        settings=source.spec.dataset.settings,
        fold=fold,
        synthetic=source.info.synthetic,
        lifelike=source.info.lifelike,
        pictures=leaks.pack(marks, train.samples.groups(unit_of(train.samples) or "subject")[rows]),
    )
