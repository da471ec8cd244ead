"""`predict`: a Predictor over files, with its rows and drawings written as they come."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from gazezoo.console import say
from gazezoo.errors import GazezooError
from gazezoo.files import StrPath
from gazezoo.inference.drawing import annotate, drawing_paths, save_picture, video_writer
from gazezoo.inference.frames import Frame, to_frame, video_frames, webcam_frames
from gazezoo.inference.inputs import BoxFile, Item, find_inputs
from gazezoo.inference.predictor import Boxes, Prediction, Predictor
from gazezoo.inference.writing import row_writer
from gazezoo.model_folder import Model


@dataclass
class Summary:
    frames: int = 0
    rows: int = 0
    #: One message for each input that could not be read to its end.
    errors: list[str] = field(default_factory=list)


def predict(
    model: StrPath | Model | Predictor,
    inputs: StrPath | Sequence[StrPath],
    *,
    sequence: bool = False,
    boxes: Boxes | StrPath | None = None,
    out: StrPath | None = None,
    draw: StrPath | None = None,
) -> Summary:
    """Write a row for each face and frame to `out`, or print it. Pass a `Predictor` to choose its options.

    An input that cannot be read is reported in the summary, and the others are still processed.
    """
    items = find_inputs([inputs] if isinstance(inputs, str | os.PathLike) else inputs, sequence)
    drawings = {} if draw is None else drawing_paths(items, Path(draw))
    read = [item.path for item in items]
    if isinstance(boxes, str | os.PathLike):
        read.append(Path(boxes))
        boxes = BoxFile(Path(boxes), items)
    _refuse_overwriting(read, [*drawings.values(), *([] if out is None else [Path(out)])])
    predictor, summary = model if isinstance(model, Predictor) else Predictor(model), Summary()
    predictor.check(boxes)
    if predictor.config.data.synthetic:
        say("This model was trained on synthetic data, so its answers for real faces mean little.")
    if predictor.smooth and all(item.kind == "image" for item in items):
        raise GazezooError("--smooth needs the timestamps of a video or a webcam.")
    if len(set(predictor.engine.pattern.offsets)) > 1 and not sequence and any(item.kind == "image" for item in items):
        say("This model reads a window of frames, so each image fills a window alone. For a clip, add --sequence.")
    with row_writer(None if out is None else Path(out), lambda: bool(summary.errors)) as write:
        for _, group in groupby(items, key=lambda item: item.kind == "image" or id(item)):
            for frame_rows in _run(predictor, list(group), sequence, boxes, drawings, summary):
                summary.frames += 1
                summary.rows += len(frame_rows)
                for prediction in frame_rows:
                    write(prediction)
    return summary


def _refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        return (status := path.stat()).st_dev, status.st_ino

    read = {identity(path): path for path in inputs if path.exists()}
    for path in outputs:
        if path.exists() and identity(path) in read:
            raise GazezooError(
                f"Writing {path} would overwrite the input {read[identity(path)]}. Choose another place."
            )


def _run(
    predictor: Predictor,
    items: list[Item],
    sequence: bool,
    boxes: Boxes | None,
    drawings: dict[Path, Path],
    summary: Summary,
) -> Iterator[list[Prediction]]:
    """Each frame's predictions, for some images or for one video."""
    kind, path = items[0].kind, items[0].path

    def report(error: GazezooError) -> None:
        summary.errors.append(str(error))
        say(f"Error: {error}")

    def images() -> Iterator[Frame]:
        for number, item in enumerate(items):
            try:
                yield to_frame(item.path, number=number * sequence)
            except GazezooError as error:
                report(error)

    def video() -> Iterator[Frame]:
        try:
            yield from webcam_frames(str(path)) if kind == "webcam" else video_frames(path)
        except GazezooError as error:
            report(error)

    if kind == "image":
        stream = predictor.stream(images(), "clip" if sequence else "stills", boxes)
    else:
        stream = predictor.stream(video(), "live" if kind == "webcam" else "clip", boxes)
    with ExitStack() as stack:
        film = stack.enter_context(video_writer(drawings[path])) if drawings and kind != "image" else None
        for frame, found in stream:
            yield found
            if drawings:
                drawn = annotate(frame, found, None if predictor.cropped else predictor.camera(frame))
                if film:
                    film(drawn, frame.time_s)
                else:
                    save_picture(drawn, drawings[Path(frame.source)])
