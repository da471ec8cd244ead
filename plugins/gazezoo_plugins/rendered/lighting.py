"""Lamps, and the light that reaches each vertex past the nose and the brows."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator

from gazezoo_plugins.rendered.raster import rasterize

#: Shadows come from the face's relief: its depth as seen from far in front, on a grid of this many cells.
_CELLS = 100
_CELL_MM = 2.0
_FAR_MM = 1e5
_FROM_THE_FRONT = np.array(
    [
        [_FAR_MM / _CELL_MM, 0, _CELLS / 2, _FAR_MM * _CELLS / 2],
        [0, _FAR_MM / _CELL_MM, _CELLS / 2, _FAR_MM * _CELLS / 2],
        [0, 0, 1, _FAR_MM],
    ]
)
_SHADOW_STEPS_MM = (4.0, 9.0, 17.0, 30.0)
#: The room's own light is taken as wide lamps in these directions from the face: above, below, and on each side.
_ROOM = np.array([[0, -0.8, -0.6], [0, 0.7, -0.71], [-0.8, -0.1, -0.59], [0.8, -0.1, -0.59]])
_ROOM_SHARES = np.array([0.45, 0.13, 0.21, 0.21])


class Lamps(NamedTuple):
    #: [L, 3] toward each lamp, and its linear RGB strength.
    directions: np.ndarray
    colours: np.ndarray
    #: [L] its angular radius, which softens its shadows and widens its glint, and that glint's brightness.
    sizes: np.ndarray
    glints: np.ndarray
    #: [3] the light from all around.
    ambient: np.ndarray
    #: How far light creeps around the skin's curve, as it scatters under the surface.
    wrap: float

    @classmethod
    def draw(cls, rng: Generator) -> "Lamps":
        """A main lamp, a second one, and a screen or flash near the camera, which is along -z."""
        azimuth = rng.normal(0, [0.65, 1.0, 0.2])
        elevation = rng.normal([0.45, 0.15, -0.05], [0.4, 0.45, 0.2])
        level = np.cos(elevation)
        directions = -np.c_[level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)]
        strengths = np.r_[rng.uniform(0.2, 1), rng.random(2) ** 2 * [0.7, 0.6], rng.uniform(0.08, 0.9)]
        colours = strengths[:, None] * np.exp(rng.normal(0, 0.1, (4, 1)) * [1, 0, -1.3])
        # Scaled so that a face toward the camera gets about 1, as a camera's exposure would have it.
        colours /= strengths[3] + strengths[:3] @ np.maximum(-directions[:, 2], 0.35)
        sizes = np.exp(rng.uniform(-2.8, -1.2, 3))
        glints = np.minimum(2, 0.004 * colours[:3, 1] / sizes**2) * rng.uniform(0, 1.5, 3)
        return cls(directions, colours[:3], sizes, glints, colours[3], rng.uniform(0.05, 0.5))

    def turned(self, rotation: np.ndarray) -> "Lamps":
        """In the frame of a head that has this rotation."""
        return self._replace(directions=self.directions @ rotation)


def light_vertices(vertices: np.ndarray, normals: np.ndarray, triangles: np.ndarray, lamps: Lamps) -> np.ndarray:
    """[V, 3 + L] the diffuse RGB light at each vertex, and how much of each lamp it sees."""
    _, _, depth = rasterize(vertices, triangles, _FROM_THE_FRONT, _CELLS, _CELLS)
    directions = np.concatenate([lamps.directions, _ROOM]).astype(np.float32)
    colours = np.concatenate([lamps.colours, 1.3 * _ROOM_SHARES[:, None] * lamps.ambient]).astype(np.float32)
    softness = np.r_[0.25 + 2 * lamps.sizes, np.full(len(_ROOM), 1.6)].astype(np.float32)
    wraps = np.r_[np.full(len(lamps.sizes), lamps.wrap), np.full(len(_ROOM), 1.0)].astype(np.float32)
    return _gather(vertices, normals, depth - _FAR_MM, directions, colours, softness, wraps, len(lamps.sizes))


@njit(cache=True, fastmath=True)
def _gather(
    vertices: np.ndarray,
    normals: np.ndarray,
    relief: np.ndarray,
    directions: np.ndarray,
    colours: np.ndarray,
    softness: np.ndarray,
    wraps: np.ndarray,
    lamps: int,
) -> np.ndarray:
    light = np.zeros((len(vertices), 3 + lamps), np.float32)
    for vertex in range(len(vertices)):
        if normals[vertex, 2] == 0:  # No triangle uses it.
            continue
        x, y, z = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
        # The relief says nothing of what lies behind the face.
        is_on_relief = z < 35 and abs(x) < 68 and abs(y) < 68
        for lamp in range(len(directions)):
            dx, dy, dz = directions[lamp, 0], directions[lamp, 1], directions[lamp, 2]
            facing = normals[vertex, 0] * dx + normals[vertex, 1] * dy + normals[vertex, 2] * dz
            diffuse = max(0.0, (facing + wraps[lamp]) / (1 + wraps[lamp]))
            visible = 1.0
            if is_on_relief and diffuse > 0:
                blocked = -1.0
                for step in _SHADOW_STEPS_MM:
                    surface = _relief_at(relief, x + dx * step, y + dy * step)
                    blocked = max(blocked, (z + dz * step - surface) / step)
                visible = min(1.0, max(0.0, 0.5 - blocked / softness[lamp]))
            if lamp < lamps:
                light[vertex, 3 + lamp] = visible
            # Some light bounces into every shadow.
            for channel in range(3):
                light[vertex, channel] += colours[lamp, channel] * (0.04 + diffuse * (0.1 + 0.9 * visible))
    return light


@njit(cache=True, fastmath=True, inline="always")
def _relief_at(relief: np.ndarray, x: float, y: float) -> float:
    across = x / _CELL_MM + _CELLS / 2 - 0.5
    down = y / _CELL_MM + _CELLS / 2 - 0.5
    column = int(across)
    row = int(down)
    upper = relief[row, column] + (across - column) * (relief[row, column + 1] - relief[row, column])
    lower = relief[row + 1, column] + (across - column) * (relief[row + 1, column + 1] - relief[row + 1, column])
    return upper + (down - row) * (lower - upper)
