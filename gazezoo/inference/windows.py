"""From the faces in a few consecutive frames to a model's examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazezoo.data.pattern import EYES, Pattern
from gazezoo.errors import GazezooError
from gazezoo.inference.engine import Crop, Example
from gazezoo.inference.frames import Frame
from gazezoo.inference.head_pose import HeadPose
from gazezoo.interfaces.locator import Box, Eyes
from gazezoo.models.gaze_model import GazeModel


class Sighting(NamedTuple):
    """One face in one frame."""

    box: Box
    #: By patch, its crops, and the matrices from their label frames to the camera's.
    crops: dict[str, Crop]
    to_camera: dict[str, np.ndarray]
    eyes: Eyes | None = None
    pose: HeadPose | None = None


class SeenFrame(NamedTuple):
    frame: Frame
    by_track: dict[int, Sighting]


def pattern_for(model: GazeModel, patches: Sequence[str]) -> Pattern:
    """The pattern for a face of which these patches are at hand, or a `GazezooError` if they are too few."""
    if "" in patches:
        return model.one_crop_pattern
    pattern = model.pattern
    lacking = [patch for patch in pattern.patches if patch not in patches]
    can_do_without = pattern.views_are_optional and any(patch in pattern.roles for patch in patches)
    if lacking and not can_do_without:
        raise GazezooError(f"This model needs the {lacking[0]} patch too, beside the {' and '.join(patches)} one.")
    return pattern


def examples_of(
    model: GazeModel, frames: Sequence[SeenFrame], place: int, track: int, stride: int
) -> list[tuple[Example, np.ndarray]]:
    """One face's examples, whose answers are averaged, each with the matrix from its answer to the camera's frame.

    A model that takes one eye has an example for each. A window takes every `stride`th frame, and at 0 just one.
    """
    here = frames[place].by_track[track]
    pattern = pattern_for(model, list(here.crops))
    anchors = [patch for patch in pattern.roles if patch in here.crops] or list(here.crops)
    examples = []
    for anchor in anchors:
        patches = pattern.roles[anchor] if pattern.patches else (anchor,) * len(pattern.offsets)
        crops = [
            _toward(frames, place, track, offset * stride).crops.get(patch) if at_hand else None
            for offset, patch, at_hand in zip(pattern.offsets, patches, pattern.at_hand, strict=True)
        ]
        to_camera = here.to_camera[anchor]
        if len(pattern.roles) == 1 and anchor in EYES and set(EYES) <= set(patches):
            # One answer stands for both eyes, so it is measured from between them.
            to_camera = np.mean([here.to_camera[eye] for eye in EYES], axis=0)
        examples.append((Example(crops, patches), to_camera))
    return examples


def _toward(frames: Sequence[SeenFrame], place: int, track: int, offset: int) -> Sighting:
    """A track's sighting `offset` frames away, or the last one on the way there."""
    step = 1 if offset > 0 else -1
    for _ in range(abs(offset)):
        if not 0 <= place + step < len(frames) or track not in frames[place + step].by_track:
            break
        place += step
    return frames[place].by_track[track]
