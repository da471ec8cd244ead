"""The Detector interface: faces in a picture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

#: Left, top, right and bottom, in pixels of the upright picture.
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Face:
    #: From the top of the forehead to the chin.
    box: Box
    #: [5, 2] eye centres, nose tip and mouth corners, each pair from the image's left. Normalized crops need them.
    landmarks: np.ndarray | None = None


class Detector(ABC):
    kind: ClassVar[str] = "detector"

    @abstractmethod
    def detect(self, image: Image.Image) -> list[Face]:
        """The faces in an upright RGB picture. There may be none."""
