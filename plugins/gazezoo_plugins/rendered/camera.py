"""A pinhole camera, placed in the head's frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Camera:
    """Its optical axis meets the middle of its picture, and the first pixel's centre is (0.5, 0.5)."""

    #: [3, 3] whose rows are its x, y and z axes.
    rotation: np.ndarray
    position: np.ndarray
    focal: float
    width: int
    height: int

    @classmethod
    def aimed(
        cls, position: np.ndarray, target: np.ndarray, right: np.ndarray, span: float, width: int, height: int
    ) -> "Camera":
        """One whose picture is `span` mm wide at `target`, and in which the direction `right` is level."""
        distance = float(np.linalg.norm(target - position))
        z = (target - position) / distance
        x = right - z * (right @ z)
        x /= np.linalg.norm(x)
        y = z[[1, 2, 0]] * x[[2, 0, 1]] - z[[2, 0, 1]] * x[[1, 2, 0]]  # z × x, quicker than np.cross
        return cls(np.array([x, y, z]), position, width * distance / span, width, height)

    @cached_property
    def projection(self) -> np.ndarray:
        """[3, 4] from a point to its pixel times its depth, and its depth."""
        intrinsics = np.array([[self.focal, 0, self.width / 2], [0, self.focal, self.height / 2], [0, 0, 1]])
        turned = intrinsics @ self.rotation
        return np.column_stack([turned, -turned @ self.position])

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points [..., 3] to pixels [..., 2]."""
        scaled = points @ self.projection[:, :3].T + self.projection[:, 3]
        return np.asarray(scaled[..., :2] / scaled[..., 2:])

    def finer(self, factor: float) -> "Camera":
        """The same view with more pixels. Both sides times `factor` must be whole numbers."""
        width = round(self.width * factor)
        height = round(self.height * factor)
        return Camera(self.rotation, self.position, self.focal * factor, width, height)
