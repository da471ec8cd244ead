"""Who is in a clip, how they move, and where the cameras stand. Lengths are in head radii.

The world has OpenCV's axes, with the head at its origin. In the head's own frame the face looks along -z.
"""

import colorsys
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gazezoo.geometry import ray_frame, unit

FRAMES = 8
PATCHES = ("head", "face", "left", "right")
FORWARD = np.array([0.0, 0.0, -1.0])
#: Each camera's bearing and height, in degrees, as the head sees them.
_RIG = np.array([(-33, -6), (-11, 14), (11, -14), (33, 6)])
CAMERAS = len(_RIG)
_EYE_YAW_DEG = 34
_EYE_PITCH_DEG = 22
#: Face and eye patches exist while the face is turned less than this from the camera.
_VISIBLE_DEG = 58
_FRONTAL_CLIPS = 0.35
_BLINKS = 0.03
_LOST_VIEWS = 0.02


def rotation(yaw_deg: np.ndarray, pitch_deg: np.ndarray, roll_deg: float = 0.0) -> np.ndarray:
    """Matrices [N, 3, 3] that turn FORWARD to the direction with this yaw and pitch."""

    def about(axis: int, degrees: np.ndarray | float) -> np.ndarray:
        angle = np.radians(degrees)
        matrix = np.tile(np.eye(3), (len(yaw_deg), 1, 1))
        i = (axis + 1) % 3
        j = (axis + 2) % 3
        matrix[:, i, i] = matrix[:, j, j] = np.cos(angle)
        matrix[:, i, j] = -np.sin(angle)
        matrix[:, j, i] = np.sin(angle)
        return matrix

    return np.asarray(about(1, yaw_deg) @ about(0, -pitch_deg) @ about(2, roll_deg))


@dataclass(frozen=True)
class Person:
    skin: np.ndarray
    hair: np.ndarray
    iris: np.ndarray
    shirt: np.ndarray
    #: Factors near 1.
    width: float
    nose: float
    bun: float
    brow: float
    lids: float
    eye_radius: float
    #: [2, 3] the centres of the person's left and right eyeballs.
    eyes: np.ndarray


@lru_cache(256)
def person(seed: int, subject: int) -> Person:
    u = np.random.default_rng([seed, subject]).uniform

    def colour(hue: tuple[float, float], saturation: tuple[float, float], value: tuple[float, float]) -> np.ndarray:
        return np.array(colorsys.hsv_to_rgb(u(*hue), u(*saturation), u(*value)))

    width = u(0.94, 1.06)
    x = width * u(0.31, 0.34)
    y = u(-0.13, -0.07)
    return Person(
        skin=colour((0.04, 0.09), (0.25, 0.55), (0.5, 0.95)),
        hair=colour((0.02, 0.12), (0.3, 0.8), (0.12, 0.5)),
        iris=colour((0.05, 0.62), (0.5, 0.9), (0.2, 0.5)),
        shirt=colour((0, 1), (0.2, 0.8), (0.3, 0.9)),
        width=width,
        nose=u(0.85, 1.15),
        bun=u(0.8, 1.2),
        brow=u(0.7, 1.3),
        lids=u(0.9, 1.1),
        eye_radius=u(0.235, 0.26),
        eyes=np.array([(x, y, -0.65), (-x, y, -0.65)]),
    )


@dataclass(frozen=True)
class Clip:
    """F frames, C cameras and P patches."""

    person: Person
    #: [F, 3, 3] from the head's frame to the world.
    head: np.ndarray
    #: [F, 3] where both eyeballs point, in the head's frame.
    eyes: np.ndarray
    #: [F] 1 for open lids.
    openness: np.ndarray
    #: [C, 3]
    cameras: np.ndarray
    #: [F, C, P, 3] the point at each picture's centre.
    aim: np.ndarray
    #: [F, C, P] half of each picture's side, at that point.
    reach: np.ndarray
    #: [F, C, P, 3, 3] from the world to the frame of the ray from the camera to the eyes.
    ray: np.ndarray
    #: [F, C, P]
    valid: np.ndarray
    light: np.ndarray
    ambient: float
    tint: np.ndarray
    #: [C, 2, 3] the backdrop's upper and lower colours.
    backdrop: np.ndarray

    def seen(self, in_head: np.ndarray) -> np.ndarray:
        """Directions [F, 3] in the head's frame, as each picture's label gives them: [F, C, P, 3]."""
        return np.asarray(np.einsum("fcpij,fjk,fk->fcpi", self.ray, self.head, in_head))


@lru_cache(64)
def clip(seed: int, subject: int, number: int) -> Clip:
    who = person(seed, subject)
    rng = np.random.default_rng([seed, subject, number, 1])
    u = rng.uniform
    time = np.linspace(0, 1, FRAMES)

    # The head drifts a little, while the eyes sweep through three fixations.
    yaw = u(-25, 25) if u() < _FRONTAL_CLIPS else u(-180, 180)
    head = rotation(yaw + u(-4, 4) * time, u(-14, 14) + u(-3, 3) * time, u(-8, 8))
    sweep = (np.interp(time, (0, 0.5, 1), u(-limit, limit, 3)) for limit in (_EYE_YAW_DEG, _EYE_PITCH_DEG))
    eyes = rotation(next(sweep), next(sweep)) @ FORWARD

    bearings = _RIG + u(-4, 4, _RIG.shape)
    distance = u(6, 14, (CAMERAS, 1))
    cameras = distance * (rotation(*bearings.T) @ FORWARD)
    between = who.eyes.mean(0)
    origins = np.einsum("fij,pj->fpi", head, np.array([between, between, *who.eyes]))[:, None]
    centres = np.einsum("fij,pj->fpi", head, np.array([(0, 0.03, -0.1), (0, 0.1, -0.6), *who.eyes]))[:, None]
    reach = np.tile([1.0, 0.85, 0.36, 0.36], (FRAMES, CAMERAS, 1))
    # A detector's box is looser around a distant head, and never quite steady.
    reach[..., 0] = 1.0 + 0.045 * (distance.T - 6) + u(0, 0.06, (FRAMES, CAMERAS))
    aim = centres + reach[..., None] * u(-0.035, 0.035, (*reach.shape, 3))

    facing = np.einsum("fi,ci->fc", head @ FORWARD, unit(cameras)) > np.cos(np.radians(_VISIBLE_DEG))
    valid = (facing[..., None] | (np.array(PATCHES) == "head")) & (u(size=reach.shape) > _LOST_VIEWS)
    return Clip(
        person=who,
        head=head,
        eyes=eyes,
        openness=np.where(u(size=FRAMES) < _BLINKS, 0.0, 1.0),
        cameras=cameras,
        aim=aim,
        reach=reach,
        ray=ray_frame(origins - cameras[:, None]),
        valid=valid,
        light=(rotation(u(-70, 70, 1), u(5, 55, 1)) @ FORWARD)[0],
        ambient=u(0.45, 0.7),
        tint=u(0.8, 1.1) * u(0.93, 1.07, 3),
        backdrop=u(0.3, 0.8, (CAMERAS, 2, 1)) + u(-0.12, 0.12, (CAMERAS, 2, 3)),
    )
