"""The eye locator: cuts a level square around a guess, asks the refiner, and repeats until the answer rests."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import torch
from PIL import Image
from pydantic import Field

from gazezoo import Eyes, Locator
from gazezoo_plugins.locator.networks import EYE_SPAN, MIDDLE, SIDE, Refined, Refiner, load

_MOST_ROUNDS = 6
#: In spans of the eyes. An answer that is this near its guess is final.
_AT_REST = 0.01
_NEAR_ENOUGH_TO_FOLLOW = 0.06
#: The eyes of a smaller face are a blur.
_LEAST_SPAN_PX = 6
#: The refiner's lid opening, in cm, for a shut eye and for a wide-open one.
_SHUT_AND_OPEN = (0.15, 1.0)


class _Answer(NamedTuple):
    eyes: Eyes
    #: The probability that there is a face.
    score: float


class EyeLocator(Locator):
    """Settings: the least `score` that counts as a face."""

    def __init__(self, score: Annotated[float, Field(ge=0, lt=1)] = 0.9) -> None:
        self.score = score
        self._refiner = load(Refiner)

    def locate(self, image: Image.Image, guess: Eyes) -> Eyes | None:
        for done in range(_MOST_ROUNDS):
            if not _is_plausible(guess, image):
                return None
            eyes, score = self._refine(image, guess, mirror_too=True)
            # A rough guess may look like no face at first.
            if done and score < self.score / 10:
                return None
            is_at_rest = _move(guess, eyes) < _AT_REST
            guess = eyes
            if is_at_rest:
                break
        return eyes if score >= self.score and _is_plausible(eyes, image) else None

    def follow(self, image: Image.Image, previous: Eyes) -> Eyes | None:
        eyes, score = self._refine(image, previous, mirror_too=False)
        if score >= self.score and _move(previous, eyes) < _NEAR_ENOUGH_TO_FOLLOW:
            return eyes if _is_plausible(eyes, image) else None
        return self.locate(image, eyes)

    def _refine(self, image: Image.Image, guess: Eyes, mirror_too: bool) -> _Answer:
        # [2, 2] from the square's pixels to the picture's.
        x, y = guess.across
        axes = guess.span_px / EYE_SPAN * np.array([[x, -y], [y, x]])
        middle = guess.centres.mean(0)
        square = _level_square(image, middle + axes @ (SIDE / 2 - MIDDLE), guess.across, guess.span_px / EYE_SPAN)
        squares = np.stack([square, square[:, ::-1]]) if mirror_too else square[None]
        with torch.inference_mode():
            answers: Refined = self._refiner(torch.from_numpy(squares[:, None] / np.float32(255)))
        corners, opening, head, log_size, logit = (values.double().numpy() for values in answers)
        if mirror_too:
            corners[1] = corners[1, ::-1] * [-1, 1] + [SIDE, 0]
            opening[1] = opening[1, ::-1]
            head[1, 0] *= -1
        yaw_deg, pitch_deg = np.degrees(head.mean(0)).tolist()
        eyes = replace(
            guess,
            corners=(middle + (corners.mean(0) - MIDDLE) @ axes.T).reshape(2, 2, 2),
            span_px=guess.span_px * float(np.exp(log_size.mean())),
            opening=np.interp(opening.mean(0), _SHUT_AND_OPEN, (0, 1)),
            head_yaw_deg=yaw_deg,
            head_pitch_deg=pitch_deg,
        )
        return _Answer(eyes, float((1 + np.tanh(logit.mean() / 2)) / 2))


def _move(before: Eyes, after: Eyes) -> float:
    """In spans of the eyes. A change of size matters half as much to a crop."""
    shift = np.linalg.norm(after.centres - before.centres, axis=1).max()
    return float(max(shift, abs(after.span_px - before.span_px) / 2) / after.span_px)


def _is_plausible(eyes: Eyes, image: Image.Image) -> bool:
    is_inside = ((eyes.centres >= 0) & (eyes.centres <= image.size)).all()
    return bool(is_inside and _LEAST_SPAN_PX <= eyes.span_px <= 1.2 * max(image.size))


def _level_square(image: Image.Image, centre: np.ndarray, across: np.ndarray, step: float) -> np.ndarray:
    """uint8 [SIDE, SIDE] in grey, with `step` of the picture's pixels to each of its own, and black past the edge.

    It is shrunk first and turned afterwards, since only Pillow's `resize` filters out what would alias.
    """
    side = 2 * int(np.ceil(SIDE / 2 * np.abs(across).sum()))
    low = centre - step * side / 2
    high = centre + step * side / 2
    corner = np.floor(low - step)
    region = image.crop((*corner.tolist(), *np.ceil(high + step).tolist())).convert("L")
    box = (*(low - corner).tolist(), *(high - corner).tolist())
    shrunk = region.resize((side, side), Image.Resampling.BILINEAR, box)
    x, y = across.tolist()
    turn = (x, -y, (side - SIDE * (x - y)) / 2, y, x, (side - SIDE * (x + y)) / 2)
    return np.asarray(shrunk.transform((SIDE, SIDE), Image.Transform.AFFINE, turn, Image.Resampling.BILINEAR))
