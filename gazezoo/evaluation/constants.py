"""The constant predictors, which show what an error is worth."""

import numpy as np
import pandas as pd
import torch

from gazezoo.geometry import angular_error_deg, vectors_from_degrees


def mean_direction(vectors: np.ndarray) -> list[float]:
    mean = vectors.mean(0, dtype=float)
    length = np.linalg.norm(mean)
    if length == 0:
        # Labels that cancel exactly have no mean direction; eye contact is then as good as any.
        return [0.0, 0.0, -1.0]
    return list((mean / length).tolist())


def true_vectors(predictions: pd.DataFrame) -> np.ndarray:
    return vectors_from_degrees(yaw_deg=predictions["yaw_deg"], pitch_deg=predictions["pitch_deg"])


def constant(predictions: pd.DataFrame, direction: list[float] | None) -> pd.DataFrame:
    """The same examples, as scored by always answering `direction`, or for None their own labels' mean."""
    first_repeat = predictions[predictions["repeat"] == 0]
    examples = first_repeat[["subject", "yaw_deg", "pitch_deg", "seed", "fold", "repeat"]]
    truth = true_vectors(examples)
    answer = torch.tensor(direction or mean_direction(truth), dtype=torch.float64)
    return examples.assign(error_deg=angular_error_deg(answer, torch.from_numpy(truth)).numpy())
