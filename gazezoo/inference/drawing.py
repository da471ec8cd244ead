"""Annotated pictures and videos."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from gazezoo.errors import GazezooError, import_extra
from gazezoo.geometry import ray_frame
from gazezoo.inference.camera import Intrinsics
from gazezoo.inference.frames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Frame
from gazezoo.inference.inputs import Item
from gazezoo.inference.prediction import Prediction
from gazezoo.io.files import atomic
from gazezoo.reports.pictures import PREDICTION, TRUTH, draw_arrow

_DRAWN_VIDEO = (".mp4", ".mov", ".mkv")
_TICK = Fraction(1, 90_000)


def annotate(frame: Frame, predictions: Sequence[Prediction], camera: Intrinsics | None) -> Image.Image:
    """Arrows are drawn as seen along the ray to each face, so eye contact is a dot anywhere in the picture."""
    image = frame.image.copy()
    draw = ImageDraw.Draw(image)
    for prediction in predictions:
        left, top, right, bottom = prediction.box
        centre = (left + right) / 2, (top + bottom) / 2
        side = min(right - left, bottom - top)
        if camera:
            draw.rectangle(prediction.box, outline=TRUTH, width=max(1, round(side / 100)))
            draw.text((left + side / 30, top), str(prediction.track), TRUTH, font_size=max(10, side / 10))
        gaze = ray_frame(camera.ray(*centre)) @ prediction.gaze if camera else prediction.gaze
        draw_arrow(image, centre, gaze, side * (0.8 if camera else 0.48), PREDICTION)
    return image


def drawing_paths(items: Sequence[Item], target: Path) -> dict[Path, Path]:
    """Where each input's drawing goes: `target` itself, or a file in that folder."""
    if target.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        if len(items) > 1:
            raise GazezooError(f"--draw {target} is one file, and there are {len(items)} inputs. Name a folder.")
        suffixes = sorted(IMAGE_SUFFIXES) if items[0].kind == "image" else _DRAWN_VIDEO
        if target.suffix.lower() not in suffixes:
            raise GazezooError(f"The drawing of {items[0].path} must end in one of {', '.join(suffixes)}.")
        return {items[0].path: target}
    paths: dict[Path, Path] = {}
    owners: dict[Path, Path] = {}
    for item in items:
        kept = item.name.suffix.lower() in IMAGE_SUFFIXES.union(_DRAWN_VIDEO)
        added = ".png" if item.kind == "image" else ".mp4"
        path = target / (item.name if kept else f"{item.name}{added}")
        if owners.setdefault(path, item.path) != item.path:
            raise GazezooError(f"{owners[path]} and {item.path} would both be drawn as {path}. Draw them apart.")
        paths[item.path] = path
    return paths


def save_picture(image: Image.Image, path: Path) -> None:
    with atomic(path) as scratch:
        image.save(scratch, quality=92)


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[Image.Image, float | None], None]]:
    """H.264 without sound, with the input's timestamps. The frames written so far are kept if the input fails."""
    av = import_extra("av", "video")
    stream: Any = None
    last = -1

    def write(image: Image.Image, time_s: float | None) -> None:
        nonlocal stream, last
        if stream is None:
            container = stack.enter_context(av.open(str(stack.enter_context(atomic(path))), "w"))
            # H.264 needs even sides.
            width, height = (side + side % 2 for side in image.size)
            stream = container.add_stream(
                "libx264", 30, {"preset": "veryfast"}, width=width, height=height, time_base=_TICK
            )
            stack.callback(lambda: container.mux(stream.encode()))
        frame = av.VideoFrame.from_image(image)
        if time_s is None:
            time_s = last * _TICK + 1 / 30
        last = max(last + 1, round(time_s / _TICK))
        frame.pts = last
        frame.time_base = _TICK
        stream.container.mux(stream.encode(frame))

    stack = ExitStack()
    try:
        yield write
    finally:
        stack.close()
