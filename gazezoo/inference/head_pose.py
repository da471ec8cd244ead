"""Where a head is in the camera's frame, and how it is turned."""

from typing import NamedTuple

import numpy as np

from gazezoo.errors import import_extra
from gazezoo.geometry import ray_frame, rotation_from_degrees
from gazezoo.inference.camera import Intrinsics
from gazezoo.interfaces.detector import Face
from gazezoo.interfaces.locator import Eyes

#: A generic adult's eye centres, nose tip and mouth corners, in mm, looking along -z.
_FACE_MM = np.array([(-31.5, 0, 0), (31.5, 0, 0), (0, 36, -28), (-26, 68, -4), (26, 68, -4)], dtype=float)
_BETWEEN_EYES_MM = 63


class HeadPose(NamedTuple):
    #: From the generic face's frame to the camera's. That frame's origin is between the eyes.
    rotation: np.ndarray
    origin_mm: np.ndarray
    #: [2, 2] the eyes' centres in the picture, with the person's right one first.
    eyes_px: np.ndarray

    @classmethod
    def of(cls, face: Face, camera: Intrinsics) -> "HeadPose | None":
        """From the located eyes, or else more roughly from five landmarks. None for a face that has neither."""
        if face.eyes:
            return cls._from_eyes(face.eyes, camera)
        if face.landmarks is None:
            return None
        cv2 = import_extra("cv2", "faces")
        points = np.asarray(face.landmarks, dtype=float)
        # Refined from a frontal face of the same size and roll. Closed-form solvers fail behind a long lens.
        x, y = points[1] - points[0]
        depth = camera.fx * _FACE_MM[:, :2].std(0).sum() / max(points.std(0).sum(), 1)
        turn = np.array([0, 0, np.arctan2(y, x)])
        shift = depth * camera.ray(*points[:2].mean(0))
        _, turn, shift = cv2.solvePnP(_FACE_MM, points, camera.matrix, None, turn, shift, useExtrinsicGuess=True)
        rotation, _ = cv2.Rodrigues(turn)
        return cls(rotation, shift.ravel(), points[:2])

    @classmethod
    def _from_eyes(cls, eyes: Eyes, camera: Intrinsics) -> "HeadPose":
        centres = eyes.centres
        first, second = (camera.ray(x, y) for x, y in centres)
        ray = (first + second) / 2
        level_camera = ray_frame(ray, right=second - first)
        turn = rotation_from_degrees(yaw_deg=eyes.head_yaw_deg, pitch_deg=eyes.head_pitch_deg)
        depth = _BETWEEN_EYES_MM * np.sqrt(camera.fx * camera.fy) / eyes.span_px
        return cls(level_camera.T @ turn, depth * ray, centres)

    @property
    def direction(self) -> np.ndarray:
        """Where the face points."""
        return -self.rotation[:, 2]

    def place(self, point_mm: np.ndarray) -> np.ndarray:
        return np.asarray(self.rotation @ point_mm + self.origin_mm)

    def eye_mm(self, eye: int, camera: Intrinsics) -> np.ndarray:
        """An eye crop is small, so it is centred on the eye as seen. The generic face gives only its depth."""
        return np.asarray(camera.ray(*self.eyes_px[eye]) * self.place(_FACE_MM[eye])[2])
