"""`data check` and `data show`: what a dataset holds, before anything trains on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from gazezoo.config import Input, Part
from gazezoo.data import splits
from gazezoo.data.samples import Samples
from gazezoo.data.source import Source
from gazezoo.data.store import Store
from gazezoo.errors import GazezooError, first, unknown
from gazezoo.files import StrPath, atomic
from gazezoo.geometry import to_angles
from gazezoo.metrics import SUBSETS
from gazezoo.reports import formats
from gazezoo.reports.pictures import TRUTH, sheet, with_arrows
from gazezoo.reports.tables import Report, Table
from gazezoo.settings import take_data

_MOST_SHOWN, _COLUMNS = 400, 8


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

    @property
    def problems(self) -> list[str]:
        """What would stop a training. Counts that differ from the official ones do not."""
        shared = first(f"{name} ({' and '.join(sides)})" for name, sides in self.overlap.items())
        problems = [f"On both sides of a split: {shared}."] if shared else []
        return problems + (
            [f"{len(self.unreadable):,} unreadable images: {first(self.unreadable)}."] if self.unreadable else []
        )

    def __str__(self) -> str:
        def row(name: str, split: SplitCheck) -> list[str]:
            counts = [
                f"{count:,}"
                + (f" (official {split.official[subset]:,})" if split.official.get(subset, count) != count else "")
                for subset, count in split.subsets.items()
            ]
            ranges = ["{:.1f} to {:.1f}".format(*ends) if ends else "-" for ends in (split.yaw_deg, split.pitch_deg)]
            return [name, str(split.subjects), *counts, f"{split.unlabelled:,}", f"{split.missing_views:,}", *ranges]

        header = ["split", "subjects", *SUBSETS, "unlabelled", "missing views", "yaw (deg)", "pitch (deg)"]
        table = Table(
            f"Samples{self.fold and f' in fold {self.fold}'}", header, [row(*item) for item in self.splits.items()]
        )
        notes = [f"Set aside for {split}: {first(names)}." for split, names in self.set_aside.items()]
        if any(split.official for split in self.splits.values()):
            same = all(split.official.items() <= split.subsets.items() for split in self.splits.values())
            notes.append("The counts are the official ones." if same else "Some counts differ from the official ones.")
        notes += self.problems or [
            "No problem found." + (" The images were not read." if self.unreadable is None else "")
        ]
        kind = f"{self.crop or 'unknown'} crops, labels in the {self.label_frame or 'unknown'} frame"
        return formats.terminal(Report(self.dataset, f"{kind}; split: {self.split_rule}.", [table], notes))


def _open(dataset: str, data: StrPath | None, settings: Mapping[str, Any] | None) -> Source:
    layer = dict(settings or {})
    spec = take_data(layer, Part(name=dataset), data)
    if layer:
        raise GazezooError(f"Only dataset.* settings apply here, not {next(iter(layer))!r}.")
    return Source(spec)


def count_split(samples: Samples, name: str, official: Mapping[str, int]) -> SplitCheck:
    inside = samples.having("split", name)
    labelled = np.isfinite(samples.gaze).all(1)
    angles = to_angles(torch.from_numpy(samples.gaze[inside & samples.main & labelled]))
    yaw, pitch = angles.yaw_deg.numpy(), angles.pitch_deg.numpy()
    ends = [(round(float(a.min()), 2), round(float(a.max()), 2)) if len(a) else None for a in (yaw, pitch)]
    return SplitCheck(
        samples=len(yaw),
        subjects=len(set(samples.rows["subject"][inside].unique()) - {""}),
        subsets={subset: int(rule.holds(yaw).sum()) for subset, rule in SUBSETS.items()},
        official=dict(official),
        unlabelled=int((inside & samples.main & ~labelled).sum()),
        missing_views=int((inside & ~samples.valid).sum()),
        yaw_deg=ends[0],
        pitch_deg=ends[1],
    )


def check_data(
    dataset: str,
    data: StrPath | None = None,
    *,
    fold: str = "",
    images: bool = True,
    settings: Mapping[str, Any] | None = None,
) -> DataCheck:
    """Count each split (of the first fold, by default), look for shared subjects, and read every image."""
    source = _open(dataset, data, settings)
    fold, info = fold or source.folds[0], source.info
    samples = source.fold(fold, check=False)
    used = np.flatnonzero(samples.valid & samples.having("split", *splits.SPLITS))
    return DataCheck(
        dataset=source.name,
        synthetic=info.synthetic,
        crop=info.crop,
        label_frame=info.label_frame,
        split_rule=info.split,
        fold=fold,
        splits={
            name: count_split(samples, name, info.official.get(name, {}))
            for name in splits.SPLITS
            if name in info.official or samples.having("split", name).any()
        },
        set_aside=source.set_aside[fold],
        overlap=splits.overlap(samples, info.overlapping_splits),
        unreadable=[why for _, why in sorted(Store(source, Input(size=8)).prepare(used).items())] if images else None,
    )


def show_data(
    dataset: str,
    data: StrPath | None = None,
    *,
    out: StrPath = "samples.png",
    split: str = "all",
    fold: str = "",
    patch: str | None = None,
    count: int = 32,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write a sheet of random samples, each with its label as an arrow."""
    source, path = _open(dataset, data, settings), Path(out)
    if split not in (*splits.SPLITS, "all"):
        raise GazezooError(unknown("split", split, [*splits.SPLITS, "all"]))
    if not 1 <= count <= _MOST_SHOWN or seed < 0 or path.suffix.lower() not in (".png", ".jpg"):
        raise GazezooError(f"--count is from 1 to {_MOST_SHOWN}, --seed from 0, and --out ends in .png or .jpg.")
    samples = source.samples if split == "all" else source.fold(fold or source.folds[0], check=False)
    if path.exists() and any(
        file and Path(file).resolve() == path.resolve() for file in map(source.dataset.file, samples.images)
    ):
        raise GazezooError(f"{path} is one of the dataset's images. Choose another --out.")
    wanted = (samples.valid & samples.having("patch", patch)) if patch else samples.main
    rows = np.flatnonzero(wanted & (split == "all" or samples.having("split", split)))
    if not rows.size:
        raise GazezooError(f"There is no {patch or 'usable'} sample in the split {split!r}.")
    labelled = np.isfinite(samples.gaze).all(1)
    rows = np.random.default_rng(seed).permutation(rows[labelled[rows]] if labelled[rows].any() else rows)[:count]
    angles, tiles, captions = to_angles(torch.from_numpy(samples.gaze[rows])), [], []
    for row, yaw, pitch in zip(rows, angles.yaw_deg.tolist(), angles.pitch_deg.tolist(), strict=True):
        arrows = [(samples.gaze[row], TRUTH)] if labelled[row] else []
        tiles.append(with_arrows(source.dataset.read(samples.images[row], 160), arrows, 160))
        captions.append(
            (f"yaw {yaw:.0f}°, pitch {pitch:.0f}°" if arrows else "no label") + ", synthetic" * source.info.synthetic
        )
    with atomic(path) as scratch:
        sheet(tiles, _COLUMNS, captions).save(scratch)
    return path
