"""`data show`: a sheet of a dataset's samples, with their labels as arrows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gazezoo.data.splits import SPLITS
from gazezoo.errors import GazezooError, unknown
from gazezoo.geometry import to_angles
from gazezoo.interfaces.samples import Samples
from gazezoo.io.files import StrPath
from gazezoo.io.output import is_our_picture, refuse_foreign, save_picture
from gazezoo.reports.inspection import open_source
from gazezoo.reports.pictures import TRUTH, sheet, with_arrows

_MOST_SHOWN = 400
_COLUMNS = 8
_TILE = 160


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
    """Write a sheet of random samples, each with its label as an arrow.

    Args:
        dataset: See `gazezoo list datasets`.
        data: Its folder, or a table's file.
        out: The picture to write, as .png or .jpg.
        split: `train`, `val`, `test` or `all`.
        fold: The fold, for a dataset that has folds. By default, the first.
        patch: `left`, `right` or `face`, in place of the usual crop.
        count: How many samples, up to 400.
        seed: Draws them.
        settings: `dataset.KEY` settings.

    Returns:
        The picture's path.

    Example:
        >>> gazezoo.show_data("table", "labels.csv", count=8).name
        'samples.png'
    """
    source = open_source(dataset, data, settings)
    path = Path(out)
    if split not in (*SPLITS, "all"):
        raise GazezooError(unknown("split", split, [*SPLITS, "all"]))
    if not 1 <= count <= _MOST_SHOWN or seed < 0 or path.suffix.lower() not in (".png", ".jpg"):
        raise GazezooError(f"--count is from 1 to {_MOST_SHOWN}, --seed from 0, and --out ends in .png or .jpg.")
    refuse_foreign(path, is_our_picture)
    samples = source.samples if split == "all" else source.fold(fold or source.folds[0], check=False)

    tiles = []
    captions = []
    for row in np.random.default_rng(seed).permutation(_candidates(samples, split, patch))[:count]:
        gaze = samples.gaze[row]
        arrows = []
        caption = "no label"
        if np.isfinite(gaze).all():
            angles = to_angles(torch.tensor(gaze))
            arrows = [(gaze, TRUTH)]
            caption = f"yaw {angles.yaw_deg:.0f}°, pitch {angles.pitch_deg:.0f}°"
        if source.info.synthetic:
            caption += ", synthetic"
        tiles.append(with_arrows(source.dataset.read(samples.images[row], _TILE), arrows, _TILE))
        captions.append(caption)
    save_picture(sheet(tiles, _COLUMNS, captions), path)
    return path


def _candidates(samples: Samples, split: str, patch: str | None) -> np.ndarray:
    """The rows to draw from: the labelled ones, if there are any."""
    wanted = samples.valid & samples.having("patch", patch) if patch else samples.main
    if split != "all":
        wanted = wanted & samples.having("split", split)
    if not wanted.any():
        raise GazezooError(f"There is no {patch or 'usable'} sample in the split {split!r}.")
    labelled = wanted & np.isfinite(samples.gaze).all(1)
    return np.flatnonzero(labelled if labelled.any() else wanted)
