"""Which faces a frame has: those that the user gives, those of the frame before, and those that a detector finds."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from gazezoo.config.parts import create
from gazezoo.config.specs import Part
from gazezoo.errors import UnavailableError
from gazezoo.interfaces.detector import Detector, Face
from gazezoo.interfaces.locator import Eyes, Locator
from gazezoo.io.messages import log

#: The detector that ships, and the one for faces of any size, which is a download.
NEAR = "near"
FAR = "yunet"


class FaceFinder:
    """Holds the detector and the locator, and loads each when it is first needed.

    Args:
        detector: Without a name, it is `NEAR` for a model that `wants_near_faces`. Any other model has `FAR`
            where that can be had.
        locator: Gives every face its eyes if `locates`. Otherwise it only serves the user's guesses.
    """

    def __init__(self, detector: Part, locator: Part, locates: bool, wants_near_faces: bool) -> None:
        self._detector = detector
        self._locator = locator
        self.locates = locates
        self._wants_near_faces = wants_near_faces

    @cached_property
    def detector(self) -> Detector:
        if self._detector.name:
            return create(Detector, self._detector)[0]
        if not self._wants_near_faces:
            try:
                return create(Detector, self._detector.replace(name=FAR))[0]
            except UnavailableError as error:
                log.warning(f"{error} Until then, only near faces are found.")
        return create(Detector, self._detector.replace(name=NEAR))[0]

    @cached_property
    def locator(self) -> Locator:
        return create(Locator, self._locator)[0]

    def near(self, image: Image.Image, centres: np.ndarray) -> Face | None:
        """The face whose eyes are about at `centres`, given in either order, if there is one."""
        from_the_left = centres[np.argsort(centres[:, 0], kind="stable")]
        eyes = self.locator.locate(image, Eyes.guess(from_the_left))
        return Face(eyes.face_box, eyes=eyes) if eyes else None

    def detect(self, image: Image.Image) -> list[Face]:
        faces = self.detector.detect(image)
        return [self._located(image, face) for face in faces] if self.locates else faces

    def _located(self, image: Image.Image, face: Face) -> Face:
        if face.eyes:
            return face
        in_box = Eyes.in_box(face.box)
        guess = in_box
        if face.landmarks is not None and (face.landmarks[0] != face.landmarks[1]).any():
            # The box tells a turned face's size better than its eyes do.
            guess = replace(Eyes.guess(face.landmarks[:2]), span_px=in_box.span_px)
        eyes = self.locator.locate(image, guess)
        # It may have slid over to a neighbour's.
        return replace(face, eyes=eyes) if eyes and eyes.same_face(guess) else face


class Follower:
    """The faces of one clip, frame after frame. Located eyes are followed, which is steadier than a new search."""

    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self._previous: list[Face] = []
        self._frames_since_search = 0

    def faces(self, image: Image.Image) -> list[Face]:
        """From the picture's left."""
        followed = self._followed(image) if self._finder.locates else []
        self._frames_since_search += 1
        all_are_held = 0 < len(followed) == len(self._previous)
        faces = [Face(eyes.face_box, eyes=eyes) for eyes in followed]
        if not all_are_held or self._frames_since_search >= self._finder.detector.search_every:
            self._frames_since_search = 0
            for face in self._finder.detect(image):
                where = face.eyes or Eyes.in_box(face.box)
                if not any(where.same_face(eyes) for eyes in followed):
                    faces.append(face)
        self._previous = sorted(faces, key=lambda face: face.box)
        return self._previous

    def _followed(self, image: Image.Image) -> list[Eyes]:
        followed: list[Eyes] = []
        for face in self._previous:
            eyes = self._finder.locator.follow(image, face.eyes) if face.eyes else None
            if eyes and not any(eyes.same_face(other) for other in followed):
                followed.append(eyes)
        return followed
