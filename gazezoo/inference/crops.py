"""Cuts the crops that a model was trained on, and knows the way from its answer to the camera's frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from gazezoo.config.specs import Crop
from gazezoo.data.pattern import EYES
from gazezoo.errors import GazezooError, import_extra
from gazezoo.geometry import ray_frame
from gazezoo.inference.camera import Intrinsics, Normalization
from gazezoo.interfaces.detector import Box, Face
from gazezoo.models.model_folder import ModelConfig

#: A generic adult's eye centres, nose tip and mouth corners, in mm, looking along -z.
_FACE_MM = np.array([(-31.5, 0, 0), (31.5, 0, 0), (0, 36, -28), (-26, 68, -4), (26, 68, -4)], dtype=float)
#: Each eye's landmark. The person's right eye is on the image's left.
_LANDMARK_OF_EYE = {"right": 0, "left": 1}
#: ETH-XGaze centres a face halfway between the eyes and the corners of the nose.
_FACE_CENTRE_MM = np.array([0.0, 22.0, -5.0])
_DISTANCE_MM = 600
#: What a crop spans at the face: 224 px at f = 960, and between MPIIGaze's 37.5 mm and ETH-XGaze's 42.7 mm.
_FACE_SPAN_MM = 140
_EYE_SPAN_MM = 40
#: Gaze360 adds 15% of a head on each side, and a head is about 1.2 face boxes high.
_HEAD_SIDE = 1.3 * 1.2
_HEAD_RISE = 0.1
_MOST_SIDES = 4


class Patch(NamedTuple):
    image: Image.Image
    #: From a direction in this crop's label frame to the camera's frame, up to its length.
    to_camera: np.ndarray


@dataclass(frozen=True)
class Cut:
    """The crops of one face."""

    #: The crop's own box, or the face's where a crop is warped.
    box: Box
    #: By name: `left`, `right`, `face`, or "" for a crop that is none of them.
    patches: dict[str, Patch]


class HeadPose(NamedTuple):
    """From the generic face's frame to the camera's."""

    rotation: np.ndarray
    shift_mm: np.ndarray

    @classmethod
    def of(cls, face: Face, camera: Intrinsics) -> "HeadPose":
        if face.landmarks is None:
            raise GazezooError("This model needs a face's landmarks, which this detector does not give.")
        cv2 = import_extra("cv2", "faces")
        points = np.asarray(face.landmarks, dtype=float)
        _, turn, shift = cv2.solvePnP(_FACE_MM, points, camera.matrix, None, flags=cv2.SOLVEPNP_SQPNP)
        rotation, _ = cv2.Rodrigues(turn)
        return cls(rotation, shift.ravel())

    @property
    def direction(self) -> np.ndarray:
        """Where the face points."""
        return -self.rotation[:, 2]

    def place(self, point_mm: np.ndarray) -> np.ndarray:
        return np.asarray(self.rotation @ point_mm + self.shift_mm)


def crop_kinds(config: ModelConfig, patches: Sequence[str]) -> dict[str, Crop | None]:
    """What to cut, by patch, for a model whose examples are made of `patches`, or else of one crop."""
    if not patches:
        if config.crop == "eye":
            return {"right": "eye", "left": "eye"}
        return {"" if config.crop == "head" else "face": config.crop}
    face = config.crop
    if face == "eye":
        face = "normalized-face" if config.label_frame in ("normalized", "z-scaled") else "face"
    return {patch: "eye" if patch in EYES else face for patch in patches}


def is_warped(kind: Crop | None) -> bool:
    return kind in ("normalized-face", "eye")


def cut_face(
    image: Image.Image, face: Face, config: ModelConfig, camera: Intrinsics, patches: Sequence[str] = ()
) -> Cut:
    kinds = crop_kinds(config, patches)
    pose = HeadPose.of(face, camera) if any(map(is_warped, kinds.values())) else None
    box = _rounded(face.box)
    cut = {}
    for name, kind in kinds.items():
        if pose and kind == "eye":
            assert face.landmarks is not None
            # An eye crop is small, so it is centred on the eye as seen; the generic face gives only its depth.
            eye = _LANDMARK_OF_EYE[name]
            centre = camera.ray(*face.landmarks[eye]) * pose.place(_FACE_MM[eye])[2]
            cut[name] = _warp(image, centre, pose, _EYE_SPAN_MM, config.aspect, config, camera)
        elif pose and kind == "normalized-face":
            cut[name] = _warp(image, pose.place(_FACE_CENTRE_MM), pose, _FACE_SPAN_MM, 1.0, config, camera)
        else:
            box = _rounded(_square_around(face.box, kind))
            cut[name] = _cut_rectangle(image, box, config, camera)
    return Cut(box, cut)


def cut_box(image: Image.Image, box: Box, config: ModelConfig, camera: Intrinsics) -> Cut:
    """A user's own box is the crop itself."""
    (name,) = crop_kinds(config, ())
    return Cut(_rounded(box), {name: _cut_rectangle(image, box, config, camera)})


def _rounded(box: Box) -> Box:
    left, top, right, bottom = map(round, box)
    return left, top, right, bottom


def _square_around(face: Box, kind: Crop | None) -> Box:
    left, top, right, bottom = face
    side = max(right - left, bottom - top)
    x = (left + right) / 2
    y = (top + bottom) / 2
    if kind == "head":
        y -= _HEAD_RISE * side
        side *= _HEAD_SIDE
    return x - side / 2, y - side / 2, x + side / 2, y + side / 2


def _cut_rectangle(image: Image.Image, box: Box, config: ModelConfig, camera: Intrinsics) -> Patch:
    """Whatever lies past the picture's edge is black."""
    left, top, right, bottom = _rounded(box)
    inside = min(right, image.width) > max(left, 0) and min(bottom, image.height) > max(top, 0)
    if not inside or max(right - left, bottom - top) > _MOST_SIDES * max(image.size):
        raise GazezooError(
            f"The box {list(box)} is empty, outside the {image.width}×{image.height} picture, or over "
            f"{_MOST_SIDES} times its size. A box is left,top,right,bottom in pixels."
        )
    crop = image.crop((left, top, right, bottom))
    if config.label_frame == "camera":
        return Patch(crop, np.eye(3))
    return Patch(crop, ray_frame(camera.ray((left + right) / 2, (top + bottom) / 2)).T)


def _warp(
    image: Image.Image,
    centre_mm: np.ndarray,
    pose: HeadPose,
    span_mm: float,
    aspect: float,
    config: ModelConfig,
    camera: Intrinsics,
) -> Patch:
    normalization = Normalization.at(centre_mm, pose.rotation, _DISTANCE_MM)
    # Warped at the picture's own resolution or above, and shrunk later with antialiasing.
    width = int(np.clip(span_mm * camera.fx / centre_mm[2], config.model.input.width, 2048))
    height = max(1, round(width / aspect))
    focal = width * _DISTANCE_MM / span_mm
    back = np.linalg.inv(normalization.warp(camera, Intrinsics(focal, focal, width / 2, height / 2)))
    coefficients = (back / back[2, 2]).ravel()[:8].tolist()
    crop = image.transform((width, height), Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR)
    return Patch(crop, normalization.to_camera(config.label_frame == "z-scaled"))
