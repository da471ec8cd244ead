"""The four features, and the axis of a recording along which each one changes."""

from itertools import accumulate, pairwise
from typing import Literal

Feature = Literal["head", "gaze", "appearance", "common"]
#: Each feature's width, in the order that they are joined.
Widths = dict[Feature, int]

CAMERA, INSTANT, PATCH = range(3)
AXES: dict[Feature, int | None] = {"head": CAMERA, "gaze": INSTANT, "appearance": PATCH, "common": None}
PAPER_WIDTHS: Widths = {"head": 12, "gaze": 12, "appearance": 64, "common": 64}


def spans(widths: Widths) -> dict[Feature, tuple[int, int]]:
    """Where each feature starts and stops in the joined vector."""
    return dict(zip(widths, pairwise([0, *accumulate(widths.values())]), strict=True))
