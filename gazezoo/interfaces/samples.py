"""The sample table that every dataset yields, and the lookups that samplers need."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazezoo.errors import UnsupportedError, unknown
from gazezoo.geometry import vectors_from_degrees

GAZE = ["gaze_x", "gaze_y", "gaze_z"]
_TEXT = ["subject", "split", "clip", "camera", "patch", "file"]
HEAD_POSE = ["head_yaw_deg", "head_pitch_deg"]
_DEFAULTS = {
    **dict.fromkeys(_TEXT, ""),
    **dict.fromkeys([*GAZE, *HEAD_POSE], np.nan),
    "frame": -1,
    "line": 0,
    "valid": True,
}
#: The columns that every table has.
STANDARD_COLUMNS = ("image", *_DEFAULTS)


class _Runs(NamedTuple):
    """The unbroken runs of frames in a table."""

    #: The valid rows, in playing order.
    order: np.ndarray
    #: Each row's place in that order.
    place: np.ndarray
    #: For each place, the first and the last place of its run.
    first: np.ndarray
    last: np.ndarray


class Samples:
    """The sample table, with one row for each image. Absent text is "", an absent label NaN and an absent frame -1.

    Args:
        rows: Only `image` is required. Further columns are kept.
        patches: The patches that supervised methods use. Left open, all rows.
        video: Whether a clip's frames follow each other in time.

    Columns:
        image: What `Dataset.read` takes.
        subject, split: `split` is `train`, `val`, `test` or `unused`.
        clip, frame, camera, patch: Where the image lies in a recording. Clips are named within a subject.
        gaze_x, gaze_y, gaze_z: A unit vector. Unlabelled rows still serve as other rows' views.
        head_yaw_deg, head_pitch_deg: The direction that the face points in.
        valid: False for a view that is known to be missing.
        file, line: Where the row was read, for messages.

    Example:
        >>> rows = pd.DataFrame({"image": ["a.png", "b.png"], "frame": 0, "patch": ["right", "left"]})
        >>> gazezoo.Samples(rows).beside(np.array([0]), "left")
        array([1])
    """

    def __init__(self, rows: pd.DataFrame, patches: tuple[str, ...] | None = None, video: bool = True) -> None:
        rows = rows.assign(**{name: value for name, value in _DEFAULTS.items() if name not in rows})
        self.rows = rows.astype(dict.fromkeys(_TEXT, "category")).reset_index(drop=True)
        self.patches = patches
        self.video = video
        self._patch_rows: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def assign(self, **columns: np.ndarray | pd.Series) -> "Samples":
        return Samples(self.rows.assign(**columns), self.patches, self.video)

    def where(self, row: int) -> str:
        """Name a row for a message."""
        file, line, image = self.rows.loc[row, ["file", "line", "image"]]
        if line:
            return f"{file}, line {line}"
        return f"{file}, {image}" if file else str(image)

    def column(self, name: str) -> pd.Series:
        """One column, or an `UnsupportedError` that names it."""
        try:
            return self.rows[name]
        except KeyError:
            raise UnsupportedError(unknown("column", name, self.rows.columns)) from None

    def having(self, column: str, *values: object) -> np.ndarray:
        """Mark the rows whose `column` is one of `values`. In a column of numbers, "1" is 1."""
        cells = self.column(column)
        if pd.api.types.is_numeric_dtype(cells):
            return cells.isin(pd.to_numeric(pd.Series(values), errors="coerce").dropna()).to_numpy()
        return cells.isin(values).to_numpy()

    def groups(self, *columns: str) -> np.ndarray:
        """Number the distinct combinations of these columns."""
        return self.rows.groupby(list(columns), observed=True).ngroup().to_numpy()

    def require(self, purpose: str, *columns: str) -> None:
        """Raise an `UnsupportedError`, which starts with `purpose`, unless every row fills these columns."""
        for column in columns:
            cells = self.column(column)
            absent = np.flatnonzero(cells.isna() | (cells == _DEFAULTS.get(column, "")))
            if absent.size:
                raise UnsupportedError(f"{purpose} need a {column!r} in every row; {self.where(absent[0])} has none.")

    @cached_property
    def images(self) -> np.ndarray:
        return self.rows["image"].to_numpy(dtype=object)

    @cached_property
    def patch(self) -> np.ndarray:
        return self.rows["patch"].to_numpy(dtype=object)

    @cached_property
    def keys(self) -> np.ndarray:
        """A number for each image that does not depend on its place in the table."""
        return np.asarray(pd.util.hash_array(self.images, categorize=False))

    @cached_property
    def valid(self) -> np.ndarray:
        return self.rows["valid"].to_numpy(dtype=bool)

    @cached_property
    def main(self) -> np.ndarray:
        """Marks the valid rows of the patches that supervised methods use."""
        if not self.patches:
            return self.valid
        return np.asarray(self.valid & self.having("patch", *self.patches))

    @cached_property
    def gaze(self) -> np.ndarray:
        return self.rows[GAZE].to_numpy(dtype=np.float32)

    @cached_property
    def head_direction(self) -> np.ndarray:
        vectors = vectors_from_degrees(yaw_deg=self.rows["head_yaw_deg"], pitch_deg=self.rows["head_pitch_deg"])
        return vectors.astype(np.float32)

    def beside(self, anchors: np.ndarray, patch: str) -> np.ndarray:
        """For each anchor, the valid row of `patch` from the same instant and camera, or -1."""
        if patch not in self._patch_rows:
            self._patch_rows[patch] = self._rows_by_picture(patch)
        return np.asarray(self._patch_rows[patch][self._picture[anchors]])

    @cached_property
    def _picture(self) -> np.ndarray:
        """Numbers the pictures that the rows' patches were cut from."""
        return self.groups("split", "subject", "clip", "frame", "camera")

    def _rows_by_picture(self, patch: str) -> np.ndarray:
        self.require("Views of several patches", "frame")
        rows = np.flatnonzero(self.valid & self.having("patch", patch))
        repeated = pd.Series(self._picture[rows]).duplicated().to_numpy()
        if repeated.any():
            raise UnsupportedError(
                f"{self.where(rows[repeated][0])} is a second {patch} patch of one frame. Tell them apart by 'clip'."
            )
        found = np.full(self._picture.max() + 1, -1)
        found[self._picture[rows]] = rows
        return found

    def window(self, anchors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The rows [B, V] that lie `offsets` frames from each anchor. An end or a gap repeats its edge frame."""
        runs = self._runs
        here = runs.place[anchors, None]
        places = np.clip(here + offsets, runs.first[here], runs.last[here])
        return np.asarray(runs.order[places])

    @cached_property
    def _runs(self) -> _Runs:
        track = self.groups("split", "subject", "clip", "camera", "patch")
        frame = self.rows["frame"].to_numpy()
        order = np.lexsort((frame, track))
        order = order[self.valid[order]]
        place = np.zeros(len(self), dtype=np.int64)
        place[order] = np.arange(len(order))

        step = np.diff(frame[order])
        same_track = np.diff(track[order]) == 0
        # Frames may be numbered in fives or in milliseconds, so a gap is measured against the usual step.
        usual_step = np.quantile(step[same_track], 0.5, method="lower") if same_track.any() else 1
        starts_a_run = np.r_[True, ~same_track | (step > 1.5 * usual_step)]
        run = starts_a_run.cumsum() - 1
        firsts = np.flatnonzero(starts_a_run)
        lasts = np.r_[firsts[1:], len(order)] - 1
        return _Runs(order, place, firsts[run], lasts[run])
