"""Lashes, brows and the hair of the head, as strokes."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gazezoo_plugins.rendered.strokes import NO_STROKES, strokes_along

_LASH_JOINTS = np.linspace(0, 1, 4)
_HAIR_JOINTS = np.linspace(0, 1, 11)


def _on_curve(curve: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The points at shares `along` of a curve [K, 3]."""
    steps = np.linalg.norm(np.diff(curve, axis=0), axis=1)
    places = np.r_[0, steps.cumsum()] / steps.sum()
    return np.stack([np.interp(along, places, coordinate) for coordinate in curve.T], axis=1)


class _LashRow(NamedTuple):
    #: [N] where each lash grows, from the inner corner to the outer.
    along: np.ndarray
    #: [N, joints, 3] from its root, with x outward.
    curves: np.ndarray

    @classmethod
    def draw(cls, rng: Generator, count: int, length: float, start_deg: float, curl_deg: float) -> "_LashRow":
        """Angles are upward from straight ahead."""
        along = rng.uniform(0.1, 1, count)
        lengths = length * rng.uniform(0.55, 1, count) * (0.35 + 0.65 * np.sin(2.3 * along))
        rise = np.radians(start_deg + rng.normal(0, 9, (count, 1)) + curl_deg * _LASH_JOINTS)
        fan = np.broadcast_to((1.1 * (along - 0.35) + rng.normal(0, 0.2, count))[:, None], rise.shape)
        steps = np.stack([fan, -np.sin(rise), -np.cos(rise)], axis=2) * lengths[:, None, None] / 3
        steps[:, 0] = 0
        return cls(along, steps.cumsum(1))


class Lashes(NamedTuple):
    upper: _LashRow
    lower: _LashRow
    width: float
    lower_opacity: float

    @classmethod
    def draw(cls, rng: Generator, fold: float) -> "Lashes":
        has_mascara = rng.random() < 0.15
        length = rng.uniform(7, 11) if has_mascara else rng.uniform(4, 8.5)
        curl = rng.uniform(60, 110) if has_mascara else rng.uniform(10, 85 - 35 * fold)
        return cls(
            upper=_LashRow.draw(rng, int(rng.integers(50, 120)), length, rng.normal(-22 - 12 * fold, 10), curl),
            lower=_LashRow.draw(rng, int(rng.integers(12, 45)), 0.55 * length, rng.normal(-22, 8), -35),
            width=rng.uniform(0.16, 0.28) if has_mascara else rng.uniform(0.08, 0.18),
            lower_opacity=rng.uniform(0.3, 0.9),
        )

    def on(
        self, upper_rim: np.ndarray, lower_rim: np.ndarray, outward: int, droop: float, hair: np.ndarray
    ) -> np.ndarray:
        """The strokes for one eye. `droop` is how far the upper lid has turned down, in radians."""
        cos, sin = np.cos(droop), np.sin(droop)
        turned = np.array([[outward, 0, 0], [0, cos, sin], [0, -sin, cos]])
        upper_roots = _on_curve(upper_rim, self.upper.along) + np.array([0, -0.4, -1.2])
        lower_roots = _on_curve(lower_rim, self.lower.along) + np.array([0, 0.9, -1.4])
        upper = upper_roots[:, None] + self.upper.curves @ turned
        lower = lower_roots[:, None] + self.lower.curves * [outward, 1, 1]
        widths = self.width * np.array([1.2, 0.9, 0.5])
        colour = np.minimum(0.3 * hair, 0.012 + 0.08 * hair)
        return np.concatenate(
            [strokes_along(lower, 0.7 * widths, colour, self.lower_opacity), strokes_along(upper, widths, colour)]
        )


class Brows(NamedTuple):
    along: np.ndarray
    #: [N, 2, 3] from the line of the brow's landmarks, with x outward.
    curves: np.ndarray
    width: float
    opacity: float

    @classmethod
    def draw(cls, rng: Generator) -> "Brows":
        count = rng.integers(120, 340)
        along = rng.uniform(0, rng.uniform(0.85, 1), count)
        spread = rng.normal(0, rng.uniform(1.3, 3.6), count) * (1 - 0.6 * along**2)
        drop = rng.normal(5.5, 2) + rng.normal(0, 2) * (along - 0.5) + rng.uniform(0, 4) * np.sin(np.pi * along) - 1.5
        roots = np.c_[rng.normal(-2, 1.5, count), drop + spread, np.full(count, -1.5)]
        growth = np.c_[1.5 + 4 * np.minimum(4 * along, 1), 5.5 * along - 3.5 - 0.4 * spread, 3.5 * along - 0.8]
        tips = roots + growth + rng.normal(0, 0.7, (count, 3))
        return cls(along, np.stack([roots, tips], 1), rng.uniform(0.4, 1.6), rng.uniform(0.1, 0.55))

    def on(self, landmarks: np.ndarray, outward: int, hair: np.ndarray) -> np.ndarray:
        """The strokes for one brow, whose five landmarks run outward."""
        curves = _on_curve(landmarks, self.along)[:, None] + self.curves * [outward, 1, 1]
        return strokes_along(curves, self.width, np.minimum(0.7 * hair, 0.2), self.opacity)


def scalp_hair(rng: Generator, vertices: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Locks that run from the crown down an ellipsoid around the skull, and then hang. None for a shaved head."""
    if rng.random() < 0.12:
        return NO_STROKES
    count = 220
    skull = vertices[::8][vertices[::8, 1] < -25]
    low, high = skull.min(0), skull.max(0)
    centre = np.array([0, -15, (low[2] + high[2]) / 2])
    radii = np.array([high[0] + 5, -15 - low[1], (high[2] - low[2]) / 2 + 6]) + rng.uniform(1, 13)

    # Azimuth 0 is the forehead. A lock's reach is an angle down from the crown, and past 90° it hangs straight.
    azimuth = rng.uniform(-np.pi, np.pi, count)
    fringe = rng.uniform(1.15, 1.56) if rng.random() < 0.3 else rng.uniform(0.75, 1.1)
    sides = rng.uniform(2.1, 4.2) if rng.random() < 0.45 else rng.uniform(1.3, 1.75)
    opening = rng.uniform(0.65, 1.1)
    from_parting = np.abs(azimuth - rng.normal(0, 0.1))
    reach = np.interp(from_parting, [0, opening - 0.15, opening, 2.2], [fringe, fringe + 0.08, sides, max(sides, 2.2)])
    is_stray = rng.random(count) < 0.25
    reach *= rng.uniform(0.85, 1.03, count) + is_stray * rng.uniform(0, 0.25, count) * rng.random()
    polar = reach[:, None] * (0.1 + 0.9 * _HAIR_JOINTS)
    around = azimuth[:, None] + (rng.normal(0, 0.12) + rng.normal(0, 0.06, (count, 1))) * _HAIR_JOINTS
    on_skull = np.minimum(polar, np.pi / 2)
    girth = np.sin(on_skull) ** 0.8
    sphere = np.stack([girth * np.sin(around), polar - on_skull - np.cos(on_skull), -girth * np.cos(around)], axis=2)
    curls = rng.normal(0, 0.5 + 6 * rng.random() ** 3, sphere.shape)
    curves = centre + radii * sphere * rng.uniform(0.97, 1.04, (count, 1, 1)) + curls

    thickness = np.where(is_stray, rng.uniform(0.15, 0.8, count), rng.uniform(2, 9, count))
    widths = thickness[:, None] * (1.05 - _HAIR_JOINTS[:-1] ** 3)
    sheen = 1 + rng.uniform(0, 1) * np.cos(4 * polar[:, 1:] + rng.uniform(0, 6))
    tones = np.exp(rng.normal(0, 0.4, (count, 1))) * (0.3 + 0.7 * sheen)
    return strokes_along(curves, widths, tones[..., None] * colour, 0.95)
