"""The Locator interface: from a rough guess to where a face's eyes are."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from gazezoo.interfaces.plugin import Plugin

#: Left, top, right and bottom, in pixels of the upright picture.
Box = tuple[float, float, float, float]

#: An average face's box in spans of its eyes: its half width and half height, and its centre's drop below the eyes.
_HALF_BOX = np.array([1.12, 1.45])
_BOX_DROP = 0.3


@dataclass(frozen=True)
class Eyes:
    """A face's eyes. The first is the person's right one, which an upright face has on the picture's left.

    Args:
        corners: [2, 2, 2] each eye's two corners, as x and y in pixels. The first pixel's centre is (0.5, 0.5).
        span_px: How far apart the eyes' centres would be if the head faced the camera.
        opening: [2] from 0 for a shut eye to 1 for a wide-open one.
        head_yaw_deg, head_pitch_deg: Where the face points, for a camera that looks at it and is level with its eyes.

    Example:
        >>> gazezoo.Eyes.guess([[100, 80], [160, 80]]).span_px
        60.0
    """

    corners: np.ndarray
    span_px: float
    opening: np.ndarray
    head_yaw_deg: float
    head_pitch_deg: float

    @classmethod
    def guess(cls, centres: np.typing.ArrayLike) -> "Eyes":
        """The open eyes of a frontal face, from their centres [2, 2]."""
        first, second = np.asarray(centres, dtype=float)
        half_eye = 0.21 * (second - first)
        corners = np.array([[first - half_eye, first + half_eye], [second - half_eye, second + half_eye]])
        return cls(corners, float(np.linalg.norm(second - first)), np.ones(2), 0.0, 0.0)

    @classmethod
    def in_box(cls, box: Box) -> "Eyes":
        """Those of an average upright face that fills this box."""
        left, top, right, bottom = box
        span = float(np.sqrt((right - left) * (bottom - top) / (4 * _HALF_BOX.prod())))
        x = (left + right) / 2
        y = (top + bottom) / 2 - _BOX_DROP * span
        return cls.guess([[x - span / 2, y], [x + span / 2, y]])

    @property
    def centres(self) -> np.ndarray:
        """[2, 2] halfway between each eye's corners."""
        return np.asarray(self.corners.mean(1))

    @property
    def across(self) -> np.ndarray:
        """[2] the unit vector from the first eye toward the second."""
        first, second = self.centres
        return np.asarray((second - first) / np.linalg.norm(second - first))

    def same_face(self, other: "Eyes") -> bool:
        """Whether the two lie too near each other to be different people's."""
        apart = np.linalg.norm(self.centres.mean(0) - other.centres.mean(0))
        return bool(apart < 0.9 * max(self.span_px, other.span_px))

    @property
    def face_box(self) -> Box:
        """About the box that a face detector would give."""
        across = self.across
        down = np.array([-across[1], across[0]])
        # The middle of a face lies behind its eyes, so a turn moves it the other way.
        aside = 0.3 * np.sin(np.radians(self.head_yaw_deg))
        centre = self.centres.mean(0) + self.span_px * (_BOX_DROP * down + aside * across)
        half = self.span_px * np.hypot(_HALF_BOX[0] * across, _HALF_BOX[1] * down)
        left, top = (centre - half).tolist()
        right, bottom = (centre + half).tolist()
        return left, top, right, bottom


class Locator(Plugin, ABC):
    """Finds the eyes of a face whose place is roughly known. A subclass's constructor parameters are its settings.

    Example:
        >>> class Trusting(gazezoo.Locator):
        ...     def locate(self, image, guess):
        ...         return guess
    """

    kind: ClassVar[str] = "locator"

    @abstractmethod
    def locate(self, image: Image.Image, guess: Eyes) -> Eyes | None:
        """Locate one face's eyes.

        Args:
            image: An upright RGB picture.
            guess: From a detector or the user. It may be off by a third of the eyes' span.

        Returns:
            The eyes, or None if there are none to be seen there.
        """

    def follow(self, image: Image.Image, previous: Eyes) -> Eyes | None:
        """`locate` from its own answer for the frame before. A subclass may do that more quickly."""
        return self.locate(image, previous)
