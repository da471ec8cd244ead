"""One row of `predict`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from gazezoo.geometry import to_angles
from gazezoo.interfaces.detector import Box


@dataclass(frozen=True)
class Prediction:
    """One face's gaze in one frame.

    Attributes:
        source, frame, time_s: The file, the frame's number from 0, and its timestamp.
        track: Stays with a face along a video. In a still, faces count from the left.
        box: Left, top, right and bottom: the crop's box, or the face's for normalized and eye crops.
        yaw_deg, pitch_deg: Positive toward the image's left, and upward.
        uncertainty_deg: About half the width of the 80% band, where the head has one.
        gaze: A unit vector in OpenCV's axes.
        label_frame: `camera`, or for a crop given as such, the model's own label frame.

    Example:
        >>> (face,) = gazezoo.Predictor("run/model", cropped=True)("face.png")
        >>> face.source, face.track, face.label_frame
        ('face.png', 0, 'camera-ray')
    """

    source: str
    frame: int
    time_s: float | None
    track: int
    box: Box
    yaw_deg: float
    pitch_deg: float
    uncertainty_deg: float | None
    gaze: tuple[float, float, float]
    label_frame: str | None

    @classmethod
    def along(cls, gaze: np.ndarray, **fields: Any) -> "Prediction":
        """The prediction with this unit vector [3], and the angles that follow from it."""
        angles = to_angles(torch.from_numpy(gaze))
        return cls(
            yaw_deg=angles.yaw_deg.item(), pitch_deg=angles.pitch_deg.item(), gaze=tuple(gaze.tolist()), **fields
        )
