"""Follows faces from frame to frame, and smooths their gaze."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from gazezoo.geometry import unit
from gazezoo.interfaces.locator import Box

_LEAST_OVERLAP = 0.2
#: A face that is lost for longer than this many frames comes back under a new number.
_MEMORY = 30


def _overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared / (_area(a) + _area(b) - shared) if shared else 0.0


def _area(box: Box) -> float:
    left, top, right, bottom = box
    return max(0, right - left) * max(0, bottom - top)


class Tracker:
    """Gives each box the number of the recent box that it overlaps most. No number is used twice."""

    def __init__(self) -> None:
        self._recent: dict[int, tuple[int, Box]] = {}
        self._numbers = count()

    def update(self, frame: int, boxes: Sequence[Box]) -> list[int]:
        self._recent = {track: last for track, last in self._recent.items() if frame - last[0] <= _MEMORY}
        pairs = [
            (_overlap(box, old), i, track) for i, box in enumerate(boxes) for track, (_, old) in self._recent.items()
        ]
        matched: dict[int, int] = {}
        for overlap, index, track in sorted(pairs, reverse=True):
            if overlap >= _LEAST_OVERLAP and index not in matched and track not in matched.values():
                matched[index] = track
        tracks = [matched[index] if index in matched else next(self._numbers) for index in range(len(boxes))]
        self._recent |= {track: (frame, box) for track, box in zip(tracks, boxes, strict=True)}
        return tracks


class Smoother:
    """An exponential moving average of each track's direction, with a time constant in seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._last: dict[int, tuple[float, np.ndarray]] = {}

    def update(self, track: int, time: float, gaze: np.ndarray) -> np.ndarray:
        self._last = {key: last for key, last in self._last.items() if 0 <= time - last[0] < 10 * self.seconds}
        if track in self._last:
            then, old = self._last[track]
            kept = math.exp((then - time) / self.seconds)
            gaze = unit(kept * old + (1 - kept) * gaze)
        self._last[track] = time, gaze
        return gaze
