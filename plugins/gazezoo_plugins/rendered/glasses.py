"""Glasses: a frame of strokes, and lenses that shrink, tint and veil what is behind them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from gazezoo_plugins.rendered.camera import Camera
from gazezoo_plugins.rendered.strokes import strokes_along
from gazezoo_plugins.rendered.template import EYE_CORNERS, OUTWARD

#: Around a lens, from its outer side and downward first.
_AROUND = np.linspace(0, 2 * np.pi, 33)
_HINGE = 30
_BRIDGE = 18
#: A lens that is seen more nearly edge-on than this is not drawn.
_LEAST_FACING = 0.35


@dataclass(frozen=True)
class Glasses:
    #: [2, K, 3] the outline of each lens.
    lenses: np.ndarray
    frame: np.ndarray
    #: Under 1 for short sight.
    magnification: float
    transmission: float

    @classmethod
    def draw(cls, rng: Generator, landmarks: np.ndarray) -> "Glasses":
        eye_x = landmarks[list(EYE_CORNERS[1]), 0].mean()
        half_width = rng.uniform(22, 27)
        half_height = rng.uniform(12, 17) if rng.random() < 0.55 else rng.uniform(17, 24)
        roundness = 2 / rng.uniform(2, 5)
        across = np.sign(np.cos(_AROUND)) * np.abs(np.cos(_AROUND)) ** roundness
        down = np.sign(np.sin(_AROUND)) * np.abs(np.sin(_AROUND)) ** roundness
        x = max(eye_x + 2, half_width + 7) + half_width * across * (1 - rng.uniform(0, 0.12) * down)
        y = rng.normal(0.25 * half_height - 1.5, 3) + half_height * down - rng.uniform(0, 2) * across
        z = -rng.uniform(19, 27) + rng.uniform(0.001, 0.003) * x**2 + rng.uniform(0, 0.15) * y
        crookedness = rng.normal(0, 0.015)
        lenses = np.stack([np.c_[side * x, y + crookedness * side * x, z] for side in OUTWARD])
        return cls(
            lenses=lenses,
            frame=_frame(rng, lenses, ear_x=np.abs(landmarks[0, 0]) + 5),
            magnification=float(np.clip(rng.normal(0.94, 0.05), 0.82, 1.08)),
            transmission=rng.uniform(0.4, 0.8) if rng.random() < 0.06 else rng.uniform(0.82, 1),
        )

    def apparent(self, pixels: np.ndarray, eye: int, camera: Camera) -> np.ndarray:
        """Where points of one eye, at `pixels` [..., 2] without glasses, are seen through its lens."""
        if not self._faces(camera):
            return pixels
        centre = camera.project(self.lenses[eye].mean(0))
        return np.asarray(centre + self.magnification * (pixels - centre))

    def refract(self, image: np.ndarray, camera: Camera, reflection: np.ndarray) -> None:
        """Change `image` [H, W, 3] in place inside each lens. `reflection` [h, w, 3] is stretched over a lens."""
        if not self._faces(camera):
            return
        size = image.shape[1::-1]
        for lens in self.lenses:
            outline = camera.project(lens) - 0.5
            low, high = outline.min(0), outline.max(0)
            if (high < 0).any() or (low > size).any():
                continue
            inside = np.zeros(image.shape[:2], np.uint8)
            cv2.fillPoly(inside, [outline.round().astype(np.int32)], (1,))
            shift = (1 - self.magnification) * (camera.project(lens.mean(0)) - 0.5)
            shrinking = np.c_[self.magnification * np.eye(2), shift]
            behind = cv2.warpAffine(image, shrinking, size, borderMode=cv2.BORDER_REPLICATE)
            stretching = np.c_[np.diag((high - low) / reflection.shape[1::-1]), low]
            veil = cv2.warpAffine(reflection, stretching, size, borderMode=cv2.BORDER_REPLICATE)
            cv2.copyTo(cv2.scaleAdd(behind, self.transmission, veil), inside, image)

    @staticmethod
    def _faces(camera: Camera) -> bool:
        return bool(-camera.position[2] > _LEAST_FACING * np.linalg.norm(camera.position))


def lens_reflection(rng: Generator) -> np.ndarray:
    """[h, w, 3] in shares of the scene's light: a faint veil, and now and then a lamp, a window or a screen."""
    reflection = np.full((24, 32, 3), 0.04 * rng.random() ** 2, np.float32)
    for _ in range(rng.choice(4, p=[0.45, 0.3, 0.15, 0.1])):
        left, top = rng.integers([30, 20])
        width, height = 1 + (rng.random(2) ** 2 * [16, 10]).astype(int)
        strength = rng.uniform(0.05, 1.0) / (width * height) ** 0.55
        reflection[top : top + height, left : left + width] += strength * rng.uniform(0.5, 1, 3)
    return np.asarray(cv2.GaussianBlur(reflection, (0, 0), rng.uniform(0.3, 1.5)))


def _frame(rng: Generator, lenses: np.ndarray, ear_x: float) -> np.ndarray:
    is_plastic = rng.random() < 0.45
    width = rng.uniform(2.2, 5.5) if is_plastic else rng.uniform(0.8, 1.8)
    is_dark = rng.random() < (0.8 if is_plastic else 0.5)
    colour = (rng.uniform(0.005, 0.04) if is_dark else np.exp(rng.uniform(-2.8, -0.3))) * np.exp(rng.normal(0, 0.2, 3))
    gloss = rng.uniform(0, 0.4) ** 2 * (1 if is_plastic else 4)

    # Where a lens has no rim, its ground edge shows as a faint pale line.
    style = rng.choice(["full", "upper", "none"], p=[0.9, 0.1, 0] if is_plastic else [0.5, 0.3, 0.2])
    rimmed = {"full": lenses, "upper": lenses[:, 16:], "none": lenses[:, :1]}[style]
    hinges = lenses[:, _HINGE]
    sides = np.array(OUTWARD)[:, None]
    elbows = hinges + sides * [7, 0, 0] + [0, 0, 3]
    ears = sides * [ear_x, 0, 0] + [0, -3, 85]
    ends = lenses[:, _BRIDGE]
    bridge = np.stack([ends[0], ends.mean(0) + np.array([0, -2, -3]), ends[1]])
    pads = lenses[:, [16, 14]] + sides[:, None] * [-1.5, 0, 0] + [0, 0, 6]
    return np.concatenate(
        [
            strokes_along(pads, 3, np.full(3, rng.uniform(0.05, 0.7)), 0 if is_plastic else 0.5),
            strokes_along(lenses, rng.uniform(0.6, 1.6), np.full(3, rng.uniform(0.05, 0.6)), 0.4),
            strokes_along(np.stack([hinges, elbows, ears], 1), width * rng.uniform(1, 1.8), colour, 1, gloss),
            strokes_along(bridge[None], width, colour, 1, gloss),
            strokes_along(rimmed, width, colour, 1, gloss),
        ]
    )
