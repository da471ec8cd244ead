"""`data check`: what a dataset holds, before anything trains on it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from gazezoo.config.settings import take_data
from gazezoo.config.specs import Input, Part
from gazezoo.data import splits
from gazezoo.data.leaks import shared_pictures
from gazezoo.data.source import Source
from gazezoo.data.store import Store
from gazezoo.errors import GazezooError, first
from gazezoo.geometry import to_angles
from gazezoo.interfaces.samples import Samples
from gazezoo.io.files import StrPath
from gazezoo.reports import formats
from gazezoo.reports.metrics import SUBSETS
from gazezoo.reports.tables import Report, Table


class SplitCheck(BaseModel):
    #: Labelled examples, of the patches that supervised methods use.
    samples: int
    subjects: int
    subsets: dict[str, int]
    official: dict[str, int]
    unlabelled: int
    missing_views: int
    #: The lowest and the highest label.
    yaw_deg: tuple[float, float] | None
    pitch_deg: tuple[float, float] | None

    def cells(self) -> list[str]:
        counts = []
        for subset, count in self.subsets.items():
            official = self.official.get(subset, count)
            counts.append(f"{count:,}" if official == count else f"{count:,} (official {official:,})")
        ranges = ["{:.1f} to {:.1f}".format(*ends) if ends else "-" for ends in (self.yaw_deg, self.pitch_deg)]
        return [str(self.subjects), *counts, f"{self.unlabelled:,}", f"{self.missing_views:,}", *ranges]


class DataCheck(BaseModel):
    dataset: str
    synthetic: bool
    crop: str | None
    label_frame: str | None
    split_rule: str
    fold: str
    splits: dict[str, SplitCheck]
    set_aside: dict[str, list[str]]
    #: Each subject that is in several splits, with those splits.
    overlap: dict[str, list[str]]
    #: One message for each image that cannot be read. None if the images were not read.
    unreadable: list[str] | None
    #: The smallest and the largest image that was read, as width and height.
    image_sizes: tuple[tuple[int, int], tuple[int, int]] | None
    #: Anything else that would stop a training, and what would only weaken its result.
    obstacles: list[str]
    warnings: list[str]

    @property
    def problems(self) -> list[str]:
        """What would stop a training. Counts that differ from the official ones do not."""
        problems = []
        if self.overlap:
            shared = first(f"{name} ({' and '.join(sides)})" for name, sides in self.overlap.items())
            problems.append(f"On both sides of a split: {shared}.")
        if self.unreadable:
            problems.append(f"{len(self.unreadable):,} unreadable images: {first(self.unreadable)}.")
        return problems + self.obstacles

    def __str__(self) -> str:
        title = f"Samples in fold {self.fold}" if self.fold else "Samples"
        header = ["split", "subjects", *SUBSETS, "unlabelled", "missing views", "yaw (deg)", "pitch (deg)"]
        table = Table(title, header, [[name, *split.cells()] for name, split in self.splits.items()])
        kind = f"{self.crop or 'unknown'} crops, labels in the {self.label_frame or 'unknown'} frame"
        return formats.terminal(Report(self.dataset, f"{kind}; split: {self.split_rule}.", [table], self._notes()))

    def _notes(self) -> list[str]:
        notes = [f"Set aside for {split}: {first(names)}." for split, names in self.set_aside.items()]
        if self.image_sizes:
            sizes = dict.fromkeys(f"{width}×{height}" for width, height in self.image_sizes)
            notes.append(f"The images are {' to '.join(sizes)} px.")
        notes += self.warnings
        if any(split.official for split in self.splits.values()):
            same = all(split.official.items() <= split.subsets.items() for split in self.splits.values())
            notes.append("The counts are the official ones." if same else "Some counts differ from the official ones.")
        if self.problems:
            return notes + self.problems
        if self.unreadable is None:
            return [*notes, "No problem found. The images were not read."]
        return [*notes, "No problem found."]


def open_source(dataset: str, data: StrPath | None, settings: Mapping[str, Any] | None) -> Source:
    layer = dict(settings or {})
    spec = take_data(layer, Part(name=dataset), data)
    if layer:
        raise GazezooError(f"Only dataset.* settings apply here, not {next(iter(layer))!r}.")
    return Source(spec)


def count_split(samples: Samples, name: str, official: Mapping[str, int]) -> SplitCheck:
    inside = samples.having("split", name)
    labelled = np.isfinite(samples.gaze).all(1)
    angles = to_angles(torch.from_numpy(samples.gaze[inside & samples.main & labelled]))
    yaw = angles.yaw_deg.numpy()
    return SplitCheck(
        samples=len(yaw),
        subjects=len(set(samples.rows["subject"][inside].unique()) - {""}),
        subsets={subset: int(rule.holds(yaw).sum()) for subset, rule in SUBSETS.items()},
        official=dict(official),
        unlabelled=int((inside & samples.main & ~labelled).sum()),
        missing_views=int((inside & ~samples.valid).sum()),
        yaw_deg=_range(yaw),
        pitch_deg=_range(angles.pitch_deg.numpy()),
    )


def _obstacles(samples: Samples) -> list[str]:
    labelled = samples.main & np.isfinite(samples.gaze).all(1)
    if not labelled.any():
        return ["No row has a label, so nothing can be scored, and only a method that needs no labels can train."]
    counts = {name: int((labelled & samples.having("split", name)).sum()) for name in splits.SPLITS}
    obstacles = []
    if counts["train"] < 2:
        obstacles.append("There are fewer than 2 labelled rows to train on, so this data serves only to score a model.")
    for name in ("val", "test"):
        if samples.having("split", name).any() and not counts[name]:
            obstacles.append(f"No row of the {name} split has a label.")
    return obstacles


def _range(angles: np.ndarray) -> tuple[float, float] | None:
    return (round(float(angles.min()), 2), round(float(angles.max()), 2)) if len(angles) else None


def check_data(
    dataset: str,
    data: StrPath | None = None,
    *,
    fold: str = "",
    images: bool = True,
    settings: Mapping[str, Any] | None = None,
) -> DataCheck:
    """Count each split, look for subjects and pictures on both sides of one, and read every image.

    Args:
        dataset: See `gazezoo list datasets`.
        data: Its folder, or a table's file.
        fold: The fold, for a dataset that has folds. By default, the first.
        images: Whether to read the images.
        settings: `dataset.KEY` settings.

    Returns:
        A report with `splits` and `problems`. Printing it gives a table.

    Example:
        >>> report = gazezoo.check_data("table", "labels.csv")
        >>> report.splits["test"].samples, report.problems
        (9, [])
    """
    source = open_source(dataset, data, settings)
    fold = fold or source.folds[0]
    info = source.info
    samples = source.fold(fold, check=False)
    unreadable = None
    image_sizes = None
    obstacles = _obstacles(samples)
    if images:
        used = {name: np.flatnonzero(samples.valid & samples.having("split", name)) for name in splits.SPLITS}
        store = Store(source, Input(size=8))
        failures = store.prepare(np.concatenate(list(used.values())))
        unreadable = [failures[row] for row in sorted(failures)]
        readable = {name: np.setdiff1d(rows, list(failures)).astype(int) for name, rows in used.items()}
        sizes = store.sizes(np.concatenate(list(readable.values())))
        if len(sizes):
            image_sizes = sizes[[sizes.prod(1).argmin(), sizes.prod(1).argmax()]].tolist()
        repeats = shared_pictures(samples, {name: (rows, store.marks(rows)) for name, rows in readable.items()})
        if repeats and not source.may_repeat_pictures:
            obstacles.append(f"{repeats}.")
    return DataCheck(
        dataset=source.name,
        synthetic=info.synthetic,
        crop=info.crop,
        label_frame=info.label_frame,
        split_rule=source.split_rule(),
        fold=fold,
        splits={
            name: count_split(samples, name, info.official.get(name, {}))
            for name in splits.SPLITS
            if name in info.official or samples.having("split", name).any()
        },
        set_aside=source.set_aside[fold],
        overlap=splits.overlap(samples, info.overlapping_splits),
        unreadable=unreadable,
        image_sizes=image_sizes,
        obstacles=obstacles,
        warnings=source.warnings(),
    )
