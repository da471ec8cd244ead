"""The sample table that every dataset yields, and the lookups that samplers need."""

from functools import cached_property

import numpy as np
import pandas as pd

from gazezoo.errors import UnsupportedError
from gazezoo.geometry import vectors_from_degrees

GAZE = ["gaze_x", "gaze_y", "gaze_z"]
_TEXT = ["subject", "split", "clip", "camera", "patch", "file"]
_DEFAULTS = {
    **dict.fromkeys(_TEXT, ""),
    **dict.fromkeys([*GAZE, "head_yaw_deg", "head_pitch_deg"], np.nan),
    "frame": -1,
    "line": 0,
    "valid": True,
}


class Samples:
    """One row for each image. Absent text is "", absent labels are NaN and an absent frame is -1.

    Columns:
        image: what `Dataset.read` takes.
        subject, split: `split` is `train`, `val`, `test` or `unused`.
        clip, frame, camera, patch: where the image lies in a recording. Clips are named within a subject.
        gaze_x, gaze_y, gaze_z: a unit vector. Unlabelled rows still serve as other rows' views.
        head_yaw_deg, head_pitch_deg: the direction that the face points in.
        valid: False for a view that is known to be missing.
        file, line: where the row was read, for messages.
    """

    def __init__(self, rows: pd.DataFrame, patches: tuple[str, ...] | None = None, video: bool = True) -> None:
        rows = rows.assign(**{name: value for name, value in _DEFAULTS.items() if name not in rows})
        self.rows = rows.astype(dict.fromkeys(_TEXT, "category")).reset_index(drop=True)
        self.patches, self.video = patches, video

    def __len__(self) -> int:
        return len(self.rows)

    def assign(self, **columns: np.ndarray | pd.Series) -> "Samples":
        return Samples(self.rows.assign(**columns), self.patches, self.video)

    def where(self, row: int) -> str:
        """Name a row for a message."""
        file, line, image = self.rows.loc[row, ["file", "line", "image"]]
        return f"{file}, line {line}" if line else f"{file}, {image}" if file else str(image)

    def having(self, column: str, *values: str) -> np.ndarray:
        return self.rows[column].isin(values).to_numpy()

    def groups(self, *columns: str) -> np.ndarray:
        """Number the distinct combinations of these columns."""
        return self.rows.groupby(list(columns), observed=True).ngroup().to_numpy()

    def require(self, purpose: str, *columns: str) -> None:
        for column in columns:
            if (absent := np.flatnonzero(self.rows[column] == _DEFAULTS[column])).size:
                raise UnsupportedError(f"{purpose} need a {column!r} in every row; {self.where(absent[0])} has none.")

    @cached_property
    def images(self) -> np.ndarray:
        return self.rows["image"].to_numpy(dtype=object)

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
        return self.valid & self.having("patch", *self.patches) if self.patches else self.valid

    @cached_property
    def gaze(self) -> np.ndarray:
        return self.rows[GAZE].to_numpy(dtype=np.float32)

    @cached_property
    def head_direction(self) -> np.ndarray:
        vectors = vectors_from_degrees(yaw_deg=self.rows["head_yaw_deg"], pitch_deg=self.rows["head_pitch_deg"])
        return vectors.astype(np.float32)

    def window(self, anchors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The rows [B, V] that lie `offsets` frames from each anchor. An end or a gap repeats its edge frame."""
        order, place, first, last = self._runs
        here = place[anchors, None]
        return np.asarray(order[np.clip(here + offsets, first[here], last[here])])

    @cached_property
    def _runs(self) -> tuple[np.ndarray, ...]:
        """Valid rows in playing order, each row's place in it, and the ends of each place's unbroken run."""
        track, frame = self.groups("split", "subject", "clip", "camera", "patch"), self.rows["frame"].to_numpy()
        order = np.lexsort((frame, track))
        order = order[self.valid[order]]
        step, same = np.diff(frame[order]), np.diff(track[order]) == 0
        # Frames may be numbered in fives or in milliseconds, so a gap is measured against the usual step.
        usual = np.quantile(step[same], 0.5, method="lower") if same.any() else 1
        starts = np.r_[True, ~same | (step > 1.5 * usual)]
        run, first = starts.cumsum() - 1, np.flatnonzero(starts)
        place = np.zeros(len(self), dtype=np.int64)
        place[order] = np.arange(len(order))
        return order, place, first[run], np.r_[first[1:], len(order)][run] - 1
