"""What the readers of public datasets share: finding the download, and refusing bad labels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo import GazezooError, first, read_text
from gazezoo.geometry import vectors_from_degrees

GAZE = ["gaze_x", "gaze_y", "gaze_z"]


def locate(data: Path, pattern: str, expected: str) -> Path:
    """The folder in which `pattern` matches: `data`, or one up to two levels below it."""
    folders = [data]
    for _ in range(3):
        if found := [folder for folder in folders if any(folder.glob(pattern))]:
            if len(found) > 1:
                raise GazezooError(f"{data} holds several copies: {first(found)}. Give one of them as --data.")
            return found[0]
        folders = [below for folder in folders[:100] for below in sorted(folder.glob("[!._]*")) if below.is_dir()]
    holds = f"holds {first(sorted(p.name for p in data.iterdir()), 8) or 'nothing'}" if data.is_dir() else "is a file"
    raise GazezooError(f"Expected {expected}, in the unpacked download or the folder above it. {data} {holds}.")


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    numbered = enumerate(read_text(path).splitlines(), 1)
    return ((number, line.strip()) for number, line in numbered if line.strip())


def refuse(rows: pd.DataFrame, wrong: np.ndarray, problem: str) -> None:
    """Stop at the first row that `wrong` marks, by its `file` and its `line` or `image`."""
    if wrong.any():
        row = rows.iloc[wrong.argmax()]
        place = f"line {row['line']}" if row.get("line") else row["image"]
        raise GazezooError(f"{row['file']}, {place}: {problem} ({wrong.sum():,} rows in all).")


def gaze_from_radians(rows: pd.DataFrame, *, yaw_rad: np.ndarray, pitch_rad: np.ndarray) -> np.ndarray:
    refuse(rows, ~np.isfinite(yaw_rad + pitch_rad), "the label is not a number")
    refuse(rows, (abs(yaw_rad) > 3.15) | (abs(pitch_rad) > 1.58), "the label is not a yaw and a pitch in radians")
    return vectors_from_degrees(yaw_deg=np.degrees(yaw_rad), pitch_deg=np.degrees(pitch_rad))


def gaze_from_vectors(rows: pd.DataFrame, vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    refuse(rows, ~np.isfinite(lengths[:, 0]), "the label is not a number")
    refuse(rows, abs(lengths[:, 0] - 1) > 0.01, "the label is not a unit vector")
    return np.asarray(vectors / lengths)


def leave_one_out(group: pd.Series, fold: str) -> pd.Series:
    return (group == fold).map({True: "test", False: "train"})
