"""Backgrounds: overlapping shapes of all sizes, whose statistics are like a cluttered room's ("dead leaves")."""

import string

import cv2
import numpy as np
from numpy.random import Generator


def draw_backdrop(rng: Generator, width: int, height: int) -> np.ndarray:
    """Linear RGB [height, width, 3]."""
    side = max(width, height)
    count = int(250 * rng.random() ** 2)
    tones = np.exp(rng.normal(-1.6, 0.7) + rng.normal(0, rng.uniform(0.3, 1.3), (count + 1, 1)))
    colours = np.minimum(tones * np.exp(rng.normal(0, rng.uniform(0.05, 0.4), (count + 1, 3))), 2).tolist()
    sizes = np.sort(side * 0.012 / np.sqrt(rng.uniform(0.0004, 1, count)) * rng.uniform(1, 4))[::-1]
    centres = rng.uniform(0, [width, height], (count, 2))
    tilt = rng.normal(0, 0.1)

    image = np.full((height, width, 3), colours[-1], np.float32)
    for size, centre, colour, kind in zip(sizes, centres, colours, rng.integers(6, size=count), strict=False):
        _draw_shape(image, rng, kind, centre, size, tilt, colour)
    for cells, strength in ((3, 0.5), (12, 0.3), (side // 4, 0.25)):
        noise = rng.standard_normal((cells, cells), np.float32) * np.float32(strength * rng.random())
        image *= cv2.resize(np.exp(noise), (width, height), interpolation=cv2.INTER_LINEAR)[..., None]
    return np.asarray(cv2.GaussianBlur(image, (0, 0), 0.4 + side / 100 * rng.random() ** 3))


def _draw_shape(
    image: np.ndarray, rng: Generator, kind: int, centre: np.ndarray, size: float, tilt: float, colour: list[float]
) -> None:
    x, y = centre.astype(int).tolist()
    long = int(size) + 1
    short = int(size * rng.uniform(0.1, 1)) + 1
    if kind == 0:
        cv2.ellipse(image, (x, y), (long, short), rng.uniform(0, 180), 0, 360, colour, -1)
    elif kind == 1:
        cv2.ellipse(image, (x, y), (2 * long, 2 * short), rng.uniform(0, 360), 0, 150, colour, 1 + short // 4)
    elif kind == 2:
        corners = centre + rng.normal(0, size, (rng.integers(3, 7), 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], colour)
    elif kind == 3:
        letters = "".join(rng.choice(list(string.ascii_letters + string.digits), 3))
        ink = np.zeros(image.shape[:2], np.uint8)
        cv2.putText(ink, letters, (x, y), cv2.FONT_HERSHEY_SIMPLEX, min(size, 60) / 18, (255,), 1 + short // 8)
        image[ink > 127] = colour
    else:
        # Furniture, doors and shelves share one upright direction.
        extent = (3.0 * long, float(short)) if kind == 4 else (float(short), 3.0 * long)
        cv2.fillPoly(image, [cv2.boxPoints(((x, y), extent, np.degrees(tilt))).astype(np.int32)], colour)
