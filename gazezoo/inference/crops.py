"""Cuts the crops that a model was trained on, and knows the way from its answer to the camera's frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from gazezoo.config.specs import Crop
from gazezoo.data.pattern import EYES
from gazezoo.errors import GazezooError
from gazezoo.geometry import ray_frame
from gazezoo.inference.camera import Intrinsics, Normalization
from gazezoo.inference.head_pose import HeadPose
from gazezoo.interfaces.locator import Box
from gazezoo.io.images import MAX_PIXELS
from gazezoo.models.model_folder import ModelConfig

#: The person's right eye is on the image's left, and comes first.
_NUMBER_OF_EYE = {"right": 0, "left": 1}
#: ETH-XGaze centres a face halfway between the eyes and the corners of the nose.
_FACE_CENTRE_MM = np.array([0.0, 22.0, -5.0])
_DISTANCE_MM = 600
#: What a crop spans at the face: 224 px at f = 960, and between MPIIGaze's 37.5 mm and ETH-XGaze's 42.7 mm.
_FACE_SPAN_MM = 140
_EYE_SPAN_MM = 40
#: A detector's box is about 1.2 times as high as dlib's square, which `face` datasets were cut by.
_FACE_SIDE = 1 / 1.2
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
    image: Image.Image,
    face: Box,
    pose: HeadPose | None,
    config: ModelConfig,
    camera: Intrinsics,
    patches: Sequence[str] = (),
) -> Cut:
    """`pose` is needed if any of the crops is warped."""
    box = _rounded(face)
    cut = {}
    kinds = crop_kinds(config, patches)
    # A model that has eye crops records only their shape.
    face_aspect = 1.0 if "eye" in kinds.values() else config.aspect
    for name, kind in kinds.items():
        if not is_warped(kind):
            box = _rounded(_box_around(face, kind, face_aspect))
            cut[name] = _cut_rectangle(image, box, config, camera)
            continue
        assert pose is not None
        if kind == "eye":
            centre = pose.eye_mm(_NUMBER_OF_EYE[name], camera)
            cut[name] = _warp(image, centre, pose, _EYE_SPAN_MM, config.aspect, config, camera)
        else:
            cut[name] = _warp(image, pose.place(_FACE_CENTRE_MM), pose, _FACE_SPAN_MM, face_aspect, config, camera)
    return Cut(box, cut)


def cut_box(image: Image.Image, box: Box, config: ModelConfig, camera: Intrinsics) -> Cut:
    """A user's own box is the crop itself."""
    (name,) = crop_kinds(config, ())
    return Cut(_rounded(box), {name: _cut_rectangle(image, box, config, camera)})


def _rounded(box: Box) -> Box:
    left, top, right, bottom = map(round, box)
    return left, top, right, bottom


def _box_around(face: Box, kind: Crop | None, aspect: float) -> Box:
    left, top, right, bottom = face
    side = max(right - left, bottom - top)
    x = (left + right) / 2
    y = (top + bottom) / 2
    if kind == "head":
        y -= _HEAD_RISE * side
    side *= _HEAD_SIDE if kind == "head" else _FACE_SIDE
    width = side * math.sqrt(aspect)
    height = side / math.sqrt(aspect)
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _cut_rectangle(image: Image.Image, box: Box, config: ModelConfig, camera: Intrinsics) -> Patch:
    """Whatever lies past the picture's edge is black."""
    left, top, right, bottom = _rounded(box)
    inside = min(right, image.width) > max(left, 0) and min(bottom, image.height) > max(top, 0)
    is_huge = max(right - left, bottom - top) > _MOST_SIDES * max(image.size)
    if not inside or is_huge or (right - left) * (bottom - top) > MAX_PIXELS:
        raise GazezooError(
            f"The box {list(_rounded(box))} is empty, outside the {image.width}×{image.height} picture, or over "
            f"{_MOST_SIDES} times its size or {MAX_PIXELS // 10**6} megapixels. "
            "A box is left,top,right,bottom in pixels."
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
    height = int(np.clip(round(width / aspect), 1, 8192))
    focal = width * _DISTANCE_MM / span_mm
    back = np.linalg.inv(normalization.warp(camera, Intrinsics(focal, focal, width / 2, height / 2)))
    coefficients = (back / back[2, 2]).ravel()[:8].tolist()
    crop = image.transform((width, height), Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR)
    return Patch(crop, normalization.to_camera(config.label_frame == "z-scaled"))
