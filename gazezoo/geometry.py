"""Gaze as a unit vector in OpenCV axes: x right, y down, z away from the camera.

Eye contact is (0, 0, -1). Positive yaw is toward the image's left, and positive pitch is up.
Angles are keyword arguments and named fields, so that they cannot be swapped unnoticed.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Array = NDArray[np.floating]


class Angles(NamedTuple):
    """Yaw and pitch, under names that say their unit.

    Attributes:
        yaw_rad, yaw_deg: Positive toward the image's left.
        pitch_rad, pitch_deg: Positive upward.

    Example:
        >>> Angles(yaw_rad=torch.tensor(torch.pi), pitch_rad=torch.tensor(0.0)).yaw_deg
        tensor(180.)
    """

    yaw_rad: Tensor
    pitch_rad: Tensor

    @property
    def yaw_deg(self) -> Tensor:
        return torch.rad2deg(self.yaw_rad)

    @property
    def pitch_deg(self) -> Tensor:
        return torch.rad2deg(self.pitch_rad)


def to_vector(*, yaw_rad: Tensor, pitch_rad: Tensor) -> Tensor:
    """Turn angles into directions.

    Args:
        yaw_rad: [...] positive toward the image's left.
        pitch_rad: [...] positive upward.

    Returns:
        Unit vectors [..., 3].

    Example:
        >>> to_vector(yaw_rad=torch.tensor(0.0), pitch_rad=torch.tensor(0.0))[2]
        tensor(-1.)
    """
    level = pitch_rad.cos()
    return -torch.stack([level * yaw_rad.sin(), pitch_rad.sin(), level * yaw_rad.cos()], dim=-1)


def to_angles(gaze: Tensor) -> Angles:
    """Turn directions into angles.

    Args:
        gaze: Vectors [..., 3] of any length.

    Returns:
        Angles [...], with yaw within ±180° and pitch within ±90°.

    Example:
        >>> to_angles(torch.tensor([-1.0, 0.0, -1.0])).yaw_deg
        tensor(45.)
    """
    x, y, z = gaze.unbind(-1)
    return Angles(yaw_rad=torch.atan2(-x, -z), pitch_rad=torch.atan2(-y, (x * x + z * z).sqrt()))


def vectors_from_degrees(*, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> Array:
    """`to_vector` for NumPy and degrees, as dataset readers need it.

    Args:
        yaw_deg: [...] positive toward the image's left.
        pitch_deg: [...] positive upward.

    Returns:
        Unit vectors [..., 3].

    Example:
        >>> vectors_from_degrees(yaw_deg=[30], pitch_deg=[0])[:, 0].round(3)
        array([-0.5])
    """
    yaw = torch.tensor(np.radians(np.asarray(yaw_deg, dtype=float)))
    pitch = torch.tensor(np.radians(np.asarray(pitch_deg, dtype=float)))
    return to_vector(yaw_rad=yaw, pitch_rad=pitch).numpy()


def angular_error_deg(a: Tensor, b: Tensor) -> Tensor:
    """The angle between directions. Unlike acos, atan2 is finite and exact near 0° and 180°.

    Args:
        a: Vectors [..., 3].
        b: Vectors that broadcast against `a`.

    Returns:
        [...] in degrees.

    Example:
        >>> angular_error_deg(torch.tensor([0.0, 0.0, -1.0]), torch.tensor([1.0, 0.0, 0.0]))
        tensor(90.)
    """
    a, b = torch.broadcast_tensors(a, b)
    return torch.rad2deg(torch.atan2(torch.linalg.cross(a, b).norm(dim=-1), (a * b).sum(-1)))


def ray_frame(ray: ArrayLike, right: ArrayLike | None = None) -> Array:
    """The rotation into a camera that looks along a ray.

    Args:
        ray: Directions [..., 3].
        right: A direction that is to lie level in that camera's image. Without it, the camera is upright.

    Returns:
        Matrices [..., 3, 3], whose rows are that camera's x, y and z axes.

    Example:
        >>> (ray_frame([3, 0, 4]) @ [3, 0, 4]).round(6)[2]
        np.float64(5.0)
    """
    z = unit(ray)
    down = np.array([0.0, 1.0, 0.0]) if right is None else np.cross(z, np.asarray(right))
    x = unit(np.cross(down, z))
    return np.stack([x, np.cross(z, x), z], axis=-2)


def unit(vectors: ArrayLike) -> Array:
    """Scale vectors to length one.

    Args:
        vectors: [..., D].

    Returns:
        An array of the same shape.

    Example:
        >>> unit([3, 0, 4])
        array([0.6, 0. , 0.8])
    """
    array = np.asarray(vectors, dtype=float)
    return np.asarray(array / np.linalg.norm(array, axis=-1, keepdims=True))


def degrees_of_vector(direction: ArrayLike) -> tuple[float, float]:
    """`to_angles` for one direction, in plain numbers.

    Args:
        direction: [3] of any length.

    Returns:
        `yaw_deg` and `pitch_deg`, in that order.

    Example:
        >>> yaw_deg, pitch_deg = degrees_of_vector([-1, 0, -1])
        >>> yaw_deg
        45.0
    """
    x, y, z = np.asarray(direction, dtype=float).tolist()
    return math.degrees(math.atan2(-x, -z)), math.degrees(math.atan2(-y, math.hypot(x, z)))


def rotation_from_degrees(*, yaw_deg: float, pitch_deg: float, roll_deg: float = 0) -> Array:
    """The rotation of a head that is first rolled, then pitched, and then turned by its yaw.

    Args:
        yaw_deg, pitch_deg: Where it points afterwards. It starts by facing the camera, along (0, 0, -1).
        roll_deg: Positive is clockwise in the image.

    Returns:
        A matrix [3, 3] from the head's frame to the camera's.

    Example:
        >>> (rotation_from_degrees(yaw_deg=30, pitch_deg=0) @ [0, 0, -1])[0].round(3)
        np.float64(-0.5)
    """
    radians = [math.radians(angle) for angle in (yaw_deg, pitch_deg, roll_deg)]
    cos_yaw, cos_pitch, cos_roll = map(math.cos, radians)
    sin_yaw, sin_pitch, sin_roll = map(math.sin, radians)
    yaw = np.array([[cos_yaw, 0, sin_yaw], [0, 1, 0], [-sin_yaw, 0, cos_yaw]])
    pitch = np.array([[1, 0, 0], [0, cos_pitch, sin_pitch], [0, -sin_pitch, cos_pitch]])
    roll = np.array([[cos_roll, -sin_roll, 0], [sin_roll, cos_roll, 0], [0, 0, 1]])
    return np.asarray(yaw @ pitch @ roll)


def degrees_of_rotation(rotation: Array) -> tuple[float, float, float]:
    """The inverse of `rotation_from_degrees`.

    Args:
        rotation: [3, 3].

    Returns:
        `yaw_deg`, `pitch_deg` and `roll_deg`, in that order.

    Example:
        >>> [round(angle) for angle in degrees_of_rotation(rotation_from_degrees(yaw_deg=3, pitch_deg=2, roll_deg=1))]
        [3, 2, 1]
    """
    yaw_deg, pitch_deg = degrees_of_vector(-rotation[:, 2])
    return yaw_deg, pitch_deg, math.degrees(math.atan2(rotation[1, 0], rotation[1, 1]))
