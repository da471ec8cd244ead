"""One person's pictures, each with its exact labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from gazezoo.geometry import degrees_of_rotation, rotation_from_degrees
from gazezoo_plugins.rendered.backdrop import draw_backdrop
from gazezoo_plugins.rendered.camera import Camera
from gazezoo_plugins.rendered.glasses import lens_reflection
from gazezoo_plugins.rendered.lighting import Lamps
from gazezoo_plugins.rendered.motion import AHEAD, draw_moments
from gazezoo_plugins.rendered.person import Person, draw_person
from gazezoo_plugins.rendered.posing import EYE_POINTS, Pose, pose
from gazezoo_plugins.rendered.sensor import Sensor
from gazezoo_plugins.rendered.template import Template

#: The person's own eyes, from the picture's left.
EYES = ("right", "left")
PATCHES = ("head", "face", *EYES, "frame")
#: `predict` takes everybody's eyes to be this far apart, and cuts these spans around these points.
_BETWEEN_EYES_MM = 63
_EYE_SPAN_MM = 40
_LEVEL_FACE = (np.array([0.0, 22.0, -5.0]), 140)
_FACE_CENTRE = np.array([0.0, 20.0, 10.0])
_HEAD = (np.array([0.0, 5.0, 40.0]), 290)
_HEAD_POSE = ("head_yaw_deg", "head_pitch_deg", "head_roll_deg")


class Shoot(NamedTuple):
    """The settings that decide what a person's pictures look like."""

    seed: int
    clips: int
    frames: int
    cameras: int
    patches: tuple[str, ...]
    #: Whether the `face` picture is normalized.
    level_face: bool
    face_span_mm: float
    turn_deg: float
    blinks: float
    glasses: float
    frame_size: tuple[int, int]
    distance_mm: tuple[float, float]


class _Viewpoint(NamedTuple):
    """One real camera, for the length of a clip."""

    #: In the room's frame: where it stands, and its own x axis.
    position: np.ndarray
    right: np.ndarray
    #: Its focal length over its frame's longer side, and [2] the head's place in that frame, from -1 to 1.
    zoom: float
    head_place: np.ndarray
    sensor: Sensor
    reflection: np.ndarray
    backdrop: np.ndarray | None


def pictures_of(template: Template, shoot: Shoot, number: int) -> Iterator[tuple[dict[str, Any], bytes]]:
    """Each picture's row of the table, and its JPEG file. They depend only on `shoot` and the person's number."""
    person = draw_person(template, np.random.default_rng([shoot.seed, number]), shoot.glasses)
    for clip in range(shoot.clips):
        rng = np.random.default_rng([shoot.seed, number, 1 + clip])
        lamps = Lamps.draw(rng)
        moments = draw_moments(rng, shoot.frames, shoot.turn_deg, shoot.blinks)
        viewpoints = [_viewpoint(rng, shoot, person, camera) for camera in range(shoot.cameras)]
        for frame, moment in enumerate(moments):
            posed = pose(template, person, moment, lamps)
            for camera, viewpoint in enumerate(viewpoints):
                place = {"person": number, "clip": clip, "frame": frame, "camera": camera}
                for patch, labels, file in _photograph(posed, viewpoint, shoot, rng):
                    yield {**place, "patch": patch, **labels}, file


def _viewpoint(rng: Generator, shoot: Shoot, person: Person, camera: int) -> _Viewpoint:
    """The first camera is in front. The others stand to its left and right in turn."""
    yaw = (-1) ** camera * rng.uniform(12, 35) if camera else 0
    pitch = rng.uniform(-18, 18) if camera else 0
    turn = rotation_from_degrees(yaw_deg=yaw, pitch_deg=pitch)
    distance = np.exp(rng.uniform(*np.log(shoot.distance_mm)))
    shows_the_room = not set(shoot.patches) <= set(EYES)
    return _Viewpoint(
        position=distance * turn @ AHEAD,
        right=turn[:, 0],
        zoom=rng.uniform(0.75, 1.35),
        head_place=rng.uniform(-0.6, 0.6, 2),
        sensor=Sensor.draw(rng, float(np.median(person.colours[:6000:100, 1]))),
        reflection=lens_reflection(rng),
        backdrop=draw_backdrop(rng, 240, 240) if shows_the_room else None,
    )


def _photograph(
    posed: Pose, viewpoint: _Viewpoint, shoot: Shoot, rng: Generator
) -> Iterator[tuple[str, dict[str, Any], bytes]]:
    position = viewpoint.position @ posed.moment.head
    upright = viewpoint.right @ posed.moment.head
    centres = posed.eye_points[:, :2].mean(1)
    size = np.linalg.norm(centres[1] - centres[0]) / _BETWEEN_EYES_MM
    # Crops are framed about as loosely as an eye locator frames them.
    scale = size * np.exp(rng.normal(0, 0.06))
    level = rotation_from_degrees(yaw_deg=0, pitch_deg=0, roll_deg=rng.normal(0, 1.2))[:, 0]
    quality = viewpoint.sensor.quality

    for patch in shoot.patches:
        origin = centres.mean(0)
        if patch in EYES:
            eye = EYES.index(patch)
            origin = centres[eye]
            height = 2 * round(10 + 16 * quality)
            camera = _eye_camera(posed, eye, position, level, scale, height, rng)
        elif patch == "frame":
            camera = _frame_camera(viewpoint, position, upright, shoot.frame_size)
        else:
            is_level = patch == "face" and shoot.level_face
            face = _LEVEL_FACE if is_level else (_FACE_CENTRE, shoot.face_span_mm)
            target, span = _HEAD if patch == "head" else face
            side = 2 * round(64 + 56 * quality)
            aim = size * target + rng.normal(0, 0.01 * span, 3)
            camera = Camera.aimed(position, aim, level if is_level else upright, span * scale, side, side)

        finer = camera.finer(2 if patch in EYES or camera.width < 200 else 1.5)
        backdrop: np.ndarray
        if viewpoint.backdrop is None:
            backdrop = np.full((finer.height, finer.width, 3), rng.random() ** 3, np.float32)
        else:
            backdrop = cv2.resize(viewpoint.backdrop, (finer.width, finer.height))
        light = posed.draw(finer, backdrop, viewpoint.reflection, with_body=patch not in EYES)
        file = viewpoint.sensor.develop(light, camera.width, camera.height, rng)
        yield patch, _labels(posed, camera, origin), file


def _eye_camera(
    posed: Pose, eye: int, position: np.ndarray, level: np.ndarray, scale: float, height: int, rng: Generator
) -> Camera:
    """Centred on the eye as it is seen, which a lens may shift."""
    aim = posed.eye_points[eye, :2].mean(0) + rng.normal(0, 0.8, 3)
    width = height * 3 // 2
    camera = Camera.aimed(position, aim, level, _EYE_SPAN_MM * scale, width, height)
    if posed.person.glasses is None:
        return camera
    middle = np.array([width, height]) / 2
    shift = (posed.person.glasses.apparent(middle, eye, camera) - middle) * _EYE_SPAN_MM * scale / width
    return Camera.aimed(position, aim + shift @ camera.rotation[:2], level, _EYE_SPAN_MM * scale, width, height)


def _frame_camera(viewpoint: _Viewpoint, position: np.ndarray, upright: np.ndarray, size: tuple[int, int]) -> Camera:
    width, height = size
    span = float(np.linalg.norm(position)) * width / (viewpoint.zoom * max(size))
    centred = Camera.aimed(position, np.zeros(3), upright, span, width, height)
    aside = viewpoint.head_place * [span / 2, span / 2 * height / width] @ centred.rotation[:2]
    turned = Camera.aimed(position, -aside, upright, span, width, height)
    return Camera(turned.rotation, position, centred.focal, width, height)


def _labels(posed: Pose, camera: Camera, origin: np.ndarray) -> dict[str, Any]:
    """In this picture's own frame. The gaze starts at `origin`: one eye, or the point between both."""
    gaze = camera.rotation @ (posed.moment.target - origin)
    origin = camera.rotation @ (origin - camera.position)
    labels = {
        **dict(zip(("gaze_x", "gaze_y", "gaze_z"), gaze / np.linalg.norm(gaze), strict=True)),
        **dict(zip(_HEAD_POSE, degrees_of_rotation(camera.rotation), strict=True)),
        **dict(zip(("origin_x_mm", "origin_y_mm", "origin_z_mm"), origin, strict=True)),
        "focal_px": camera.focal,
        "glasses": int(posed.person.glasses is not None),
    }
    for eye, name in enumerate(EYES):
        points = posed.eye_points[eye]
        pixels = camera.project(points)
        if posed.person.glasses:
            pixels = posed.person.glasses.apparent(pixels, eye, camera)
        for point, (x, y) in zip(EYE_POINTS, pixels.tolist(), strict=True):
            labels[f"{name}_{point}_x_px"] = x
            labels[f"{name}_{point}_y_px"] = y
        labels[f"{name}_opening_mm"] = max(0.0, points[3, 1] - points[2, 1])
    return labels
