"""Frames from pictures, video files and webcams: upright, RGB, and one at a time."""

import math
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from gazezoo.errors import GazezooError, import_extra
from gazezoo.io.files import StrPath
from gazezoo.io.images import read_image, upright_rgb
from gazezoo.io.video import read_video

OneImage = StrPath | Image.Image | np.ndarray
#: An image, or one example's crops by their patch, with any input columns: {"left": ..., "head_yaw_deg": 5}.
Picture = OneImage | Mapping[str, OneImage | float]
ColourOrder = Literal["rgb", "bgr"]

WEBCAM = "webcam:"
#: `image` is a crop whose patch is not known.
_PATCHES = ("left", "right", "face", "image")


@dataclass(frozen=True)
class Frame:
    image: Image.Image
    source: str = ""
    number: int = 0
    time_s: float | None = None
    #: For a frame that was given as crops: those by their patch, and the values of any input columns.
    patches: Mapping[str, Image.Image] = field(default_factory=dict)
    columns: Mapping[str, float] = field(default_factory=dict)
    #: The frames a second of its video, where that is known.
    rate_hz: float | None = None


def to_frame(picture: Picture, order: ColourOrder | None = None, number: int = 0) -> Frame:
    if isinstance(picture, Mapping):
        return _from_crops(picture, order, number)
    if isinstance(picture, np.ndarray):
        picture = _from_array(picture, order)
    if isinstance(picture, Image.Image):
        return Frame(upright_rgb(picture), number=number)
    if not isinstance(picture, str | os.PathLike):
        hint = " OpenCV gives None for a file or camera that it cannot read." if picture is None else ""
        raise GazezooError(f"A picture is a path, a PIL image or a uint8 array, not {type(picture).__name__}.{hint}")
    return Frame(read_image(picture), str(picture), number)


def _from_array(array: np.ndarray, order: ColourOrder | None) -> Image.Image:
    pixels = array[..., None] if array.ndim == 2 else array
    if array.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not array.size:
        raise GazezooError(f"An array must be uint8 [height, width, 3], not {array.dtype} {list(array.shape)}.")
    channels = pixels.shape[2]
    if channels == 1:
        return Image.fromarray(pixels[..., 0])
    if order not in ("rgb", "bgr"):
        raise GazezooError("Say the array's colour order: order='rgb', or order='bgr' if it is from OpenCV.")
    if order == "bgr":
        pixels = pixels[..., [2, 1, 0, 3][:channels]]
    return Image.fromarray(pixels)


def _from_crops(named: Mapping[str, OneImage | float], order: ColourOrder | None, number: int) -> Frame:
    """Its image has the crops side by side, with the person's right eye on the left, as a camera sees it."""
    crops = {}
    columns = {}
    for name, item in named.items():
        if isinstance(item, Real | float):
            if not math.isfinite(item):
                raise GazezooError(f"{name} is {item}, and must be a finite number.")
            columns[name] = float(item)
        elif name in _PATCHES:
            crops["" if name == "image" else name] = to_frame(item, order)
        else:
            raise GazezooError(f"{name!r} is not a patch ({', '.join(_PATCHES)}), and its value is not a number.")
    if not crops:
        raise GazezooError(f"A dict needs a crop under one of: {', '.join(_PATCHES)}.")
    shown = [crops[name].image for name in ("right", "left", "face", "") if name in crops]
    image = Image.new("RGB", (sum(crop.width for crop in shown), max(crop.height for crop in shown)))
    left = 0
    for crop in shown:
        image.paste(crop, (left, 0))
        left += crop.width
    source = next(iter(crops.values())).source
    return Frame(image, source, number, patches={name: crop.image for name, crop in crops.items()}, columns=columns)


def video_frames(path: Path) -> Iterator[Frame]:
    for shot in read_video(path):
        yield Frame(shot.image, str(path), shot.number, shot.time_s, rate_hz=shot.rate_hz)


def webcam_frames(name: str) -> Iterator[Frame]:
    """`webcam:0`, until it is unplugged."""
    cv2 = import_extra("cv2", "video")
    index = name.removeprefix(WEBCAM)
    if not index.isdecimal():
        raise GazezooError(f"{name}: a webcam is named by its number, such as {WEBCAM}0")
    capture = cv2.VideoCapture(int(index))
    rate_hz = max(0, capture.get(cv2.CAP_PROP_FPS)) or None
    start = time.monotonic()
    try:
        for number in count():
            read, pixels = capture.read()
            if not read:
                raise GazezooError(f"{name}: gives no picture after {number} frames. Is it connected, and free?")
            yield Frame(to_frame(pixels, "bgr").image, name, number, time.monotonic() - start, rate_hz=rate_hz)
    finally:
        capture.release()


def moving_frames(source: StrPath) -> Iterator[Frame]:
    """The frames of a video file, or of `webcam:N`."""
    return webcam_frames(str(source)) if is_webcam(source) else video_frames(Path(source))


def is_webcam(source: StrPath) -> bool:
    return str(source).startswith(WEBCAM)
