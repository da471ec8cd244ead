"""Frames from pictures, video files and webcams: upright, RGB, and one at a time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from gazezoo.data.images import read_image, upright_rgb
from gazezoo.errors import GazezooError, import_extra
from gazezoo.files import StrPath

Picture = StrPath | Image.Image | np.ndarray
ColourOrder = Literal["rgb", "bgr"]

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".gif", ".avif"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp"}
WEBCAM = "webcam:"
#: Real containers only. A playlist under a video's name would open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf"
_SHORT_BY_SECONDS = 0.5


@dataclass(frozen=True)
class Frame:
    image: Image.Image
    source: str = ""
    number: int = 0
    time_s: float | None = None


def to_frame(picture: Picture, order: ColourOrder | None = None, number: int = 0) -> Frame:
    if isinstance(picture, np.ndarray):
        channels = picture.shape[2] if picture.ndim == 3 else picture.ndim == 2
        if picture.dtype != np.uint8 or channels not in (1, 3, 4) or not picture.size:
            raise GazezooError(f"An array must be uint8 [height, width, 3], not {picture.dtype} {list(picture.shape)}.")
        if channels > 1 and order not in ("rgb", "bgr"):
            raise GazezooError("Say the array's colour order: order='rgb', or order='bgr' if it is from OpenCV.")
        pixels = picture[..., [2, 1, 0, 3][:channels]] if channels > 1 and order == "bgr" else picture
        picture = Image.fromarray(pixels.reshape(pixels.shape[:2]) if channels == 1 else pixels)
    if isinstance(picture, Image.Image):
        return Frame(upright_rgb(picture), number=number)
    return Frame(read_image(picture), str(picture), number)


def video_frames(path: Path) -> Iterator[Frame]:
    """Frames with the file's own timestamps. Damage raises an error after the frames that precede it."""
    av, number, reached = import_extra("av", "video"), 0, 0.0
    try:
        with path.open("rb") as file, av.open(file, options={"format_whitelist": _CONTAINERS}) as container:
            if not container.streams.video:
                raise GazezooError(f"{path}: no video stream")
            stream = container.streams.video[0]
            for packet in container.demux():
                if packet.pts is not None:
                    reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                for frame in packet.decode() if packet.stream is stream else ():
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
    cv2, index = import_extra("cv2", "video"), name.removeprefix(WEBCAM)
    if not index.isdecimal():
        raise GazezooError(f"{name}: a webcam is named by its number, such as {WEBCAM}0")
    capture, start = cv2.VideoCapture(int(index)), time.monotonic()
    try:
        for number in count():
            read, pixels = capture.read()
            if not read:
                raise GazezooError(f"{name}: gives no picture after {number} frames. Is it connected, and free?")
            yield Frame(to_frame(pixels, "bgr").image, name, number, time.monotonic() - start)
    finally:
        capture.release()
