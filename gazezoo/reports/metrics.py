"""Subsets, means over folds and runs, and intervals. All work on a table of per-sample predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MIN_SUBJECTS = 5
_RESAMPLES = 2000
#: With more, the resampled means are normal, and their spread is worked out directly.
_MANY_SUBJECTS = 2000
# A label of exactly 20° or 90° must not change sides when it is stored as a float32 vector.
_ROUNDING_DEG = 1e-4


class Subset(NamedTuple):
    title: str
    rule: str
    above_deg: float
    up_to_deg: float

    def holds(self, yaw_deg: np.ndarray) -> np.ndarray:
        size = np.abs(yaw_deg) - _ROUNDING_DEG
        return np.asarray((size > self.above_deg) & (size <= self.up_to_deg))


SUBSETS = {
    "all": Subset("All 360", "every sample", -1, 360),
    "front180": Subset("Front 180", "|yaw| <= 90 deg", -1, 90),
    "front40": Subset("Front facing", "|yaw| <= 20 deg, any pitch", -1, 20),
    "back": Subset("Back", "|yaw| > 90 deg", 90, 360),
}


def run_means(predictions: pd.DataFrame, column: str = "error_deg") -> pd.Series:
    """The mean of `column` in each run (a seed and a repeat). Folds weigh the same, whatever their size."""
    by_fold = predictions.groupby(["seed", "repeat", "fold"])[column].mean()
    return by_fold.groupby(level=["seed", "repeat"]).mean()


def subject_interval(predictions: pd.DataFrame) -> tuple[float, float] | None:
    """The 95% percentile interval of the mean error, from resampling subjects with replacement."""
    if predictions["subject"].nunique() < MIN_SUBJECTS:
        return None
    weight = 1 / predictions.groupby("fold")["error_deg"].transform("size")
    parts = pd.DataFrame({"error": predictions["error_deg"] * weight, "weight": weight})
    of_subject = parts.groupby(predictions["subject"]).sum().to_numpy()
    count = len(of_subject)
    if count > _MANY_SUBJECTS:
        errors, weights = of_subject.T
        mean = errors.sum() / weights.sum()
        half_width = 1.96 * np.linalg.norm(errors - mean * weights) / weights.sum()
        return float(mean - half_width), float(mean + half_width)
    times_drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    errors, weights = (times_drawn @ of_subject).T
    low, high = np.percentile(errors / weights, [2.5, 97.5])
    return float(low), float(high)
