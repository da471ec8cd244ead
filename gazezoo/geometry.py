"""Gaze as a unit vector in OpenCV axes: x right, y down, z away from the camera.

Eye contact is (0, 0, -1). Positive yaw is toward the image's left, and positive pitch is up.
Angles are keyword arguments and named fields, so that they cannot be swapped unnoticed.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Array = NDArray[np.floating]


class Angles(NamedTuple):
    yaw_rad: Tensor
    pitch_rad: Tensor

    @property
    def yaw_deg(self) -> Tensor:
        return torch.rad2deg(self.yaw_rad)

    @property
    def pitch_deg(self) -> Tensor:
        return torch.rad2deg(self.pitch_rad)


def to_vector(*, yaw_rad: Tensor, pitch_rad: Tensor) -> Tensor:
    """Angles [...] to unit vectors [..., 3]."""
    level = pitch_rad.cos()
    return -torch.stack([level * yaw_rad.sin(), pitch_rad.sin(), level * yaw_rad.cos()], dim=-1)


def to_angles(gaze: Tensor) -> Angles:
    """Vectors [..., 3] of any length to angles [...], with yaw in ±180° and pitch in ±90°."""
    x, y, z = gaze.unbind(-1)
    return Angles(yaw_rad=torch.atan2(-x, -z), pitch_rad=torch.atan2(-y, (x * x + z * z).sqrt()))


def vectors_from_degrees(*, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> Array:
    """`to_vector` for NumPy, as dataset readers need it."""
    yaw, pitch = (torch.tensor(np.radians(np.asarray(a, dtype=float))) for a in (yaw_deg, pitch_deg))
    return to_vector(yaw_rad=yaw, pitch_rad=pitch).numpy()


def angular_error_deg(a: Tensor, b: Tensor) -> Tensor:
    """The angle between vectors [..., 3]. Unlike acos, atan2 is finite and exact near 0° and 180°."""
    a, b = torch.broadcast_tensors(a, b)
    return torch.rad2deg(torch.atan2(torch.linalg.cross(a, b).norm(dim=-1), (a * b).sum(-1)))


def ray_frame(ray: ArrayLike, right: ArrayLike | None = None) -> Array:
    """The rotation, as rows x, y, z, into a camera that looks along `ray` [..., 3].

    That camera is upright, or else rolled so that the direction `right` lies level in its image.
    """
    z = unit(ray)
    x = unit(np.cross((0.0, 1.0, 0.0) if right is None else np.cross(z, np.asarray(right)), z))
    return np.stack([x, np.cross(z, x), z], axis=-2)


def unit(vectors: ArrayLike) -> Array:
    array = np.asarray(vectors, dtype=float)
    return np.asarray(array / np.linalg.norm(array, axis=-1, keepdims=True))
