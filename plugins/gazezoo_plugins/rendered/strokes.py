"""Strokes: thin round rods in space, for hair, lashes, the frames of glasses, teeth and shoulders."""

import numpy as np
from numba import njit

#: A stroke is a row of its two ends, its width, its linear RGB colour, its opacity and its gloss.
_FIELDS = 12
NO_STROKES = np.zeros((0, _FIELDS), np.float32)
#: A root may lie a little under the skin.
_DEPTH_TOLERANCE_MM = 1.5


def strokes_along(
    curves: np.ndarray, width: float | np.ndarray, colour: np.ndarray, opacity: float = 1, gloss: float = 0
) -> np.ndarray:
    """The strokes of curves [N, K, 3]. `width` broadcasts to [N, K - 1], and `colour` to [N, K - 1, 3]."""
    strokes = np.empty((len(curves), curves.shape[1] - 1, _FIELDS), np.float32)
    strokes[..., 0:3] = curves[:, :-1]
    strokes[..., 3:6] = curves[:, 1:]
    strokes[..., 6] = width
    strokes[..., 7:10] = colour
    strokes[..., 10] = opacity
    strokes[..., 11] = gloss
    return strokes.reshape(-1, _FIELDS)


@njit(cache=True, fastmath=True)
def draw_strokes(
    image: np.ndarray, depth: np.ndarray, strokes: np.ndarray, projection: np.ndarray, light: np.ndarray
) -> None:
    """Draw into `image` [H, W, 3] wherever `depth` [H, W] allows. `projection` [3, 4] gives pixels times depth."""
    height, width = depth.shape
    focal = np.sqrt(np.sum(np.cross(projection[0, :3], projection[2, :3]) ** 2))
    for stroke in strokes:
        x0, y0, z0 = _project(projection, stroke[0], stroke[1], stroke[2])
        x1, y1, z1 = _project(projection, stroke[3], stroke[4], stroke[5])
        if min(z0, z1) < 50:
            continue
        radius = stroke[6] / 2 * focal / z0
        # A stroke that is thinner than a pixel is drawn one pixel wide, and fainter.
        opacity = stroke[10] * min(1.0, 2 * radius)
        reach = max(radius, 0.5) + 0.5
        left = max(0, int(min(x0, x1) - reach))
        right = min(width, int(max(x0, x1) + reach) + 1)
        top = max(0, int(min(y0, y1) - reach))
        bottom = min(height, int(max(y0, y1) + reach) + 1)
        dx = x1 - x0
        dy = y1 - y0
        per_length = 1 / (dx * dx + dy * dy + 1e-6)
        for row in range(top, bottom):
            for column in range(left, right):
                px = column + 0.5 - x0
                py = row + 0.5 - y0
                along = min(1.0, max(0.0, (px * dx + py * dy) * per_length))
                off_x = px - along * dx
                off_y = py - along * dy
                squared = off_x * off_x + off_y * off_y
                z = z0 + along * (z1 - z0)
                if squared >= reach * reach or z > depth[row, column] + _DEPTH_TOLERANCE_MM:
                    continue
                cover = opacity * min(1.0, reach - np.sqrt(squared))
                upward = -off_y / reach
                shine = stroke[11] * max(0.0, 1 - 4 * abs(upward - 0.4))
                for channel in range(3):
                    colour = light[channel] * (stroke[7 + channel] * (1 + 0.35 * upward) + shine)
                    image[row, column, channel] += cover * (colour - image[row, column, channel])
                if cover > 0.9:
                    depth[row, column] = z


@njit(cache=True, fastmath=True, inline="always")
def _project(projection: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
    column = projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]
    row = projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]
    return column / max(depth, 1.0), row / max(depth, 1.0), depth
