"""From the table's cells to the typed columns of a batch."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gazezoo.errors import UnsupportedError
from gazezoo.interfaces.columns import Column, Points
from gazezoo.interfaces.samples import Samples


def read_cells(samples: Samples, column: Column) -> np.ndarray:
    """[rows, len(column.names)] numbers. A cell that is empty, or whose column the table lacks, is NaN."""
    cells = np.full((len(samples), len(column.names)), np.nan, dtype=np.float32)
    for place, name in enumerate(column.names):
        if name not in samples.rows:
            continue
        written = samples.rows[name].astype(object)
        numbers = pd.to_numeric(written, errors="coerce").to_numpy(dtype=float)
        wrong = np.flatnonzero(~np.isfinite(numbers) & written.notna() & (written != ""))
        if wrong.size:
            raise UnsupportedError(f"{samples.where(wrong[0])}: {name} {written[wrong[0]]!r} is not a number.")
        cells[:, place] = numbers
    return cells


def needs_image_sizes(column: Column) -> bool:
    return isinstance(column, Points) and column.in_pixels


def to_values(column: Column, cells: Tensor, sizes: Tensor | None) -> Tensor:
    """Cells [B, V, names] to a column's values. `sizes` [B, V, 2] are the images' own widths and heights."""
    if needs_image_sizes(column):
        assert sizes is not None
        cells = (cells.unflatten(-1, (-1, 2)) / sizes[..., None, :]).flatten(-2)
    return column.from_cells(cells)


def follow(column: Column, values: Tensor, matrices: np.ndarray, mirrored: np.ndarray | None = None) -> Tensor:
    """The values once the examples that `mirrored` [B] marks are flipped, and each view is moved by its 3×3 matrix."""
    if mirrored is not None:
        flipped = torch.from_numpy(mirrored).view(-1, *[1] * (values.ndim - 1))
        values = torch.where(flipped, column.mirrored(values), values)
    return column.moved(values, values.new_tensor(matrices[..., :2, :].tolist()))


def input_columns(columns: Mapping[str, Column]) -> dict[str, Column]:
    return {name: column for name, column in columns.items() if column.is_input}


def input_names(columns: Mapping[str, Column]) -> list[str]:
    """The table's columns that a model takes as inputs."""
    return list(dict.fromkeys(name for column in input_columns(columns).values() for name in column.names))
