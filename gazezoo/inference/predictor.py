"""`Predictor`: gaze in pictures and videos, from a model and a face detector."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np

from gazezoo.config.settings import flatten, refuse_rest, take, take_description, take_runtime
from gazezoo.config.specs import Part
from gazezoo.errors import GazezooError
from gazezoo.geometry import unit
from gazezoo.inference.boxes import Boxes, Hint
from gazezoo.inference.camera import Intrinsics, checked_intrinsics, require_fit
from gazezoo.inference.cutter import Cutter
from gazezoo.inference.engine import Engine, Example
from gazezoo.inference.faces import FaceFinder, Follower
from gazezoo.inference.frames import ColourOrder, Frame, Picture, is_webcam, moving_frames, to_frame
from gazezoo.inference.prediction import UNSEEN_DEG, Prediction
from gazezoo.inference.tables import table_predictions
from gazezoo.inference.tracking import Smoother, Tracker
from gazezoo.inference.windows import SeenFrame, Sighting, examples_of
from gazezoo.interfaces.detector import Detector
from gazezoo.interfaces.samples import HEAD_POSE
from gazezoo.io.files import StrPath
from gazezoo.io.messages import log
from gazezoo.models.assembly import require_gaze
from gazezoo.models.loading import AnyModel, private_copy
from gazezoo.runtime.device import Runtime

_FRAMES_AT_ONCE = 8
_PIXELS_AT_ONCE = 20_000_000
#: For crops of up to this many pixels, casting to bfloat16 takes longer than it saves.
_QUICKER_IN_FLOAT32 = 48 * 32
#: A video that claims more frames a second than this is taken to have this many.
_FASTEST_HZ = 240

Report = Callable[[GazezooError], None]


class Predictor:
    """Runs a model on pictures and videos. It works on its own copy of the model, and changes nothing else.

    Args:
        model: A model folder, a published model's name, a `Model` or a `GazeModel`.
        cropped: Each picture is already the crop that the model takes, so no detector is needed.
        detector: See `gazezoo list detectors`. By default `near` for a model that takes eye crops, and
            otherwise `yunet` where it can be had.
        locator: See `gazezoo list locators`.
        intrinsics: The camera's `(fx, fy, cx, cy)`, in pixels. By default they are guessed.
        smooth: A time constant in seconds, for videos and webcams.
        device, precision: By default, the fastest at hand.
        settings: `detector.KEY` and `locator.KEY`; `model.crop` and `model.label_frame` for a model that does
            not know them; and `trust=intrinsics` for pictures that were cut from the side of a camera's frame.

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
        detector: str | None = None,
        locator: str = "eyes",
        intrinsics: Sequence[float] | None = None,
        smooth: float = 0,
        device: str | None = None,
        precision: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        layer = flatten({"device": device, "precision": precision, "settings": settings})
        self.runtime = Runtime.alone(take_runtime(layer))
        detector_part = Part(name=detector or "").given(take(layer, "detector"))
        locator_part = Part(name=locator).given(take(layer, "locator"))
        description = take_description(layer)
        self._trusts_intrinsics = layer.get("trust") == "intrinsics" and bool(layer.pop("trust"))
        refuse_rest(layer, "predict")
        if not smooth >= 0:
            raise GazezooError("--smooth is a time in seconds, and cannot be negative.")
        self.smooth = smooth
        self.cropped = cropped
        self.intrinsics = None if intrinsics is None else checked_intrinsics(intrinsics)

        loaded = private_copy(model).described(*description)
        self.config = loaded.config
        task = require_gaze(loaded.task)
        if task.predicts != "gaze":
            raise GazezooError(f"This model predicts {task.predicts}, not gaze. Score it with gazezoo eval.")
        if not cropped and not (self.config.crop and self.config.label_frame):
            raise GazezooError(
                "This model does not know what its crops are, or what its labels are measured against. Give it "
                "finished crops with --cropped, or tell it with --set model.crop=KIND --set model.label_frame=FRAME. "
                "Crops are head, face, normalized-face or eye; label frames are camera-ray, camera or normalized."
            )
        if not cropped and self.config.label_frame == "head":
            raise GazezooError("This model gives gaze relative to the head, not the camera. Use it with --cropped.")
        is_small = task.spec.input.width * task.spec.input.height <= _QUICKER_IN_FLOAT32
        if is_small and self.runtime.spec.precision == "auto" and self.runtime.device.type == "cpu":
            self.runtime = self.runtime.but(precision="fp32")
        self.engine = Engine(loaded.network, self.runtime)
        self.pattern = self.engine.model.pattern
        self._cutter = Cutter(self.engine, self.config)
        #: Whether its rows have `eyes` and the fields that come with them.
        self.locates_eyes = not cropped and self._cutter.needs_pose
        self._faces = FaceFinder(detector_part, locator_part, self.locates_eyes, self._cutter.sees_only_eyes)

    @property
    def detector(self) -> Detector:
        return self._faces.detector

    def __call__(
        self, picture: Picture, *, boxes: Boxes | None = None, order: ColourOrder | None = None
    ) -> list[Prediction]:
        """Estimate the gaze of each face in a picture.

        Args:
            picture: A path, a PIL image or a uint8 array. With `cropped`, it may be a dict of one face's crops
                and input columns, such as `{"left": crop, "right": crop, "head_yaw_deg": 5, "head_pitch_deg": 0}`.
            boxes: In place of the detector, for each face the crop's box or a guess at its eyes, `[[x, y], [x, y]]`.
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

    def table(self, path: StrPath, report: Report | None = None) -> Iterator[Prediction]:
        """The predictions for a CSV file of crops, which needs no labels. `report` is told of unreadable images."""
        if not self.cropped:
            raise GazezooError(f"{path} is a table, whose images are taken as finished crops. Add --cropped.")
        return table_predictions(self.engine, path, self.config.label_frame, report)

    def camera(self, frame: Frame) -> Intrinsics:
        if self.intrinsics is None:
            return Intrinsics.guess(*frame.image.size)
        if not self._trusts_intrinsics:
            require_fit(self.intrinsics, frame.image.size, frame.source or "The picture")
        return self.intrinsics

    def check(self, boxes: Boxes | None) -> None:
        """Refuse what this model cannot do on pictures, and load the detector if one is needed."""
        self.pattern.require_reach()
        if self.cropped:
            if boxes is not None:
                raise GazezooError("Give boxes or --cropped, not both.")
            return
        if others := [name for name in self.engine.required_inputs if name not in HEAD_POSE]:
            raise GazezooError(f"This model needs {others[0]}, which a picture does not give. Run it on a table.")
        if boxes is None:
            _ = self.detector
        elif not callable(boxes):
            hints = [Hint.of(given) for given in boxes]
            if self.locates_eyes and any(hint.eyes is None for hint in hints):
                raise _box_is_not_enough()

    def stream(
        self,
        frames: Iterable[Frame],
        kind: Literal["stills", "clip", "live"],
        boxes: Boxes | None = None,
        report: Report | None = None,
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        """Each frame with its predictions, holding only a few frames at a time.

        If `frames` raises an error, the frames before it are finished first. `report` is told of each line of a
        boxes file that does not fit its picture, which would otherwise end the run.
        """
        self.check(boxes)
        frames = iter(frames)
        opening = next(frames, None)
        if opening is None:
            return
        stride = 0 if kind == "stills" else self._stride(opening)
        behind = self.pattern.behind * stride
        ahead = self.pattern.ahead * stride
        tracker = Tracker()
        follower = Follower(self._faces)
        smoother = Smoother(self.smooth)
        # The frames before `answered` are held only for the windows of later ones.
        held: list[SeenFrame] = []
        answered = 0
        failure = None
        try:
            for frame in chain([opening], frames):
                if kind == "stills":
                    tracker = Tracker()
                    follower = Follower(self._faces)
                held.append(self._look(frame, tracker, follower, boxes, report))
                complete = len(held) - ahead
                pixels = sum(seen.frame.image.width * seen.frame.image.height for seen in held[answered:complete])
                at_once = 1 if kind == "live" or pixels > _PIXELS_AT_ONCE else _FRAMES_AT_ONCE
                if complete - answered >= at_once:
                    yield from self._answer(held, range(answered, complete), stride, smoother)
                    held = held[max(0, complete - behind) :]
                    answered = min(complete, behind)
        except GazezooError as error:
            failure = error
        yield from self._answer(held, range(answered, len(held)), stride, smoother)
        if failure:
            raise failure

    def _stride(self, frame: Frame) -> int:
        """How many of a video's frames make one step of the windows that the model was trained on."""
        if not (frame.rate_hz and self.config.frame_rate_hz):
            return 1
        return max(1, round(min(frame.rate_hz, _FASTEST_HZ) / self.config.frame_rate_hz))

    def _look(
        self, frame: Frame, tracker: Tracker, follower: Follower, boxes: Boxes | None, report: Report | None
    ) -> SeenFrame:
        if self.cropped:
            return SeenFrame(frame, {0: self._cutter.as_given(frame)})
        if frame.patches:
            raise GazezooError("A dict holds finished crops. Make the Predictor with cropped=True.")
        camera = self.camera(frame)
        given = boxes(frame) if callable(boxes) else boxes
        if given is None:
            found = [self._cutter.of_face(frame, face, camera) for face in follower.faces(frame.image)]
            if not all(found):
                log.warning(f"{frame.source or 'The picture'}, frame {frame.number}: a face shows no eyes, so no row.")
        else:
            listed = given.values() if isinstance(given, Mapping) else given
            found = [self._of_hint(frame, Hint.of(one), camera, report) for one in listed]
        sightings = [sighting for sighting in found if sighting]
        if isinstance(given, Mapping):
            tracks = [track for track, sighting in zip(given, found, strict=True) if sighting]
        else:
            tracks = tracker.update(frame.number, [sighting.box for sighting in sightings])
        return SeenFrame(frame, dict(zip(tracks, sightings, strict=True)))

    def _of_hint(self, frame: Frame, hint: Hint, camera: Intrinsics, report: Report | None) -> Sighting | None:
        source = frame.source or "The picture"
        if hint.box is not None and not self._cutter.needs_pose:
            try:
                return self._cutter.of_box(frame, hint.box, camera)
            except GazezooError as error:
                named = GazezooError(": ".join(filter(None, [hint.origin, frame.source, str(error)])))
                if not (report and hint.origin):
                    raise named from error
                report(named)
                return None
        if hint.eyes is None:
            raise _box_is_not_enough()
        face = self._faces.near(frame.image, hint.eyes)
        if face is None:
            log.warning(f"{source}, frame {frame.number}: no eyes were found near {hint.eyes.tolist()}, so no row.")
            return None
        return self._cutter.of_face(frame, face, camera)

    def _answer(
        self, held: list[SeenFrame], places: range, stride: int, smoother: Smoother
    ) -> Iterator[tuple[Frame, list[Prediction]]]:
        examples: list[Example] = []
        matrices = []
        # Each face's places among the examples.
        spans = {}
        for place in places:
            for track in held[place].by_track:
                start = len(examples)
                for example, matrix in examples_of(self.engine.model, held, place, track, stride):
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
                prediction = Prediction.along(
                    gaze,
                    source=frame.source,
                    frame=frame.number,
                    time_s=frame.time_s,
                    track=track,
                    box=sighting.box,
                    uncertainty_deg=None if uncertainties is None else float(uncertainties[own].mean()),
                    label_frame=self.config.label_frame if self.cropped else "camera",
                )
                if sighting.eyes and sighting.pose:
                    prediction = prediction.with_eyes(sighting.eyes, sighting.pose)
                elif self.locates_eyes and self._cutter.sees_only_eyes:
                    prediction = prediction.doubted(UNSEEN_DEG)
                found.append(prediction)
            yield frame, found


def _box_is_not_enough() -> GazezooError:
    return GazezooError(
        "A box is not enough for this model, which needs the eyes' landmarks. Leave the box out, or give --boxes "
        'lines with a guess at the eyes: {"eyes": [[x, y], [x, y]]}.'
    )
