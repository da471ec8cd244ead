"""`Predictor`: gaze in pictures and videos, from a model and a face detector."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch

from gazezoo.config.parts import create
from gazezoo.config.settings import flatten, refuse_rest, take, take_description, take_runtime
from gazezoo.config.specs import Part
from gazezoo.errors import GazezooError, unknown
from gazezoo.geometry import to_angles, unit
from gazezoo.inference import crops
from gazezoo.inference.camera import Intrinsics
from gazezoo.inference.engine import Engine, Example
from gazezoo.inference.frames import ColourOrder, Frame, Picture, is_webcam, moving_frames, to_frame
from gazezoo.inference.prediction import Prediction
from gazezoo.inference.tables import table_predictions
from gazezoo.inference.tracking import Smoother, Tracker
from gazezoo.inference.windows import SeenFrame, Sighting, examples_of, pattern_for
from gazezoo.interfaces.detector import Box, Detector, Face
from gazezoo.interfaces.samples import HEAD_POSE
from gazezoo.io.files import StrPath
from gazezoo.models.assembly import require_gaze
from gazezoo.models.loading import AnyModel, private_copy
from gazezoo.runtime.device import Runtime

#: The same boxes in every frame, or a function that gives a frame's boxes, by track number if it knows them.
Boxes = Sequence[Box] | Callable[[Frame], Sequence[Box] | Mapping[int, Box]]

_FRAMES_AT_ONCE = 8


class Predictor:
    """Runs a model on pictures and videos. It works on its own copy of the model, and changes nothing else.

    Args:
        model: A model folder, a published model's name, a `Model` or a `GazeModel`.
        cropped: Each picture is already the crop that the model takes, so no detector is needed.
        detector: See `gazezoo list detectors`.
        intrinsics: The camera's `(fx, fy, cx, cy)`, in pixels. By default they are guessed.
        smooth: A time constant in seconds, for videos and webcams.
        device, precision: By default, the fastest at hand.
        settings: `detector.KEY`, and `model.crop` and `model.label_frame` for a model that does not know them.

    Example:
        >>> predictor = gazezoo.Predictor("run/model")
        >>> [face.box for face in predictor("face.png", boxes=[(2, 2, 14, 14)])]
        [(2, 2, 14, 14)]
    """

    def __init__(
        self,
        model: AnyModel,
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
        runtime = Runtime.alone(take_runtime(layer))
        self._detector = Part(name=detector).given(take(layer, "detector"))
        description = take_description(layer)
        refuse_rest(layer, "predict")
        if not smooth >= 0:
            raise GazezooError("--smooth is a time in seconds, and cannot be negative.")
        self.smooth = smooth
        self.cropped = cropped
        self.intrinsics = None if intrinsics is None else _checked(intrinsics)

        loaded = private_copy(model).described(*description)
        self.config = loaded.config
        task = require_gaze(loaded.task)
        if task.predicts != "gaze":
            raise GazezooError(f"This model predicts {task.predicts}, not gaze. Score it with gazezoo eval.")
        if not cropped and not (self.config.crop and self.config.label_frame):
            raise GazezooError(
                "This model does not know what its crops are, or what its labels are measured against. Give it "
                "finished crops with --cropped, or tell it with --set model.crop=KIND --set model.label_frame=FRAME."
            )
        if not cropped and self.config.label_frame == "head":
            raise GazezooError("This model gives gaze relative to the head, not the camera. Use it with --cropped.")
        self.engine = Engine(loaded.network, runtime)
        self.pattern = self.engine.model.pattern

    @cached_property
    def detector(self) -> Detector:
        return create(Detector, self._detector)[0]

    def __call__(
        self, picture: Picture, *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> list[Prediction]:
        """Estimate the gaze of each face in a picture.

        Args:
            picture: A path, a PIL image or a uint8 array. With `cropped`, it may be a dict of one face's crops
                and input columns, such as `{"left": crop, "right": crop, "head_yaw_deg": 5, "head_pitch_deg": 0}`.
            boxes: Your own crop boxes, in place of the detector's.
            order: An array's colour order, `rgb` or `bgr`.

        Returns:
            One prediction for each face, from the image's left.
        """
        return self.batch([picture], boxes=boxes, order=order)[0]

    def batch(
        self, pictures: Iterable[Picture], *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> list[list[Prediction]]:
        """Each of several unrelated pictures' predictions. The arguments are as for one."""
        frames = (to_frame(picture, order) for picture in pictures)
        return [found for _, found in self.stream(frames, "stills", boxes)]

    def sequence(
        self, pictures: Iterable[Picture], *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> Iterator[Prediction]:
        """The predictions for pictures that are the frames of one clip, as they come."""
        frames = (to_frame(picture, order, number) for number, picture in enumerate(pictures))
        return (prediction for _, found in self.stream(frames, "clip", boxes) for prediction in found)

    def video(self, source: StrPath, *, boxes: Boxes | None = None) -> Iterator[Prediction]:
        """The predictions for a video file, or for `webcam:0`, as they come."""
        stream = self.stream(moving_frames(source), "live" if is_webcam(source) else "clip", boxes)
        return (prediction for _, found in stream for prediction in found)

    def table(self, path: StrPath, report: Callable[[GazezooError], None] | None = None) -> Iterator[Prediction]:
        """The predictions for a CSV file of crops, which needs no labels. `report` is told of unreadable images."""
        if not self.cropped:
            raise GazezooError(f"{path} is a table, whose images are taken as finished crops. Add --cropped.")
        return table_predictions(self.engine, path, self.config.label_frame, report)

    def camera(self, frame: Frame) -> Intrinsics:
        return self.intrinsics or Intrinsics.guess(*frame.image.size)

    def check(self, boxes: Boxes | None) -> None:
        """Refuse what this model cannot do on pictures, and load the detector if one is needed."""
        self.pattern.require_reach()
        if self.cropped:
            if boxes is not None:
                raise GazezooError("Give boxes or --cropped, not both.")
            return
        if others := [name for name in self.engine.input_names if name not in HEAD_POSE]:
            raise GazezooError(f"This model needs {others[0]}, which a picture does not give. Run it on a table.")
        if boxes is None:
            _ = self.detector
            return
        for kind in crops.crop_kinds(self.config, self.pattern.patches).values():
            if crops.is_warped(kind):
                raise GazezooError(f"A box is not enough for {kind} crops, which are cut along landmarks.")
        if self.engine.input_names:
            raise GazezooError("A box is not enough for this model, which takes the head's pose from landmarks.")

    def stream(
        self, frames: Iterable[Frame], kind: Literal["stills", "clip", "live"], boxes: Boxes | None = None
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        """Each frame with its predictions, holding only a few frames at a time.

        If `frames` raises an error, the frames before it are finished first.
        """
        self.check(boxes)
        in_time = kind != "stills"
        behind = self.pattern.behind if in_time else 0
        ahead = self.pattern.ahead if in_time else 0
        at_once = 1 if kind == "live" else _FRAMES_AT_ONCE
        tracker = Tracker()
        smoother = Smoother(self.smooth)
        # The frames before `answered` are held only for the windows of later ones.
        held: list[SeenFrame] = []
        answered = 0
        failure = None
        try:
            for frame in frames:
                held.append(self._look(frame, tracker if in_time else Tracker(), boxes))
                complete = len(held) - ahead
                if complete - answered >= at_once:
                    yield from self._answer(held, range(answered, complete), in_time, smoother)
                    held = held[max(0, complete - behind) :]
                    answered = min(complete, behind)
        except GazezooError as error:
            failure = error
        yield from self._answer(held, range(answered, len(held)), in_time, smoother)
        if failure:
            raise failure

    def _look(self, frame: Frame, tracker: Tracker, boxes: Boxes | None) -> SeenFrame:
        if self.cropped:
            return SeenFrame(frame, {0: self._as_given(frame)})
        if frame.patches:
            raise GazezooError("A dict holds finished crops. Make the Predictor with cropped=True.")
        camera = self.camera(frame)
        given = boxes(frame) if callable(boxes) else boxes
        if given is None:
            faces = sorted(self.detector.detect(frame.image), key=lambda face: face.box)
            sightings = [self._of_face(frame, face, camera) for face in faces]
        else:
            listed = given.values() if isinstance(given, Mapping) else given
            sightings = [self._sighting(crops.cut_box(frame.image, box, self.config, camera)) for box in listed]
        if isinstance(given, Mapping):
            tracks = list(given)
        else:
            tracks = tracker.update(frame.number, [sighting.box for sighting in sightings])
        return SeenFrame(frame, dict(zip(tracks, sightings, strict=True)))

    def _as_given(self, frame: Frame) -> Sighting:
        images = frame.patches or {"": frame.image}
        pattern_for(self.engine.model, list(images))
        for name in frame.columns.keys() - self.engine.input_names:
            raise GazezooError(unknown("input of this model:", name, self.engine.input_names))
        given = {name: self.engine.crop(image, frame.columns) for name, image in images.items()}
        return Sighting((0, 0, *frame.image.size), given, dict.fromkeys(images, np.eye(3)))

    def _of_face(self, frame: Frame, face: Face, camera: Intrinsics) -> Sighting:
        cut = crops.cut_face(frame.image, face, self.config, camera, self.pattern.patches)
        return self._sighting(cut, crops.HeadPose.of(face, camera) if self.engine.input_names else None)

    def _sighting(self, cut: crops.Cut, pose: crops.HeadPose | None = None) -> Sighting:
        found = {}
        for name, (image, to_camera) in cut.patches.items():
            cells = {}
            if pose:
                # In this crop's own frame, as the labels are.
                head = to_angles(torch.from_numpy(np.linalg.solve(to_camera, pose.direction)))
                cells = dict(zip(HEAD_POSE, (head.yaw_deg.item(), head.pitch_deg.item()), strict=True))
            found[name] = self.engine.crop(image, cells)
        return Sighting(cut.box, found, {name: patch.to_camera for name, patch in cut.patches.items()})

    def _answer(
        self, held: list[SeenFrame], places: range, in_time: bool, smoother: Smoother
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        examples: list[Example] = []
        matrices = []
        # Each face's places among the examples.
        spans = {}
        for place in places:
            for track in held[place].by_track:
                start = len(examples)
                for example, matrix in examples_of(self.engine.model, held, place, track, in_time):
                    examples.append(example)
                    matrices.append(matrix)
                spans[place, track] = slice(start, len(examples))
        if examples:
            directions, uncertainties = self.engine.run(examples)
            in_camera = unit(np.einsum("nij,nj->ni", matrices, directions))

        for place in places:
            frame, sightings = held[place]
            found = []
            for track, sighting in sightings.items():
                own = spans[place, track]
                gaze = unit(in_camera[own].sum(0))
                if self.smooth and frame.time_s is not None:
                    gaze = smoother.update(track, frame.time_s, gaze)
                found.append(
                    Prediction.along(
                        gaze,
                        source=frame.source,
                        frame=frame.number,
                        time_s=frame.time_s,
                        track=track,
                        box=sighting.box,
                        uncertainty_deg=None if uncertainties is None else float(uncertainties[own].mean()),
                        label_frame=self.config.label_frame if self.cropped else "camera",
                    )
                )
            yield frame, found


def _checked(intrinsics: Sequence[float]) -> Intrinsics:
    if not (len(intrinsics) == 4 and all(map(math.isfinite, intrinsics)) and min(intrinsics[:2]) > 0):
        raise GazezooError("The intrinsics are four numbers in pixels, fx,fy,cx,cy, with fx and fy above zero.")
    return Intrinsics(*intrinsics)
