"""The four features, and the axis of a recording along which each one changes."""

from typing import Literal

Feature = Literal["head", "gaze", "appearance", "common"]
#: Each feature's width, in the order that they are joined.
Widths = dict[Feature, int]

CAMERA, INSTANT, PATCH = range(3)
AXES: dict[Feature, int | None] = {"head": CAMERA, "gaze": INSTANT, "appearance": PATCH, "common": None}
PAPER_WIDTHS: Widths = {"head": 12, "gaze": 12, "appearance": 64, "common": 64}
