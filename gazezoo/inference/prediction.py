"""One row of `predict`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gazezoo.geometry import degrees_of_rotation, degrees_of_vector, unit
from gazezoo.inference.head_pose import HeadPose
from gazezoo.interfaces.locator import Box, Eyes

#: The fields that only a model which locates eyes writes.
EYE_FIELDS = ("eyes", "eyes_open", "head_yaw_deg", "head_pitch_deg", "head_roll_deg", "origin_mm", "off_lens_deg")
#: Eyes turn about this far, so it is all that is known of the gaze behind shut lids.
UNSEEN_DEG = 45.0
#: Below the first opening nothing of the iris shows, and above the second enough does.
_SHUT = 0.1
_OPEN_ENOUGH = 0.25


@dataclass(frozen=True)
class Prediction:
    """One face's gaze in one frame. The fields from `eyes` on are None where the eyes were not located.

    Attributes:
        source, frame, time_s: The file, the frame's number from 0, and its timestamp.
        track: Stays with a face along a video. In a still, faces count from the left.
        box: Left, top, right and bottom: the crop's box, or the face's for normalized and eye crops.
        yaw_deg, pitch_deg: Positive toward the image's left, and upward.
        uncertainty_deg: About half the width of the 80% band, where the head has one. It is 45 for shut eyes.
        gaze: A unit vector in OpenCV's axes.
        label_frame: `camera`, or for a crop given as such, the model's own label frame.
        eyes: The centre of each eye in pixels, from the image's left.
        eyes_open: From 0 for shut eyes to 1 for wide-open ones.
        head_yaw_deg, head_pitch_deg, head_roll_deg: In the camera's frame. Positive roll is clockwise in the image.
        origin_mm: The point between the eyes in the camera's frame, taking them to be 63 mm apart.
        off_lens_deg: The angle between the gaze and the way to the lens. 0 is eye contact.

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
    eyes: tuple[tuple[float, float], tuple[float, float]] | None = None
    eyes_open: float | None = None
    head_yaw_deg: float | None = None
    head_pitch_deg: float | None = None
    head_roll_deg: float | None = None
    origin_mm: tuple[float, float, float] | None = None
    off_lens_deg: float | None = None

    @classmethod
    def along(cls, gaze: np.ndarray, **fields: Any) -> "Prediction":
        """The prediction with this unit vector [3], and the angles that follow from it."""
        yaw_deg, pitch_deg = degrees_of_vector(gaze)
        return cls(yaw_deg=yaw_deg, pitch_deg=pitch_deg, gaze=tuple(gaze.tolist()), **fields)

    def with_eyes(self, eyes: Eyes, pose: HeadPose) -> "Prediction":
        """With what the located eyes add. Closing lids raise the uncertainty, whatever the model says."""
        (first_x, first_y), (second_x, second_y) = sorted(eyes.centres.tolist())
        opening = float(eyes.opening.mean())
        doubt = float(np.interp(opening, (_SHUT, _OPEN_ENOUGH), (UNSEEN_DEG, 0)))
        yaw_deg, pitch_deg, roll_deg = degrees_of_rotation(pose.rotation)
        toward_lens = float(np.clip(-unit(pose.origin_mm) @ self.gaze, -1, 1))
        return replace(
            self.doubted(doubt) if doubt else self,
            eyes=((first_x, first_y), (second_x, second_y)),
            eyes_open=opening,
            head_yaw_deg=yaw_deg,
            head_pitch_deg=pitch_deg,
            head_roll_deg=roll_deg,
            origin_mm=tuple(pose.origin_mm.tolist()),
            off_lens_deg=float(np.degrees(np.arccos(toward_lens))),
        )

    def doubted(self, least_deg: float) -> "Prediction":
        """With at least this uncertainty."""
        return replace(self, uncertainty_deg=max(self.uncertainty_deg or 0.0, least_deg))
