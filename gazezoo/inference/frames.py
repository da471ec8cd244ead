"""Frames from pictures, video files and webcams: upright, RGB, and one at a time."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from gazezoo.errors import GazezooError, import_extra
from gazezoo.io.files import StrPath
from gazezoo.io.images import read_image, upright_rgb

OneImage = StrPath | Image.Image | np.ndarray
#: An image, or one example's crops by their patch, with any input columns: {"left": ..., "head_yaw_deg": 5}.
Picture = OneImage | Mapping[str, OneImage | float]
ColourOrder = Literal["rgb", "bgr"]

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".gif", ".avif"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp"}
WEBCAM = "webcam:"
#: Real containers only. A playlist under a video's name would open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf"
_SHORT_BY_SECONDS = 0.5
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


def to_frame(picture: Picture, order: ColourOrder | None = None, number: int = 0) -> Frame:
    if isinstance(picture, Mapping):
        return _from_crops(picture, order, number)
    if isinstance(picture, np.ndarray):
        picture = _from_array(picture, order)
    if isinstance(picture, Image.Image):
        return Frame(upright_rgb(picture), number=number)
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
    """Frames with the file's own timestamps. Damage raises an error after the frames that precede it."""
    av = import_extra("av", "video")
    number = 0
    reached = 0.0
    try:
        with path.open("rb") as file, av.open(file, options={"format_whitelist": _CONTAINERS}) as container:
            if not container.streams.video:
                raise GazezooError(f"{path}: no video stream")
            stream = container.streams.video[0]
            for packet in container.demux():
                if packet.pts is not None:
                    reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not stream:
                    continue
                for frame in packet.decode():
                    yield Frame(_upright(frame), str(path), number, frame.time)
                    number += 1
            promised = (container.duration or 0) / av.time_base
            if not number or (reached < promised - _SHORT_BY_SECONDS and not 0 < stream.frames <= number):
                raise GazezooError(f"{path}: cut short, after {number} frames ({reached:.1f} s of {promised:.1f} s)")
    except (av.FFmpegError, OSError) as error:
        raise GazezooError(f"{path}: cannot be read after {number} frames ({error.strerror})") from error


def _upright(frame: Any) -> Image.Image:
    """A phone stores portrait video on its side, with the turn that shows it upright."""
    image: Image.Image = frame.to_image()
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image


def webcam_frames(name: str) -> Iterator[Frame]:
    """`webcam:0`, until it is unplugged."""
    cv2 = import_extra("cv2", "video")
    index = name.removeprefix(WEBCAM)
    if not index.isdecimal():
        raise GazezooError(f"{name}: a webcam is named by its number, such as {WEBCAM}0")
    capture = cv2.VideoCapture(int(index))
    start = time.monotonic()
    try:
        for number in count():
            read, pixels = capture.read()
            if not read:
                raise GazezooError(f"{name}: gives no picture after {number} frames. Is it connected, and free?")
            yield Frame(to_frame(pixels, "bgr").image, name, number, time.monotonic() - start)
    finally:
        capture.release()


def moving_frames(source: StrPath) -> Iterator[Frame]:
    """The frames of a video file, or of `webcam:N`."""
    return webcam_frames(str(source)) if is_webcam(source) else video_frames(Path(source))


def is_webcam(source: StrPath) -> bool:
    return str(source).startswith(WEBCAM)
