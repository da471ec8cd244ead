"""The `near` detector: the finder proposes faces, and the eye locator confirms them."""

from typing import Annotated

import numpy as np
import torch
from PIL import Image
from pydantic import Field

from gazezoo import Detector, Eyes, Face
from gazezoo_plugins.locator.networks import CELL, FINDER_SPANS, Finder, Found, load
from gazezoo_plugins.locator.refining import EyeLocator

#: A face is about this many times as high as its eyes are apart.
_SPANS_IN_A_FACE = 2.9
_LEAST_LOGIT = -1.5
_MOST_PROPOSALS = 32
#: However long and narrow a picture is, it is searched at no more than this.
_LONGEST_SIDE = 1280


class NearFaces(Detector):
    """Finds faces that are large in the picture and show both eyes. It needs no download and no extra.

    Settings:
        smallest: The smallest face to look for, as a share of the picture's shorter side.
        score: The least that counts as a face.
    """

    search_every = 30
    advice = "The detector 'near' finds large faces that show both eyes. For others, try --detector yunet."

    def __init__(
        self,
        smallest: Annotated[float, Field(ge=0.02, le=1)] = 0.125,
        score: Annotated[float, Field(gt=0, lt=1)] = 0.99,
    ) -> None:
        self.smallest = smallest
        self._finder = load(Finder)
        self._locator = EyeLocator(score)

    def detect(self, image: Image.Image) -> list[Face]:
        tried: list[Eyes] = []
        found: list[Eyes] = []
        for guess in self._proposals(image):
            if len(tried) == _MOST_PROPOSALS:
                break
            if any(guess.same_face(other) for other in found) or any(_is_alike(guess, other) for other in tried):
                continue
            tried.append(guess)
            eyes = self._locator.locate(image, guess)
            if eyes and not any(eyes.same_face(other) for other in found):
                found.append(eyes)
        return [Face(eyes.face_box, eyes=eyes) for eyes in found]

    def _proposals(self, image: Image.Image) -> list[Eyes]:
        """The likeliest first. The picture is searched at a series of sizes, each half the last."""
        least_span = self.smallest * min(image.size) / _SPANS_IN_A_FACE
        scale = min(FINDER_SPANS[0] / least_span, _LONGEST_SIDE / max(image.size), 1)
        level = image.convert("L")
        scored: list[tuple[float, np.ndarray]] = []
        while scale * min(image.size) >= FINDER_SPANS[0]:
            size = np.maximum(np.round(scale * np.array(image.size) / CELL), 1).astype(int) * CELL
            level = level.resize(size.tolist(), Image.Resampling.BILINEAR, reducing_gap=2)
            with torch.inference_mode():
                answer: Found = self._finder(torch.from_numpy(np.asarray(level) / np.float32(255))[None, None])
            likely = answer.logit > _LEAST_LOGIT
            centres = answer.eyes[likely].numpy() * image.size / size
            scored += zip(answer.logit[likely].tolist(), centres, strict=True)
            scale /= 2
        scored.sort(key=lambda pair: -pair[0])
        return [Eyes.guess(centres) for _, centres in scored]


def _is_alike(guess: Eyes, other: Eyes) -> bool:
    return bool(np.abs(guess.centres - other.centres).max() < 0.3 * other.span_px)
