"""What a result or a model records about its origin."""

import platform
from collections.abc import Iterable
from importlib import metadata
from typing import Any

import numpy as np

from gazezoo.config import METHOD_PARTS, Crop, ModelSpec
from gazezoo.data.feed import Feed
from gazezoo.model_folder import TrainingData
from gazezoo.registry import PYTHON

_LIBRARIES = {"gazezoo", "torch", "torchvision", "timm", "pytorchcv", "numpy", "pillow"}


def versions(specs: Iterable[ModelSpec]) -> dict[str, Any]:
    providers = {getattr(spec, kind).provider for spec in specs for kind in ("backbone", *METHOD_PARTS)}
    names = sorted((_LIBRARIES | providers) - {PYTHON, None})
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in names}}


def crop_of(feed: Feed) -> Crop | None:
    """The kind of crop that a feed's examples are."""
    if feed.samples.main[feed.rows].all():
        return feed.source.info.crop
    patches = set(feed.samples.rows["patch"].iloc[feed.rows])
    return "eye" if patches <= {"left", "right"} else "face" if patches == {"face"} else None


def aspect_of(feed: Feed) -> float:
    crops = [feed.source.dataset.read(image, 1) for image in feed.samples.images[feed.some(5)]]
    return round(float(np.median([crop.width / crop.height for crop in crops])), 3)


def training_data(train: Feed, val: Feed, fold: str) -> TrainingData:
    source = train.source
    seen = train.rows if "val" in source.info.overlapping_splits else np.r_[train.rows, val.rows]
    return TrainingData(
        dataset=source.name,
        settings=source.spec.dataset.settings,
        fold=fold,
        synthetic=source.info.synthetic,
        subjects=sorted(source.subject_marks(train.samples, seen)),
    )
