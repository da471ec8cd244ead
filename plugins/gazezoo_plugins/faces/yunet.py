"""YuNet (Wu, Peng and Yu, 2023; MIT licence), through OpenCV."""

import os
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from PIL import Image
from pydantic import Field

from gazezoo import Detector, Face, GazezooError, download

_REPO = "opencv/face_detection_yunet"
_FILE = "face_detection_yunet_2023mar.onnx"
#: It finds faces of about 10 to 300 px, so a picture is also searched at this size, for the large ones.
_COARSE = 320
_SAME_FACE = 0.3


class YuNet(Detector):
    """Settings: the least `score` that counts as a face, and the longest `side` at which a picture is searched."""

    def __init__(
        self, score: Annotated[float, Field(gt=0, lt=1)] = 0.8, side: Annotated[int, Field(ge=64, le=4096)] = 1280
    ) -> None:
        self.score = score
        self.side = side
        named = os.environ.get("GAZEZOO_YUNET")
        if named and not Path(named).is_file():
            raise GazezooError(f"GAZEZOO_YUNET names {named}, which is not a file.")
        path = named or download(_REPO, _FILE, "Get that file another way, and name it in GAZEZOO_YUNET.")
        # OpenCV 5 warns here about a target setting that nobody gave.
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        try:
            self._network = cv2.FaceDetectorYN.create(str(path), "", (_COARSE, _COARSE), score, _SAME_FACE)
        except cv2.error as error:
            raise GazezooError(f"{path} is not YuNet's {_FILE}.") from error
        finally:
            cv2.utils.logging.setLogLevel(level)

    def detect(self, image: Image.Image) -> list[Face]:
        fine = min(max(image.size), self.side)
        found = np.concatenate(
            [self._at(image, side) for side in ([fine, _COARSE] if fine > 1.5 * _COARSE else [fine])]
        )
        kept = cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, 14].tolist(), self.score, _SAME_FACE)
        return [
            Face((*row[:2].tolist(), *(row[:2] + row[2:4]).tolist()), row[4:14].reshape(5, 2))
            for row in found[list(kept)]
        ]

    def _at(self, image: Image.Image, side: int) -> np.ndarray:
        """[N, 15] x, y, width, height, five landmarks and a score, in the pixels of `image`."""
        width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
        small = image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
        self._network.setInputSize((width, height))
        found = self._network.detect(np.ascontiguousarray(np.asarray(small)[..., ::-1]))[1]
        scale = [*[image.width / width, image.height / height] * 7, 1]
        return np.empty((0, 15)) if found is None else np.asarray(found * scale)
