"""Columns of the sample table that go into a batch. Each type knows how it follows flips, warps and zooms."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gazezoo.geometry import to_vector
from gazezoo.interfaces.samples import HEAD_POSE


@dataclass(frozen=True, kw_only=True)
class Column(ABC):
    """The base of `Direction`, `Points` and `Scalar`. A sampler or a task lists its own in `batch_columns`.

    Args:
        is_input: An input reaches the model on every path, in `plan.inputs`, and every example must have it.
            Otherwise it is a label: it is only in `batch.columns`, and NaN where a row has none.
        optional: The model also trains and runs on data that lacks it altogether, and is then given NaN.

    Example:
        >>> class Posed(gazezoo.GazeTask):
        ...     batch_columns = {"head": gazezoo.Direction(is_input=True), "lid": gazezoo.Scalar("lid_mm")}
    """

    is_input: bool = False
    optional: bool = False

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The table's columns that it is made from."""

    @abstractmethod
    def from_cells(self, cells: Tensor) -> Tensor:
        """Those columns' numbers [B, V, len(names)] to the value that a model is given."""

    def mirrored(self, values: Tensor) -> Tensor:
        """The values for the mirror image."""
        return values

    def moved(self, values: Tensor, matrices: Tensor) -> Tensor:
        """The values after each view's affine map [B, V, 2, 3], which acts on shares of its width and height."""
        return values


@dataclass(frozen=True)
class Direction(Column):
    """A unit vector [B, V, 3], in the labels' frame. A flip mirrors it, and like gaze it ignores warps and zooms.

    Args:
        yaw_deg, pitch_deg: The table's columns. By default, it is the direction that the face points in.

    Example:
        >>> gazezoo.Direction().from_cells(torch.tensor([30.0, 0.0]))[0]
        tensor(-0.5000)
    """

    yaw_deg: str = HEAD_POSE[0]
    pitch_deg: str = HEAD_POSE[1]

    @property
    def names(self) -> Sequence[str]:
        return [self.yaw_deg, self.pitch_deg]

    def from_cells(self, cells: Tensor) -> Tensor:
        yaw, pitch = (cells * (torch.pi / 180)).unbind(-1)
        return to_vector(yaw_rad=yaw, pitch_rad=pitch)

    def mirrored(self, values: Tensor) -> Tensor:
        return values * values.new_tensor([-1, 1, 1])


@dataclass(frozen=True)
class Points(Column):
    """Image points [B, V, K, 2], as shares of the view's width and height from its top left corner.

    They follow flips, warps and zooms, and may end up outside [0, 1].

    Args:
        points: The K points' names. The table has `<name>_x_px` and `<name>_y_px` for each, in pixels of the
            image as the dataset gives it. The first pixel's centre is (0.5, 0.5).
        swapped_by_flip: Pairs of points that take each other's place in a mirror image.
        in_pixels: If False, the table has `<name>_x` and `<name>_y`, already as shares.

    Example:
        >>> corners = gazezoo.Points(["left", "right"], swapped_by_flip=[("left", "right")])
        >>> corners.mirrored(torch.tensor([[0.25, 0.5], [0.5, 0.75]])).tolist()
        [[0.5, 0.75], [0.75, 0.5]]
    """

    points: Sequence[str]
    swapped_by_flip: Sequence[tuple[str, str]] = ()
    in_pixels: bool = True

    @property
    def names(self) -> Sequence[str]:
        unit = "_px" if self.in_pixels else ""
        return [f"{point}_{axis}{unit}" for point in self.points for axis in "xy"]

    def from_cells(self, cells: Tensor) -> Tensor:
        """The cells are shares by now."""
        return cells.unflatten(-1, (len(self.points), 2))

    def mirrored(self, values: Tensor) -> Tensor:
        order = np.arange(len(self.points))
        for pair in self.swapped_by_flip:
            one, other = map(list(self.points).index, pair)
            order[[one, other]] = other, one
        x, y = values[..., order, :].unbind(-1)
        return torch.stack([1 - x, y], -1)

    def moved(self, values: Tensor, matrices: Tensor) -> Tensor:
        linear = matrices[..., :2]
        shift = matrices[..., None, :, 2]
        return values @ linear.mT + shift


@dataclass(frozen=True)
class Scalar(Column):
    """One number [B, V], which warps and zooms leave alone.

    Args:
        name: The table's column.
        negated_by_flip: Whether a mirror image changes its sign, as it does the head's roll.

    Example:
        >>> gazezoo.Scalar("head_roll_deg", negated_by_flip=True).mirrored(torch.tensor(5.0))
        tensor(-5.)
    """

    name: str
    negated_by_flip: bool = False

    @property
    def names(self) -> Sequence[str]:
        return [self.name]

    def from_cells(self, cells: Tensor) -> Tensor:
        return cells[..., 0]

    def mirrored(self, values: Tensor) -> Tensor:
        return -values if self.negated_by_flip else values
