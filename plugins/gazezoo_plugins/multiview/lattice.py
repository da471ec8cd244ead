"""A sample table as a lattice of camera × instant × patch within each clip."""

import numpy as np

from gazezoo import Chance, Samples

_COLUMNS = ("camera", "frame", "patch")


class Lattice:
    """Holds the valid rows of the patches `among`. A table that names no patch has a single one."""

    def __init__(self, samples: Samples, among: tuple[str, ...]) -> None:
        self.holds = samples.valid & samples.having("patch", *among, "")
        rows = np.flatnonzero(self.holds)
        self.clip = samples.groups("split", "subject", "clip")
        clips = self.clip.max() + 1
        #: [N, 3] each row's rank along each axis of its clip, and [clips, 3] the lengths of those axes.
        self.place = np.zeros((len(samples), 3), np.int64)
        self.lengths = np.zeros((clips, 3), np.int64)
        for axis, column in enumerate(_COLUMNS):
            values = samples.groups(column)[rows]
            span = values.max(initial=0) + 1
            distinct, rank = np.unique(self.clip[rows] * span + values, return_inverse=True)
            lengths = np.bincount(distinct // span, minlength=clips)
            first_rank_of_clip = lengths.cumsum() - lengths
            self.place[rows, axis] = rank - first_rank_of_clip[self.clip[rows]]
            self.lengths[:, axis] = lengths
        sizes = self.lengths.prod(1)
        self._starts = sizes.cumsum() - sizes
        cells = self._cell(self.clip[rows], self.place[rows])
        self._cells = np.sort(cells)
        self._rows = rows[cells.argsort()]

    def _cell(self, clip: np.ndarray, place: np.ndarray) -> np.ndarray:
        lengths = self.lengths[clip]
        return np.asarray(
            self._starts[clip] + (place[..., 0] * lengths[..., 1] + place[..., 1]) * lengths[..., 2] + place[..., 2]
        )

    def draw(self, anchors: np.ndarray, grid: np.ndarray, chance: Chance) -> np.ndarray:
        """Rows [B, V] for the views at `grid` [V, 3], or -1. Coordinate 0 is the anchor's, and the others are drawn."""
        clip = self.clip[anchors]
        place = np.stack(
            [
                _distinct(self.place[anchors, axis], self.lengths[clip, axis], column.max() + 1, chance)[:, column]
                for axis, column in enumerate(grid.T)
            ],
            -1,
        )
        cells = self._cell(clip[:, None], place)
        found = np.searchsorted(self._cells, cells).clip(max=len(self._cells) - 1)
        return np.where((self._cells[found] == cells) & (place >= 0).all(-1), self._rows[found], -1)


def _distinct(first: np.ndarray, length: np.ndarray, count: int, chance: Chance) -> np.ndarray:
    """[B, count]: `first`, then others below `length` without replacement, then -1 when there are no more."""
    chosen = first[:, None]
    for taken in range(1, count):
        pick = (chance.uniform() * (length - taken)).astype(np.int64)
        for earlier in np.sort(chosen, 1).T:
            pick += pick >= earlier
        chosen = np.c_[chosen, np.where(length > taken, pick, -1)]
    return chosen
