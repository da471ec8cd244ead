"""The Detector interface: faces in a picture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from gazezoo.interfaces.locator import Box, Eyes
from gazezoo.interfaces.plugin import Plugin


@dataclass(frozen=True)
class Face:
    """A face that a detector found.

    Args:
        box: Left, top, right and bottom in pixels, from the top of the forehead to the chin.
        landmarks: [5, 2] eye centres, nose tip and mouth corners, each pair from the image's left.
            They are the locator's first guess, and stand in for it where it sees no eyes.
        eyes: From a detector that locates them itself.

    Example:
        >>> face = gazezoo.Face((10, 20, 110, 150))
    """

    box: Box
    landmarks: np.ndarray | None = None
    eyes: Eyes | None = None


class Detector(Plugin, ABC):
    """Finds faces. A subclass's constructor parameters are its settings.

    Example:
        >>> class WholePicture(gazezoo.Detector):
        ...     def detect(self, image):
        ...         return [gazezoo.Face((0, 0, image.width, image.height))]
    """

    kind: ClassVar[str] = "detector"
    #: While every known face's eyes can be followed, a video is searched for new faces once in this many frames.
    search_every: ClassVar[int] = 1
    #: What to tell a user in whose pictures it found nothing.
    advice: ClassVar[str] = ""

    @abstractmethod
    def detect(self, image: Image.Image) -> list[Face]:
        """Find the faces in a picture.

        Args:
            image: An upright RGB picture.

        Returns:
            Its faces, in any order. There may be none.
        """
