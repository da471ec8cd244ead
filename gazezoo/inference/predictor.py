"""`Predictor`: gaze in pictures and videos, from a model and a face detector."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from gazezoo.config import Part
from gazezoo.errors import GazezooError
from gazezoo.files import StrPath
from gazezoo.geometry import to_angles, unit
from gazezoo.inference import crops
from gazezoo.inference.camera import Intrinsics
from gazezoo.inference.engine import Engine, Shot
from gazezoo.inference.frames import WEBCAM, ColourOrder, Frame, Picture, to_frame, video_frames, webcam_frames
from gazezoo.inference.tracking import Smoother, Tracker
from gazezoo.interfaces.detector import Box, Detector
from gazezoo.loading import gaze_task, load_model
from gazezoo.memory import borrowing
from gazezoo.model_folder import Model
from gazezoo.parts import create
from gazezoo.runtime import Runtime
from gazezoo.settings import flatten, refuse_rest, take, take_description, take_runtime

#: The same boxes in every frame, or a function that gives a frame's boxes, by track number if it knows them.
Boxes = Sequence[Box] | Callable[[Frame], Sequence[Box] | Mapping[int, Box]]

_FRAMES_AT_ONCE = 8


@dataclass(frozen=True)
class Prediction:
    source: str
    frame: int
    time_s: float | None
    track: int
    box: Box
    yaw_deg: float
    pitch_deg: float
    uncertainty_deg: float | None
    #: A unit vector in OpenCV's axes.
    gaze: tuple[float, float, float]
    #: `camera`, or for a crop given as such, the model's own label frame.
    label_frame: str | None


class _Sighting(NamedTuple):
    box: Box
    shots: list[Shot]
    to_camera: list[np.ndarray]


class _Seen(NamedTuple):
    frame: Frame
    tracks: dict[int, _Sighting]


class Predictor:
    """With `cropped`, each picture is already the crop that the model takes, and no detector is needed.

    `smooth` is a time constant in seconds, for videos and webcams.
    """

    def __init__(
        self,
        model: StrPath | Model,
        *,
        cropped: bool = False,
        detector: str = "yunet",
        intrinsics: Sequence[float] | None = None,
        smooth: float = 0,
        device: str | None = None,
        precision: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        layer = flatten({"device": device, "precision": precision, "settings": settings})
        runtime, self._detector = Runtime(take_runtime(layer)), Part(name=detector).given(take(layer, "detector"))
        with borrowing():
            loaded = load_model(model).described(*take_description(layer))
        refuse_rest(layer, "predict")
        self.config, self.cropped, self.smooth, task = loaded.config, cropped, smooth, gaze_task(loaded)
        if task.predicts != "gaze":
            raise GazezooError(f"This model predicts {task.predicts}, not gaze. Score it with gazezoo eval.")
        if not cropped and not (self.config.crop and self.config.label_frame):
            raise GazezooError(
                "This model does not know what its crops are, or what its labels are measured against. Give it "
                "finished crops with --cropped, or tell it with --set model.crop=KIND --set model.label_frame=FRAME."
            )
        if not cropped and self.config.label_frame == "head":
            raise GazezooError("This model gives gaze relative to the head, not the camera. Use it with --cropped.")
        if intrinsics is not None and not (
            len(intrinsics) == 4 and all(map(math.isfinite, intrinsics)) and min(intrinsics[:2]) > 0
        ):
            raise GazezooError("The intrinsics are four numbers in pixels, fx,fy,cx,cy, with fx and fy above zero.")
        if not smooth >= 0:
            raise GazezooError("--smooth is a time in seconds, and cannot be negative.")
        self.intrinsics = None if intrinsics is None else Intrinsics(*intrinsics)
        with borrowing():
            self.engine = Engine(copy.deepcopy(task) if isinstance(model, Model) else task, runtime)

    @cached_property
    def detector(self) -> Detector:
        return create(Detector, self._detector)[0]

    def __call__(
        self, picture: Picture, *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> list[Prediction]:
        """One prediction for each face, from the image's left. An array needs its colour `order`."""
        return self.batch([picture], boxes=boxes, order=order)[0]

    def batch(
        self, pictures: Iterable[Picture], *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> list[list[Prediction]]:
        """Each of several unrelated pictures' predictions."""
        frames = (to_frame(picture, order) for picture in pictures)
        return [found for _, found in self.stream(frames, "stills", boxes)]

    def sequence(
        self, pictures: Iterable[Picture], *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> Iterator[Prediction]:
        """The pictures are the frames of one clip."""
        frames = (to_frame(picture, order, number) for number, picture in enumerate(pictures))
        return (prediction for _, found in self.stream(frames, "clip", boxes) for prediction in found)

    def video(self, source: StrPath, *, boxes: Boxes | None = None) -> Iterator[Prediction]:
        """A video file, or `webcam:0`."""
        live = str(source).startswith(WEBCAM)
        frames = webcam_frames(str(source)) if live else video_frames(Path(source))
        return (
            prediction for _, found in self.stream(frames, "live" if live else "clip", boxes) for prediction in found
        )

    def camera(self, frame: Frame) -> Intrinsics:
        return self.intrinsics or Intrinsics.guess(*frame.image.size)

    def check(self, boxes: Boxes | None) -> None:
        """Refuse boxes that this model cannot use, or load the detector that stands in for them."""
        if boxes is None:
            _ = self.cropped or self.detector
        elif self.cropped:
            raise GazezooError("Give boxes or --cropped, not both.")
        elif crops.is_warped(self.config):
            raise GazezooError(f"A box is not enough for {self.config.crop} crops, which are cut along landmarks.")

    def stream(
        self, frames: Iterable[Frame], kind: Literal["stills", "clip", "live"], boxes: Boxes | None = None
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        """Each frame with its predictions, holding only a few frames at a time.

        If `frames` raises an error, the frames before it are finished first.
        """
        self.check(boxes)
        pattern, tracker, smoother = self.engine.pattern, Tracker(), Smoother(self.smooth)
        behind, ahead = (0, 0) if kind == "stills" else (pattern.behind, pattern.ahead)
        at_once = 1 if kind == "live" else _FRAMES_AT_ONCE
        held: list[_Seen] = []
        start, failure = 0, None
        try:
            for frame in frames:
                held.append(self._look(frame, Tracker() if kind == "stills" else tracker, boxes))
                if len(held) - start - ahead >= at_once:
                    stop = len(held) - ahead
                    yield from self._answer(held, range(start, stop), kind != "stills", smoother)
                    held, start = held[max(0, stop - behind) :], min(stop, behind)
        except GazezooError as error:
            failure = error
        yield from self._answer(held, range(start, len(held)), kind != "stills", smoother)
        if failure:
            raise failure

    def _look(self, frame: Frame, tracker: Tracker, boxes: Boxes | None) -> _Seen:
        image, camera = frame.image, self.camera(frame)
        given = boxes(frame) if callable(boxes) else boxes
        if self.cropped:
            cuts = [crops.Cut((0, 0, *image.size), [(image, np.eye(3))])]
            given = {0: cuts[0].box}
        elif given is None:
            faces = sorted(self.detector.detect(image), key=lambda face: face.box)
            cuts = [crops.cut_face(image, face, self.config, camera) for face in faces]
        else:
            listed = given.values() if isinstance(given, Mapping) else given
            cuts = [crops.cut_box(image, box, self.config, camera) for box in listed]
        tracks = list(given) if isinstance(given, Mapping) else tracker.update(frame.number, [cut.box for cut in cuts])
        sightings = [
            _Sighting(cut.box, [self.engine.shot(crop) for crop, _ in cut.crops], [turn for _, turn in cut.crops])
            for cut in cuts
        ]
        return _Seen(frame, dict(zip(tracks, sightings, strict=True)))

    def _answer(
        self, held: list[_Seen], places: range, in_time: bool, smoother: Smoother
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        examples = [
            [_toward(held, place, track, offset * in_time).shots[crop] for offset in self.engine.pattern.offsets]
            for place in places
            for track, sighting in held[place].tracks.items()
            for crop in range(len(sighting.shots))
        ]
        directions, uncertainties = self.engine.run(examples) if examples else (np.empty((0, 3)), None)
        done = 0
        for frame, tracks in (held[place] for place in places):
            found = []
            for track, (box, shots, to_camera) in tracks.items():
                own, done = slice(done, done + len(shots)), done + len(shots)
                gaze = unit(unit(np.einsum("nij,nj->ni", to_camera, directions[own])).sum(0))
                if self.smooth and frame.time_s is not None:
                    gaze = smoother.update(track, frame.time_s, gaze)
                angles = to_angles(torch.from_numpy(gaze))
                found.append(
                    Prediction(
                        source=frame.source,
                        frame=frame.number,
                        time_s=frame.time_s,
                        track=track,
                        box=box,
                        yaw_deg=angles.yaw_deg.item(),
                        pitch_deg=angles.pitch_deg.item(),
                        uncertainty_deg=None if uncertainties is None else float(uncertainties[own].mean()),
                        gaze=tuple(gaze.tolist()),
                        label_frame=self.config.label_frame if self.cropped else "camera",
                    )
                )
            yield frame, found


def _toward(held: list[_Seen], place: int, track: int, offset: int) -> _Sighting:
    """A track's sighting `offset` frames away, or the last one on the way there."""
    step = 1 if offset > 0 else -1
    for _ in range(abs(offset)):
        if not 0 <= place + step < len(held) or track not in held[place + step].tracks:
            break
        place += step
    return held[place].tracks[track]
