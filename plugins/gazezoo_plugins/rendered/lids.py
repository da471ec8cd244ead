"""The lids: their outline, and how it follows the eye's pitch and a blink."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gazezoo_plugins.rendered.template import Lid

#: The lids slide over a ball of this radius.
_BALL_RADIUS = 15.0
#: The places along a lid at which its outline is worked out.
ALONG = np.linspace(0, 1, 33)


class LidShape(NamedTuple):
    #: From the pupil to each lid when the eye looks ahead: the margin-reflex distances MRD1 and MRD2.
    above_pupil: float
    below_pupil: float
    #: Where each lid's arch peaks, from the inner corner (0) to the outer (1), and how pointed it is.
    upper_peak: float
    lower_peak: float
    upper_taper: float
    lower_taper: float
    #: The share of the pupil's rise or fall that each lid follows.
    upper_follows_up: float
    upper_follows_down: float
    lower_follows: float
    corners_follow: float

    @classmethod
    def draw(cls, rng: Generator, fold: float) -> "LidShape":
        return cls(
            above_pupil=float(np.clip(rng.normal(3.6 - 0.4 * fold, 0.85), 1.6, 6.2)),
            below_pupil=float(np.clip(rng.normal(5.75, 0.6), 4.2, 7.8)),
            upper_peak=rng.normal(0.45 - 0.03 * fold, 0.045),
            lower_peak=rng.normal(0.56, 0.05),
            upper_taper=rng.uniform(0.5, 0.85),
            lower_taper=rng.uniform(0.65, 1.1),
            upper_follows_up=rng.uniform(0.6, 1.0),
            upper_follows_down=rng.uniform(0.75, 1.1),
            lower_follows=rng.uniform(0.25, 0.55),
            corners_follow=rng.uniform(0.05, 0.3),
        )

    def heights(self, pupil_rise: float, widening: float, squint: float) -> tuple[float, float]:
        """How far the upper lid is above, and the lower lid below, the place where the pupil rests."""
        follows = self.upper_follows_up if pupil_rise > 0 else self.upper_follows_down
        upper = self.above_pupil + follows * pupil_rise + widening - 0.35 * squint
        lower = self.below_pupil - self.lower_follows * pupil_rise - squint
        return upper, lower


def raise_corners(vertices: np.ndarray, lids: tuple[Lid, Lid], rise: float) -> None:
    """The corners go up and down a little with the eye, and the outer one most. Changes `vertices` in place."""
    for lid in lids:
        vertices[lid.skin, 1] -= rise * lid.share * np.clip(0.6 + 0.8 * lid.along, 0.6, 1.4)


def outline(
    vertices: np.ndarray, lids: tuple[Lid, Lid], shape: LidShape, top: float, bottom: float, closure: float
) -> np.ndarray:
    """[2, len(ALONG)] the y of the upper and the lower rim, which reach `top` and `bottom` unless the eye closes."""
    inner, outer = vertices[lids[0].rim[[0, -1]], 1]
    chord = inner + (outer - inner) * ALONG
    middle = (inner + outer) / 2
    lower = chord + (bottom - middle) * _arch(shape.lower_peak, shape.lower_taper)
    upper = np.minimum(chord + (top - middle) * _arch(shape.upper_peak, shape.upper_taper), lower)
    # In a blink, the upper lid does nearly all the travelling.
    meeting = lower + 0.1 * (upper - lower)
    return np.stack([upper + closure * (meeting - upper), lower + closure * (meeting - lower)])


def move_lid(vertices: np.ndarray, lid: Lid, rim_y: np.ndarray, pupil: np.ndarray) -> None:
    """Slide a lid over the eyeball, in place, until its rim is at `rim_y` [len(ALONG)]."""
    rim = vertices[lid.rim]
    rim_along = lid.along[np.searchsorted(lid.skin, lid.rim[1:-1])]
    rim_along = np.r_[0, rim_along, 1]
    wanted_y = np.interp(rim_along, ALONG, rim_y)

    def bulge(y: np.ndarray) -> np.ndarray:
        squared = _BALL_RADIUS**2 - (rim[:, 0] - pupil[0]) ** 2 - (y - pupil[1]) ** 2
        return np.asarray(np.sqrt(np.maximum(squared, 25)))

    vertices[lid.skin, 1] += lid.share * np.interp(lid.along, rim_along, wanted_y - rim[:, 1])
    vertices[lid.skin, 2] -= lid.share * np.interp(lid.along, rim_along, bulge(wanted_y) - bulge(rim[:, 1]))


def _arch(peak: float, taper: float) -> np.ndarray:
    """0 at both corners and 1 at `peak`."""
    skewed = ALONG ** (np.log(0.5) / np.log(peak))
    return np.asarray(np.abs(np.sin(np.pi * skewed)) ** taper)
