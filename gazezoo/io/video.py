"""Video files and animations, frame by frame, as a player shows them."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from PIL import Image, ImageSequence

from gazezoo.errors import GazezooError, first, import_extra
from gazezoo.io.files import require_regular_file
from gazezoo.io.images import MAX_PIXELS, open_image, upright_rgb

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".png", ".heic", ".heif", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".gif", ".avif")
}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp", ".mjpeg", ".mjpg")
}
#: The further frames of other formats are previews and depth maps.
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF", "TIFF")
#: A playlist would open other files and addresses, so FFmpeg gets an open file and no way to open another.
_OPTIONS = {"protocol_whitelist": "none"}
#: FFmpeg plays text files as terminal art.
_TEXT_PLAYERS = ("tty", "bin", "adf", "idf", "xbin")
_SHORT_BY_SECONDS = 0.5
_MOST_STRETCH = 16


class Shot(NamedTuple):
    """One upright RGB frame."""

    image: Image.Image
    number: int
    #: From the file's start.
    time_s: float | None
    #: The file's frames a second, where it says.
    rate_hz: float | None


def media_kind(path: Path) -> Literal["image", "video"] | None:
    """What a file is, by its content. One that cannot be opened is what its name says, if that says anything."""
    if path.suffix.lower() in (".mjpeg", ".mjpg"):  # Such a stream starts with a whole JPEG file.
        return "video"
    if kind := _kind_for_pillow(path):
        return kind
    try:
        with _container(path) as container:
            # FFmpeg also opens single pictures, and any file at all that is named like one.
            if container.format.name != "image2" and not container.format.name.endswith("_pipe"):
                return "video"
    except GazezooError:
        pass
    suffix = path.suffix.lower()
    return "image" if suffix in IMAGE_SUFFIXES else "video" if suffix in VIDEO_SUFFIXES else None


def _kind_for_pillow(path: Path) -> Literal["image", "video"] | None:
    try:
        with open_image(path) as image:
            return "video" if image.format in _ANIMATED and getattr(image, "is_animated", False) else "image"
    except GazezooError:
        return None


def read_video(path: Path) -> Iterator[Shot]:
    """Every sound frame. Damage raises a `GazezooError` after the last of them."""
    return _animation(path) if _kind_for_pillow(path) == "video" else _film(path)


def _animation(path: Path) -> Iterator[Shot]:
    time_s = 0.0
    with open_image(path) as file:
        for number, frame in enumerate(ImageSequence.Iterator(file)):
            image = upright_rgb(frame)
            lasts_s = frame.info.get("duration", 0) / 1000
            yield Shot(image, number, time_s if lasts_s or time_s else None, 1 / lasts_s if lasts_s else None)
            time_s += lasts_s


@contextmanager
def _container(path: Path) -> Iterator[Any]:
    av = import_extra("av", "video")
    require_regular_file(path)
    try:
        with path.open("rb") as file, av.open(file, options=_OPTIONS) as container:
            if container.format.name in _TEXT_PLAYERS or _main_stream(container) is None:
                raise GazezooError(f"{path}: no video stream")
            yield container
    except (av.FFmpegError, OSError) as error:
        raise GazezooError(f"{path}: cannot be read as a video ({error.strerror})") from error


def comment_of(path: Path) -> str:
    """A video file's comment tag."""
    with _container(path) as container:
        return str(next((text for key, text in container.metadata.items() if key.lower() == "comment"), ""))


def _main_stream(container: Any) -> Any:
    """A song's cover is a video stream too."""
    cover = import_extra("av", "video").stream.Disposition.attached_pic
    return next((stream for stream in container.streams.video if not stream.disposition & cover), None)


def _film(path: Path) -> Iterator[Shot]:
    av = import_extra("av", "video")
    number = 0
    reached_s = 0.0
    damaged: list[int] = []
    with _container(path) as container:
        stream = _main_stream(container)
        clock = _Clock(container, stream)
        stretch = float(np.clip(float(stream.sample_aspect_ratio or 1), 1 / _MOST_STRETCH, _MOST_STRETCH))
        for packet in container.demux():
            if packet.pts is not None:
                reached_s = max(reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream:
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                damaged.append(number)
                number += 1
                continue
            clock.note(packet)
            for frame in frames:
                if frame.width * frame.height * max(stretch, 1) > MAX_PIXELS:
                    raise GazezooError(f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels")
                yield Shot(_as_shown(frame, stretch), number, clock.time_s(frame, number), clock.rate_hz)
                number += 1
        promised_s = (container.duration or 0) / av.time_base
        if not number or (0 < reached_s < promised_s - _SHORT_BY_SECONDS and not 0 < stream.frames <= number):
            raise GazezooError(f"{path}: cut short, after {number} frames ({reached_s:.1f} s of {promised_s:.1f} s)")
    if damaged:
        raise GazezooError(f"{path}: {len(damaged):,} of {number:,} frames are damaged: {first(damaged)}")


class _Clock:
    """When a player shows each frame, in seconds from the file's start."""

    def __init__(self, container: Any, stream: Any) -> None:
        self.rate_hz = float(stream.average_rate or stream.guessed_rate or 0) or None
        self._start_s = (container.start_time or 0) / 10**6
        #: AVI has a time for each packet, but the frames in the packets are shown in another order.
        self._packet_times: list[float] | None = [] if container.format.name == "avi" else None

    def note(self, packet: Any) -> None:
        if self._packet_times is not None and packet.dts is not None:
            heapq.heappush(self._packet_times, float(packet.dts * packet.time_base))

    def time_s(self, frame: Any, number: int) -> float | None:
        if self._packet_times:
            return heapq.heappop(self._packet_times)
        if frame.time is not None:
            return max(0.0, round(float(frame.time) - self._start_s, 6))
        return number / self.rate_hz if self.rate_hz else None


def _as_shown(frame: Any, stretch: float) -> Image.Image:
    """With square pixels, and turned or mirrored as its display matrix says. A phone stores portraits on their side."""
    image = Image.fromarray(frame.to_ndarray(width=max(1, round(frame.width * stretch)), format="rgb24"))
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return image
    # The pixel (x, y) goes to (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image = image.transpose(Image.Transpose.TRANSPOSE)
        a, d = c, b
    if a < 0:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if d < 0:
        image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return image
