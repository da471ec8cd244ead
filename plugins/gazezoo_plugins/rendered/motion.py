"""A seeded clip: where the cameras stand, and how the head, eyes and face move.

The room's frame has the head at its origin, and the first camera on its -z axis.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gazezoo.geometry import degrees_of_vector, rotation_from_degrees
from gazezoo_plugins.rendered.facekit import EXPRESSIONS

FRAMES_PER_SECOND = 10
AHEAD = np.array([0.0, 0.0, -1.0])
#: How far an eye turns in its socket.
_MOST_EYE_YAW_DEG = 48
_EYE_PITCH_DEG = (-42, 30)


class Moment(NamedTuple):
    #: [3, 3] from the head's frame to the room's.
    head: np.ndarray
    #: What the eyes look at, in the head's frame.
    target: np.ndarray
    #: A weight for each of `EXPRESSIONS`.
    expression: np.ndarray
    #: In mm: the upper lids' rise and the lower lids'. `closure` is 1 when the eyes are shut.
    widening: float
    squint: float
    closure: float


def draw_moments(rng: Generator, frames: int, turn_deg: float, blinks: float) -> list[Moment]:
    """The head drifts, while the eyes hold a point in the room and now and then jump to another."""
    pose = np.clip(rng.normal(0, 1, 3), -2.5, 2.5) * [turn_deg, min(0.55 * turn_deg, 20), 6]
    drift = rng.normal(0, [1.2, 0.7, 0.4])
    expression, squint = _expression(rng)
    moments = []
    point = None
    for _ in range(frames):
        head = rotation_from_degrees(yaw_deg=pose[0], pitch_deg=pose[1], roll_deg=pose[2])
        if point is None or rng.random() < 0.25 or not _is_within_reach(point @ head):
            point = _fixation(rng, head)
        closure = min(1.0, rng.uniform(0.3, 1.7)) if rng.random() < blinks else 0.0
        moments.append(Moment(head, point @ head, expression, rng.normal(0, 0.3), squint, closure))
        drift = 0.9 * drift + rng.normal(0, [0.5, 0.3, 0.2])
        pose = pose + drift
    return moments


def _fixation(rng: Generator, head: np.ndarray) -> np.ndarray:
    """Half of all looks are spread around the first camera, and half around where the face points.

    With only the first kind, a model learns to shrink its answers toward the camera.
    """
    while True:
        around = np.eye(3) if rng.random() < 0.5 else head
        direction = around @ rotation_from_degrees(yaw_deg=rng.normal(0, 20), pitch_deg=rng.normal(-3, 15)) @ AHEAD
        if _is_within_reach(direction @ head):
            return np.asarray(direction / rng.uniform(1 / 4000, 1 / 450))


def _is_within_reach(direction: np.ndarray) -> bool:
    yaw, pitch = degrees_of_vector(direction)
    return abs(yaw) < _MOST_EYE_YAW_DEG and _EYE_PITCH_DEG[0] < pitch < _EYE_PITCH_DEG[1]


def _expression(rng: Generator) -> tuple[np.ndarray, float]:
    """The weights, and how far they raise the lower lids."""
    weights = dict(zip(EXPRESSIONS, np.maximum(0, rng.normal(-0.08, 0.18, len(EXPRESSIONS))), strict=True))
    smile = rng.uniform(0.2, 1.1) if rng.random() < 0.22 else 0.0
    showing_teeth = smile * (rng.random() < 0.65)
    weights["mouthSmile"] += smile
    weights["cheekSquint"] += 0.6 * smile
    weights["mouthUpperUp"] += 0.5 * showing_teeth
    weights["mouthLowerDown"] += 0.5 * showing_teeth
    weights["jawOpen"] = 0.4 * weights["jawOpen"] + 0.4 * showing_teeth * rng.random()
    squint = smile * rng.uniform(0.5, 2.2) + max(0.0, rng.normal(-0.3, 0.5))
    return np.array(list(weights.values()), np.float32), squint
