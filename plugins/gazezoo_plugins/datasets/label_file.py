"""One GazeHub `.label` file: a header, then fields split by spaces, with commas inside vectors."""

from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo import GazezooError
from gazezoo_plugins.datasets.download import lines, refuse

_KEPT = {"Face", "Left", "Right", "Image", "Origin", "WhichEye", "3DGaze", "2DGaze", "face", "gaze"}


def header_of(path: Path) -> list[str]:
    return next(lines(path), (0, ""))[1].split()


def read_label_file(path: Path) -> pd.DataFrame:
    """The columns that readers use, as text with forward slashes, and each row's `file` and `line`."""
    header = header_of(path)
    records = []
    kept = [index for index, name in enumerate(header) if name in _KEPT]
    numbered = lines(path)
    next(numbered, None)
    for number, line in numbered:
        fields = line.replace("\\", "/").split()
        if len(fields) != len(header):
            raise GazezooError(f"{path}, line {number}: {len(fields)} fields, but the header has {len(header)}.")
        records.append((number, *(fields[index] for index in kept)))
    if not records:
        raise GazezooError(f"{path} has no rows.")
    return pd.DataFrame(records, columns=["line", *(header[index] for index in kept)]).assign(file=str(path))


def vectors(rows: pd.DataFrame, column: str, length: int) -> np.ndarray:
    refuse(rows, (rows[column].str.count(",") != length - 1).to_numpy(), f"{column} is not {length} numbers")
    parts = rows[column].str.split(",", expand=True)
    return np.asarray(parts.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float))
