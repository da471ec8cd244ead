"""From a face in a frame to the crops and inputs that one model takes."""

import numpy as np

from gazezoo.errors import GazezooError, unknown
from gazezoo.geometry import degrees_of_vector
from gazezoo.inference import crops
from gazezoo.inference.camera import Intrinsics
from gazezoo.inference.engine import Engine
from gazezoo.inference.frames import Frame
from gazezoo.inference.head_pose import HeadPose
from gazezoo.inference.windows import Sighting, pattern_for
from gazezoo.interfaces.detector import Face
from gazezoo.interfaces.locator import Box
from gazezoo.interfaces.samples import HEAD_POSE
from gazezoo.models.model_folder import ModelConfig


class Cutter:
    def __init__(self, engine: Engine, config: ModelConfig) -> None:
        self._engine = engine
        self._config = config
        self._patches = engine.model.pattern.patches
        kinds = set(crops.crop_kinds(config, self._patches).values())
        self._takes_pose = HEAD_POSE[0] in engine.input_names
        #: Whether a face's box is not enough, because the head's pose is an input or levels a crop.
        self.needs_pose = self._takes_pose or any(map(crops.is_warped, kinds))
        self.sees_only_eyes = kinds == {"eye"}

    def as_given(self, frame: Frame) -> Sighting:
        """For a frame that is finished crops."""
        images = frame.patches or {"": frame.image}
        pattern_for(self._engine.model, list(images))
        for name in frame.columns.keys() - self._engine.input_names:
            raise GazezooError(unknown("input of this model:", name, self._engine.input_names))
        given = {name: self._engine.crop(image, frame.columns) for name, image in images.items()}
        return Sighting((0, 0, *frame.image.size), given, dict.fromkeys(images, np.eye(3)))

    def of_box(self, frame: Frame, box: Box, camera: Intrinsics) -> Sighting:
        """For a user's own box, which is the crop itself."""
        return self._sighting(crops.cut_box(frame.image, box, self._config, camera), None)

    def of_face(self, frame: Frame, face: Face, camera: Intrinsics) -> Sighting | None:
        """None if the head's pose is needed and cannot be had."""
        pose = HeadPose.of(face, camera) if self.needs_pose else None
        if self.needs_pose and pose is None:
            return None
        cut = crops.cut_face(frame.image, face.box, pose, self._config, camera, self._patches)
        return self._sighting(cut, pose)._replace(eyes=face.eyes, pose=pose)

    def _sighting(self, cut: crops.Cut, pose: HeadPose | None) -> Sighting:
        found = {}
        for name, (image, to_camera) in cut.patches.items():
            cells = {}
            if pose and self._takes_pose:
                # In this crop's own frame, as the labels are.
                cells = dict(zip(HEAD_POSE, degrees_of_vector(np.linalg.solve(to_camera, pose.direction)), strict=True))
            found[name] = self._engine.crop(image, cells)
        return Sighting(cut.box, found, {name: patch.to_camera for name, patch in cut.patches.items()})
