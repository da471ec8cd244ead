"""Cuts the crop that a model was trained on, and knows the way from its answer to the camera's frame."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from gazezoo.errors import GazezooError, import_extra
from gazezoo.geometry import ray_frame
from gazezoo.inference.camera import Intrinsics, Normalization
from gazezoo.interfaces.detector import Box, Face
from gazezoo.model_folder import ModelConfig

#: A generic adult's eye centres, nose tip and mouth corners, in mm, looking along -z.
_FACE_MM = np.array([(-31.5, 0, 0), (31.5, 0, 0), (0, 36, -28), (-26, 68, -4), (26, 68, -4)], dtype=float)
#: ETH-XGaze centres a face halfway between the eyes and the corners of the nose.
_FACE_CENTRE_MM = np.array([0.0, 22.0, -5.0])
_DISTANCE_MM = 600
#: What a crop spans at the face: 224 px at f = 960, and between MPIIGaze's 37.5 mm and ETH-XGaze's 42.7 mm.
_FACE_SPAN_MM, _EYE_SPAN_MM = 140, 40
#: Gaze360 adds 15% of a head on each side, and a head is about 1.2 face boxes high.
_HEAD_SIDE, _HEAD_RISE = 1.3 * 1.2, 0.1
_MOST_SIDES = 4


@dataclass(frozen=True)
class Cut:
    #: The crop's own box, or the face's where the crop is warped.
    box: Box
    #: The crop (or one for each eye), each with the matrix from the model's answer to the camera's frame.
    crops: list[tuple[Image.Image, np.ndarray]]


def is_warped(config: ModelConfig) -> bool:
    return config.crop in ("normalized-face", "eye")


def cut_face(image: Image.Image, face: Face, config: ModelConfig, camera: Intrinsics) -> Cut:
    if is_warped(config):
        return _cut_warped(image, face, config, camera)
    left, top, right, bottom = face.box
    side, x, y = max(right - left, bottom - top), (left + right) / 2, (top + bottom) / 2
    if config.crop == "head":
        side, y = _HEAD_SIDE * side, y - _HEAD_RISE * side
    return cut_box(image, (x - side / 2, y - side / 2, x + side / 2, y + side / 2), config, camera)


def cut_box(image: Image.Image, box: Box, config: ModelConfig, camera: Intrinsics) -> Cut:
    """Whatever lies past the picture's edge is black."""
    left, top, right, bottom = (round(value) for value in box)
    inside = min(right, image.width) > max(left, 0) and min(bottom, image.height) > max(top, 0)
    if not inside or max(right - left, bottom - top) > _MOST_SIDES * max(image.size):
        raise GazezooError(
            f"The box {list(box)} is empty, outside the {image.width}×{image.height} picture, or over "
            f"{_MOST_SIDES} times its size. A box is left,top,right,bottom in pixels."
        )
    turn = ray_frame(camera.ray((left + right) / 2, (top + bottom) / 2)).T
    crop = image.crop((left, top, right, bottom))
    return Cut((left, top, right, bottom), [(crop, np.eye(3) if config.label_frame == "camera" else turn)])


def _cut_warped(image: Image.Image, face: Face, config: ModelConfig, camera: Intrinsics) -> Cut:
    if face.landmarks is None:
        raise GazezooError(f"{config.crop} crops need landmarks, which this detector does not give.")
    cv2, points = import_extra("cv2", "faces"), np.asarray(face.landmarks, dtype=float)
    _, turn, shift = cv2.solvePnP(_FACE_MM, points, camera.matrix, None, flags=cv2.SOLVEPNP_SQPNP)
    head, shift = cv2.Rodrigues(turn)[0], shift.ravel()
    if config.crop == "eye":
        # An eye crop is small, so it is centred on the eye as seen; the generic face gives only its depth.
        centres = [camera.ray(*points[eye]) * (head @ _FACE_MM[eye] + shift)[2] for eye in (0, 1)]
        span, aspect = _EYE_SPAN_MM, config.aspect
    else:
        centres, span, aspect = [head @ _FACE_CENTRE_MM + shift], _FACE_SPAN_MM, 1.0
    crops = []
    for centre in centres:
        normalization = Normalization.at(centre, head, _DISTANCE_MM)
        # Warped at the picture's own resolution or above, and shrunk later with antialiasing.
        width = int(np.clip(span * camera.fx / centre[2], config.model.input.size, 2048))
        size, focal = (width, max(1, round(width / aspect))), width * _DISTANCE_MM / span
        back = np.linalg.inv(normalization.warp(camera, Intrinsics(focal, focal, size[0] / 2, size[1] / 2)))
        crop = image.transform(
            size, Image.Transform.PERSPECTIVE, (back / back[2, 2]).ravel()[:8].tolist(), Image.Resampling.BILINEAR
        )
        crops.append((crop, normalization.to_camera(config.label_frame == "z-scaled")))
    left, top, right, bottom = (round(value) for value in face.box)
    return Cut((left, top, right, bottom), crops)
