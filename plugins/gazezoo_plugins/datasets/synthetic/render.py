"""Casts one ray for each pixel at a head made of ellipsoids, in the head's own frame."""

import numpy as np
from PIL import Image

from gazezoo.geometry import ray_frame
from gazezoo_plugins.datasets.synthetic.scene import Clip, Person

_SKULL, _JAW, _LEFT_EYE, _RIGHT_EYE = range(4)
_IRIS_DEG = 26
_PUPIL_DEG = 11


def _solids(who: Person) -> tuple[np.ndarray, ...]:
    """Each ellipsoid's centre, radii and colour."""
    w = who.width
    eyeball = (who.eye_radius,) * 3
    solids = [
        ((0, -0.05, 0), (0.76 * w, 0.95, 0.86), who.skin),
        ((0, 0.4, -0.2), (0.56 * w, 0.58, 0.58), who.skin),
        *((centre, eyeball, who.skin * 0.92) for centre in who.eyes),
        ((0, 0.22, -0.8), np.array([0.11, 0.18, 0.21]) * who.nose, who.skin * (1, 0.93, 0.9)),
        *(((side * 0.78 * w, 0.08, 0), (0.11, 0.22, 0.14), who.skin * 0.9) for side in (-1, 1)),
        ((0, -0.17, 0.12), (0.81 * w, 0.92, 0.88), who.hair),
        ((0, -0.2, 1.0), (0.25 * who.bun,) * 3, who.hair * 1.5),
        ((0, 1.0, 0.1), (0.34, 0.7, 0.34), who.skin * 0.85),
        ((0, 1.62, 0.1), (0.95, 0.45, 0.55), who.shirt),
    ]
    return tuple(np.array(column, dtype=np.float32) for column in zip(*solids, strict=True))


def render(clip: Clip, frame: int, camera: int, patch: int, size: int) -> Image.Image:
    head = clip.head[frame]
    toward = clip.aim[frame, camera, patch] - clip.cameras[camera]
    steps = ((np.arange(size) + 0.5) * 2 / size - 1) * clip.reach[frame, camera, patch]
    right, down, _ = ray_frame(toward) @ head
    # Rays are [3, pixels], and pass through the aim point's plane at t = 1.
    rays = (toward @ head)[:, None, None] + right[:, None, None] * steps + down[:, None, None] * steps[:, None]
    rays = rays.reshape(3, -1).astype(np.float32)
    origin = (clip.cameras[camera] @ head).astype(np.float32)

    # |(origin + t·ray − centre) / radii| = 1 is a·t² + 2b·t + c = 0.
    centres, radii, colours = _solids(clip.person)
    offsets = origin - centres
    a = radii**-2 @ rays**2
    b = offsets / radii**2 @ rays
    discriminant = b * b - a * (((offsets / radii) ** 2).sum(1, keepdims=True) - 1)
    depths = np.where(discriminant > 0, (-b - np.sqrt(np.abs(discriminant))) / a, np.inf)
    hit = np.flatnonzero(np.isfinite(nearest := depths.min(0)))
    solid = depths[:, hit].argmin(0)

    points = origin + nearest[hit, None] * rays.T[hit]
    normals = (points - centres[solid]) / radii[solid] ** 2
    normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
    albedo = colours[solid]
    _paint_face(albedo, points, solid <= _JAW, clip.person)
    eyes = np.flatnonzero((solid == _LEFT_EYE) | (solid == _RIGHT_EYE))
    albedo[eyes] = _paint_eyes(albedo[eyes], normals[eyes], clip, frame)
    shade = clip.ambient + (1.1 - clip.ambient) * np.maximum(normals @ (clip.light @ head), 0)

    upper, lower = clip.backdrop[camera]
    pixels = np.linspace(upper, lower, size, dtype=np.float32).repeat(size, 0)
    pixels[hit] = albedo * shade[:, None] * clip.tint
    return Image.fromarray((pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8).reshape(size, size, 3))


def _paint_face(albedo: np.ndarray, points: np.ndarray, on_skin: np.ndarray, who: Person) -> None:
    x, y, z = points.T
    front = on_skin & (z < -0.3)
    (eye_x, eye_y, _) = who.eyes[0]
    across = np.abs(x) - eye_x
    albedo[front & (np.abs(across) < 0.2) & (np.abs(y - eye_y + 0.3 - 1.2 * across**2) < 0.035 * who.brow)] = who.hair
    albedo[front & ((x / 0.23) ** 2 + ((y - 0.58 + 0.8 * x**2) / 0.06) ** 2 < 1)] = who.skin * (0.8, 0.42, 0.45)


def _paint_eyes(lids: np.ndarray, normals: np.ndarray, clip: Clip, frame: int) -> np.ndarray:
    """The lids are fixed to the head, apart from following the gaze a little. The iris turns with the eyeball."""
    who = clip.person
    gaze = clip.eyes[frame]
    (x, y, z) = normals.T
    almond = np.where(z < 0, 1 - (x / 0.93) ** 4, -1) * who.lids
    lower = (0.48 + 0.15 * gaze[1]) * almond
    upper = lower - (1.02 - 0.2 * gaze[1]) * almond * clip.openness[frame]
    off_axis = np.degrees(np.arccos(np.clip(normals @ gaze, -1, 1)))[:, None]
    ball = np.where(off_axis < _PUPIL_DEG, 0.02, np.where(off_axis < _IRIS_DEG, who.iris, 1.1))
    lashes = ((almond > 0) & (y > upper - 0.09) & (y <= upper))[:, None]
    return np.where(((almond > 0) & (y > upper) & (y < lower))[:, None], ball, np.where(lashes, who.hair * 0.5, lids))
