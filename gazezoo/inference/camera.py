"""The pinhole camera, and the data normalization of Zhang, Sugano and Bulling (ETRA 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazezoo.errors import GazezooError
from gazezoo.geometry import ray_frame

_FOCAL_LENGTHS_PX = (10, 10**6)
#: A camera's axis meets its frame within this share of each side from the middle.
_OFF_CENTRE = 0.1
#: The focal length, as a share of the longer side, that gives a view of 127°.
_WIDEST_LENS = 0.25


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels of the upright picture, which is taken to be free of distortion.

    Args:
        fx, fy: The focal length.
        cx, cy: Where the optical axis meets the picture.

    Example:
        >>> gazezoo.Intrinsics.guess(640, 480)
        Intrinsics(fx=640, fy=640, cx=320.0, cy=240.0)
    """

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def guess(cls, width: int, height: int) -> "Intrinsics":
        """A field of view of 53° along the longer side."""
        return cls(max(width, height), max(width, height), width / 2, height / 2)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def ray(self, x: float, y: float) -> np.ndarray:
        return np.array([(x - self.cx) / self.fx, (y - self.cy) / self.fy, 1])


def checked_intrinsics(values: Sequence[float]) -> Intrinsics:
    least, most = _FOCAL_LENGTHS_PX
    if not (len(values) == 4 and all(abs(value) <= most for value in values) and min(values[:2]) >= least):
        raise GazezooError(
            f"The intrinsics are four numbers in pixels, fx,fy,cx,cy, with fx and fy from {least} to {most:,}."
        )
    return Intrinsics(*values)


def require_fit(camera: Intrinsics, size: tuple[int, int], source: str) -> None:
    """Refuse intrinsics that were measured at another size, or with the picture on its side."""
    width, height = size
    if min(camera.fx, camera.fy) < _WIDEST_LENS * max(size):
        raise GazezooError(
            f"{source} is {width}×{height}, so the intrinsics' focal length of {camera.fx:g} px would be a fisheye's. "
            "Is it in mm? Give it in pixels. If it is right, add --set trust=intrinsics."
        )
    if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > _OFF_CENTRE:
        raise GazezooError(
            f"{source} is {width}×{height}, but the intrinsics have their centre at ({camera.cx:g}, {camera.cy:g}). "
            "Were they measured at another size? Scale all four to this one. If the picture was cut from a larger "
            "frame and they are right, add --set trust=intrinsics."
        )


@dataclass(frozen=True)
class Normalization:
    """A virtual camera that looks straight at a point from a fixed distance, with the head level."""

    #: R, from the real camera's frame to the virtual one's.
    rotation: np.ndarray
    #: The diagonal of S, which brings the point to the fixed distance.
    scale: np.ndarray

    @classmethod
    def at(cls, centre: np.ndarray, head: np.ndarray, distance: float) -> "Normalization":
        """`centre` is in the real camera's frame, and `head` is the head's rotation matrix."""
        return cls(ray_frame(centre, right=head[:, 0]), np.array([1, 1, distance / np.linalg.norm(centre)]))

    def warp(self, real: Intrinsics, virtual: Intrinsics) -> np.ndarray:
        """W = Kn·S·R·K⁻¹, from the picture's pixels to the crop's."""
        return np.asarray(virtual.matrix @ np.diag(self.scale) @ self.rotation @ np.linalg.inv(real.matrix))

    def to_camera(self, z_scaled: bool) -> np.ndarray:
        """The matrix that takes a normalized label back, up to its length. Older labels have S in them too."""
        return np.asarray(self.rotation.T / self.scale if z_scaled else self.rotation.T)
