"""`predict`: a Predictor over files, with its rows and drawings written as they come."""

import os
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from gazezoo.errors import GazezooError
from gazezoo.inference.boxes import Boxes, BoxFile
from gazezoo.inference.drawing import annotate, check_drawing, drawing_paths, video_writer
from gazezoo.inference.frames import Frame, Picture, moving_frames, to_frame
from gazezoo.inference.inputs import Item, find_inputs, group_by_patch
from gazezoo.inference.prediction import Prediction
from gazezoo.inference.predictor import Predictor
from gazezoo.inference.writing import check_rows_file, row_writer
from gazezoo.io.files import StrPath, remove_partials_of
from gazezoo.io.messages import log
from gazezoo.io.output import save_picture
from gazezoo.models.loading import AnyModel

_RECENT_ERRORS = 100


@dataclass
class Summary:
    frames: int = 0
    rows: int = 0
    #: One message for each input that could not be read whole, and each line of boxes that could not be used.
    errors: list[str] = field(default_factory=list)

    def report(self, error: GazezooError) -> None:
        # A bad box that holds for every frame of a video is said once.
        if str(error) in self.errors[-_RECENT_ERRORS:]:
            return
        self.errors.append(str(error))
        log.error(f"Error: {error}")


def predict(
    model: AnyModel | Predictor,
    inputs: StrPath | Sequence[StrPath],
    *,
    sequence: bool = False,
    boxes: Boxes | StrPath | None = None,
    out: StrPath | None = None,
    draw: StrPath | None = None,
) -> Summary:
    """Write a row for each face and frame. An input that cannot be read is reported, and the others go on.

    Args:
        model: A model, or a `Predictor` if you want to choose its options.
        inputs: Images, folders, videos, `webcam:0`, or for a cropped `Predictor` tables of crops.
        sequence: The images, in name order, are the frames of one clip.
        boxes: Your own crop boxes or guesses at the eyes, or a JSON Lines file of them.
        out: A .jsonl or .csv file. Without it, the rows are printed.
        draw: An annotated image or video to write, or a folder for several.

    Returns:
        The number of `frames` and `rows`, and the `errors`.

    Example:
        >>> predictor = gazezoo.Predictor("run/model", cropped=True)
        >>> gazezoo.predict(predictor, "face.png", out="gaze.csv", draw="arrow.png").rows
        1
    """
    items = find_inputs([inputs] if isinstance(inputs, str | os.PathLike) else inputs, sequence)
    if draw is not None:
        # An earlier run's drawings are no input, where they lie in a subfolder of one.
        drawn = Path(draw).resolve()
        items = [item for item in items if not _is_in_subfolder(item, drawn)] or items
    if (draw is not None or boxes is not None) and any(item.kind == "table" for item in items):
        raise GazezooError("A table takes no --draw and no boxes. Give its images themselves for those.")
    drawings = {} if draw is None else drawing_paths(items, Path(draw))
    read = [item.path for item in items]
    written = list(drawings.values())
    if isinstance(boxes, str | os.PathLike):
        read.append(Path(boxes))
        boxes = BoxFile(Path(boxes), [item.path for item in items])
    if out is not None:
        written.append(Path(out))
    _refuse_overwriting(read, written)
    if out is not None:
        check_rows_file(Path(out))
    for drawing in drawings.values():
        check_drawing(drawing)

    started = time.time()
    predictor = model if isinstance(model, Predictor) else Predictor(model)
    _check(predictor, items, sequence, boxes)
    log.info(f"Running on {predictor.runtime}.")
    summary = Summary()
    faceless = 0
    with row_writer(None if out is None else Path(out), lambda: bool(summary.errors), predictor.locates_eyes) as write:
        # Consecutive images go through together, and anything else alone.
        for _, group in groupby(items, key=lambda item: item.kind == "image" or id(item)):
            with closing(_run(predictor, list(group), sequence, boxes, drawings, summary)) as frames:
                for predictions in frames:
                    summary.frames += 1
                    summary.rows += len(predictions)
                    faceless += not predictions
                    for prediction in predictions:
                        write(prediction)
    remove_partials_of(written, older_than=started)
    if isinstance(boxes, BoxFile):
        boxes.warn_of_unused_lines()
    if faceless and boxes is None:
        advice = predictor.detector.advice
        log.warning(f"No face was found in {faceless:,} of {summary.frames:,} frames. {advice}".strip())
    return summary


def _is_in_subfolder(item: Item, folder: Path) -> bool:
    subfolders = item.path.parents[: len(item.name.parts) - 1]
    return any(subfolder.name == folder.name and subfolder.resolve() == folder for subfolder in subfolders)


def _check(predictor: Predictor, items: list[Item], sequence: bool, boxes: Boxes | None) -> None:
    kinds = {item.kind for item in items}
    if kinds != {"table"}:
        predictor.check(boxes)
    if predictor.smooth and kinds <= {"image", "table"}:
        raise GazezooError("--smooth needs the timestamps of a video or a webcam.")
    if predictor.config.data.synthetic and not predictor.config.data.lifelike:
        log.warning("This model was trained on synthetic data, so its answers for real faces mean little.")
    if len(set(predictor.pattern.offsets)) > 1 and not sequence and "image" in kinds:
        log.warning("This model reads a window of frames, so each image fills one alone. For a clip, add --sequence.")
    if predictor.cropped and predictor.pattern.patches and predictor.pattern.views_are_optional and kinds != {"table"}:
        log.warning("This model was fitted on several patches, and sees each crop alone here. A table gives it all.")


def _refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    read = {identity(path): path for path in inputs if os.path.exists(path)}
    for path in outputs:
        if os.path.exists(path) and identity(path) in read:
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
) -> Generator[list[Prediction], None, None]:
    """Each frame's predictions, for some images, or for one video or table."""
    first = items[0]
    if first.kind == "table":
        yield from ([prediction] for prediction in predictor.table(first.path, summary.report))
        return
    if first.kind == "image":
        frames = _still_frames(predictor, items, sequence, summary)
        stream = predictor.stream(frames, "clip" if sequence else "stills", boxes, summary.report)
    else:
        frames = _until_an_error(moving_frames(first.path), summary)
        stream = predictor.stream(frames, "live" if first.kind == "webcam" else "clip", boxes, summary.report)

    with ExitStack() as stack:
        film = None
        if drawings and first.kind != "image":
            earlier_errors = len(summary.errors)
            film = stack.enter_context(video_writer(drawings[first.path], lambda: len(summary.errors) > earlier_errors))
        for frame, found in stream:
            yield found
            if not drawings:
                continue
            drawn = annotate(frame, found, None if predictor.cropped else predictor.camera(frame))
            if film:
                film(drawn, frame.time_s)
            else:
                save_picture(drawn, drawings[Path(frame.source)])


def _still_frames(predictor: Predictor, items: list[Item], sequence: bool, summary: Summary) -> Iterator[Frame]:
    patches = predictor.pattern.patches
    pictures: Sequence[Picture] = [item.path for item in items]
    if predictor.cropped and patches and not predictor.pattern.views_are_optional:
        pictures = group_by_patch(items, patches)
    for number, picture in enumerate(pictures):
        try:
            if isinstance(picture, dict) and (lacking := [patch for patch in patches if patch not in picture]):
                raise GazezooError(f"{next(iter(picture.values()))}: no {lacking[0]} crop is named like it")
            yield to_frame(picture, number=number if sequence else 0)
        except GazezooError as error:
            summary.report(error)


def _until_an_error(frames: Iterator[Frame], summary: Summary) -> Iterator[Frame]:
    try:
        yield from frames
    except GazezooError as error:
        summary.report(error)
