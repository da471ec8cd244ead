"""What a lens, a sensor and its software do to a picture."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

_LEVELS = 1024
_BRIGHTEST = 2.0


class Sensor(NamedTuple):
    #: From 0, a cheap webcam's view of a face, to 1, a sharp photograph.
    quality: float
    #: [3] exposure and white balance.
    gain: np.ndarray
    #: In pixels: the lens's blur, and [2] the smear of a movement.
    blur: float
    smear: np.ndarray
    noise: float
    #: [_LEVELS] from the square root of the light to 0..255.
    tone_curve: np.ndarray
    sharpening: float
    jpeg_quality: int

    @classmethod
    def draw(cls, rng: Generator, skin: float) -> "Sensor":
        """`skin` is the face's reflectance. An automatic exposure makes up for some of it."""
        quality = rng.random() ** 0.8
        exposure = np.exp(rng.normal(-0.1, 0.4)) * (0.38 / skin) ** rng.uniform(0.3, 0.9)
        light = np.linspace(0, np.sqrt(_BRIGHTEST), _LEVELS) ** 2
        flare = 0.04 * rng.random() ** 3
        encoded = (np.tanh(1.15 * (light + flare)) / np.tanh(1.15 * rng.uniform(1, 2))) ** rng.uniform(0.42, 0.75)
        encoded = np.minimum(encoded, 1)
        contrasted = encoded + rng.uniform(0, 0.6) * (encoded**2 * (3 - 2 * encoded) - encoded)
        return cls(
            quality=quality,
            gain=(exposure * np.exp(rng.normal(0, 0.06, 3))).astype(np.float32),
            blur=0.15 + 0.85 * rng.random() ** 3,
            smear=rng.normal(0, 1.5, 2) * (rng.random() < 0.1),
            noise=rng.uniform(0.3, 1.5 + 7 * (1 - quality) * rng.random()),
            tone_curve=(255 * contrasted).astype(np.float32),
            sharpening=max(0.0, rng.normal(-0.1, 0.45)),
            jpeg_quality=int(rng.uniform(50 + 40 * quality, 98)),
        )

    def develop(self, light: np.ndarray, width: int, height: int, rng: Generator) -> bytes:
        """Linear RGB at a finer resolution to a JPEG file of this size."""
        fineness = light.shape[1] / width
        light = cv2.GaussianBlur(light, (0, 0), self.blur * fineness)
        light = cv2.resize(light, (width, height), interpolation=cv2.INTER_AREA)
        if self.smear.any():
            light = cv2.filter2D(light, -1, _line_kernel(self.smear))
        levels = np.sqrt(np.clip(light * self.gain, 0, _BRIGHTEST) / _BRIGHTEST) * (_LEVELS - 1)
        image = self.tone_curve[levels.astype(np.int32)]
        image += self.noise * rng.standard_normal((height, width, 1), np.float32)
        if self.sharpening:
            image += self.sharpening * (image - cv2.GaussianBlur(image, (0, 0), 1.2))
        bgr = np.clip(image[..., ::-1] + 0.5, 0, 255).astype(np.uint8)
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1].tobytes()


def _line_kernel(reach: np.ndarray) -> np.ndarray:
    """A smear that is symmetric, so that it moves no landmark."""
    kernel = np.zeros((9, 9), np.float32)
    offsets = np.clip(np.linspace(-1, 1, 9)[:, None] * reach, -4, 4).round().astype(int)
    np.add.at(kernel, (4 + offsets[:, 1], 4 + offsets[:, 0]), 1 / len(offsets))
    return kernel
