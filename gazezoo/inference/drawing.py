"""Annotated pictures and videos."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from gazezoo.errors import GazezooError, import_extra
from gazezoo.geometry import ray_frame
from gazezoo.inference.camera import Intrinsics
from gazezoo.inference.frames import Frame
from gazezoo.inference.inputs import Item
from gazezoo.inference.prediction import UNSEEN_DEG, Prediction
from gazezoo.io.output import MARK, MARKED_PICTURES, growing, is_our_picture, refuse_foreign
from gazezoo.io.video import IMAGE_SUFFIXES, VIDEO_SUFFIXES, comment_of
from gazezoo.reports.pictures import PREDICTION, TRUTH, draw_arrow

_DRAWN_VIDEO = (".mp4", ".mov", ".mkv")
_DRAWN_PICTURES = sorted(IMAGE_SUFFIXES - {".heic", ".heif"})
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
        if camera and prediction.eyes:
            _draw_from_eyes(image, prediction, camera, side)
            continue
        gaze = ray_frame(camera.ray(*centre)) @ prediction.gaze if camera else prediction.gaze
        draw_arrow(image, centre, gaze, side * (0.8 if camera else 0.48), PREDICTION)
    return image


def _draw_from_eyes(image: Image.Image, prediction: Prediction, camera: Intrinsics, side: float) -> None:
    """Eyes seldom turn far, so their arrows are long. Shut eyes get a dash instead."""
    assert prediction.eyes is not None
    width = max(2, round(side / 70))
    gaze = ray_frame(camera.ray(*np.mean(prediction.eyes, axis=0))) @ prediction.gaze
    for x, y in prediction.eyes:
        if (prediction.uncertainty_deg or 0) >= UNSEEN_DEG:
            ImageDraw.Draw(image).line([x - side / 16, y, x + side / 16, y], PREDICTION, width)
        else:
            draw_arrow(image, (x, y), gaze, 1.8 * side, PREDICTION, width)


def drawing_paths(items: Sequence[Item], target: Path) -> dict[Path, Path]:
    """Where each input's drawing goes: `target` itself, or a file in that folder."""
    if target.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        if len(items) > 1:
            raise GazezooError(f"--draw {target} is one file, and there are {len(items)} inputs. Name a folder.")
        suffixes = _DRAWN_PICTURES if items[0].kind == "image" else _DRAWN_VIDEO
        if target.suffix.lower() not in suffixes:
            raise GazezooError(f"The drawing of {items[0].path} must end in one of {', '.join(suffixes)}.")
        return {items[0].path: target}
    paths: dict[Path, Path] = {}
    owners: dict[Path, Path] = {}
    for item in items:
        kept = item.name.suffix.lower() in (MARKED_PICTURES if item.kind == "image" else _DRAWN_VIDEO)
        added = ".png" if item.kind == "image" else ".mp4"
        path = target / (item.name if kept else f"{item.name}{added}")
        if owners.setdefault(path, item.path) != item.path:
            raise GazezooError(f"{owners[path]} and {item.path} would both be drawn as {path}. Draw them apart.")
        paths[item.path] = path
    return paths


def check_drawing(path: Path) -> None:
    if path.suffix.lower() in _DRAWN_VIDEO:
        refuse_foreign(path, lambda older: comment_of(older) == MARK)
    else:
        refuse_foreign(path, is_our_picture)


@contextmanager
def video_writer(path: Path, failed: Callable[[], bool]) -> Iterator[Callable[[Image.Image, float | None], None]]:
    """H.264 without sound, with the input's timestamps. If the input `failed`, it replaces no older drawing."""
    av = import_extra("av", "video")
    stream: Any = None
    last = -1

    def write(image: Image.Image, time_s: float | None) -> None:
        nonlocal stream, last
        if stream is None:
            container = stack.enter_context(av.open(str(scratch), "w"))
            container.metadata["comment"] = MARK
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

    with growing(path, lambda _: failed()) as scratch, ExitStack() as stack:
        yield write
