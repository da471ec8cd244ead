"""RT-GENE (Fischer, Chang and Demiris, ECCV 2018). Its labels are relative to the head."""

import os
import re
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from gazezoo import Dataset, DatasetInfo, GazezooError
from gazezoo_plugins.datasets.download import GAZE, gaze_from_radians, leave_one_out, lines, locate

Images = Literal[
    "original-wide", "original-face", "original-eyes", "inpainted-wide", "inpainted-face", "inpainted-eyes"
]
#: For each image type, each patch's path below a recording.
_PATHS = {
    "original-wide": {"face": "original/face_before_inpainting/face_{:06d}_rgb.png"},
    "inpainted-wide": {"face": "inpainted/face_after_inpainting/{:06d}.png"},
    **{f"{kind}-face": {"face": kind + "/face/face_{:06d}_rgb.png"} for kind in ("original", "inpainted")},
    **{
        f"{kind}-eyes": {side: f"{kind}/{side}/{side}" + "_{:06d}_rgb.png" for side in ("left", "right")}
        for kind in ("original", "inpainted")
    },
}
_GROUPS = {"A": (1, 2, 8, 10), "B": (3, 4, 7, 9), "C": (5, 6, 11, 12, 13), "val": (0, 14, 15, 16)}
_GROUP_OF = {f"s{number:03d}": group for group, numbers in _GROUPS.items() for number in numbers}
_LINE = re.compile(r"(\d+)\s*,\s*\[([^,]+),([^,]+)\]\s*,\s*\[([^,]+),([^,]+)\]\s*,.+")


class RTGene(Dataset):
    """Folds A, B and C. The default `images` are the multi-zoom paper's: the wide face, with the tracker visible."""

    root: Path
    folds = ("A", "B", "C")

    def __init__(self, data: Path, images: Images = "original-wide") -> None:
        self.root = locate(data, "s???_glasses", "folders s000_glasses to s016_glasses")
        self.paths = _PATHS[images]
        self.info = DatasetInfo(
            crop="eye" if images.endswith("eyes") else "face",
            label_frame="head",
            licence="RT-GENE: CC BY-NC-SA 4.0",
            split=f"official folds, validated on s000 and s014 to s016; {images} images",
            video=False,
        )

    def rows(self) -> pd.DataFrame:
        folders = [folder for name in sorted(_GROUP_OF) if (folder := self.root / f"{name}_glasses").is_dir()]
        return pd.concat([rows for folder in folders for rows in self._recording(folder)], ignore_index=True)

    def _recording(self, folder: Path) -> list[pd.DataFrame]:
        path = folder / "label_combined.txt"
        records = []
        for number, line in lines(path):
            try:
                index, _, _, yaw, pitch = match.groups() if (match := _LINE.fullmatch(line)) else ()
                records.append((number, int(index), float(yaw), float(pitch)))
            except ValueError:
                raise GazezooError(
                    f"{path}, line {number}: expected 'index, [yaw, pitch], [yaw, pitch], time', not {line[:80]!r}."
                ) from None
        if not records:
            raise GazezooError(f"{path} is empty.")
        numbers, indices, yaws, pitches = (np.array(column) for column in zip(*records, strict=True))
        rows = pd.DataFrame(
            {"file": str(path), "line": numbers, "subject": folder.name[:4], "clip": indices.astype(str), "frame": 0}
        )
        rows[GAZE] = gaze_from_radians(rows, yaw_rad=yaws, pitch_rad=pitches)
        return [
            rows.assign(patch=patch, image=_images(folder, pattern, indices)) for patch, pattern in self.paths.items()
        ]

    def split(self, rows: pd.DataFrame, fold: str) -> pd.Series:
        group = rows["subject"].astype(str).map(_GROUP_OF)
        return leave_one_out(group, fold).where(group != "val", "val")


def _images(folder: Path, pattern: str, indices: np.ndarray) -> list[str]:
    """Files are matched by the index in their names, since some types' names are known only at second hand."""
    below = pattern.rpartition("/")[0]
    if not (folder / below).is_dir():
        found = ", ".join(sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*") if path.is_dir()))
        raise GazezooError(f"Expected {folder / below}, but found {found or 'no image folder'}. See dataset.images.")
    names = {
        int(m[1]): f"{below}/{m[0]}"
        for name in sorted(os.listdir(folder / below))
        if (m := re.fullmatch(r"[a-z_]*(\d{6})(_rgb)?\.png", name))
    }
    return [f"{folder.name}/{names.get(index) or pattern.format(index)}" for index in indices.tolist()]
