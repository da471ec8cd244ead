"""Hard negatives for the refiner.

In use, the refiner moves a guess again and again, and so finds the most face-like spot of any background. Its
negatives therefore do the same: each is a guess on a backdrop that follows the network's answers until it is given up.
"""

import locator_examples as examples
import numpy as np

from gazezoo_plugins.locator.networks import MIDDLE, Refined

_COUNT = 300
#: A guess is given up if its log odds stay below this, and now and then in any case.
_DULL = -4.0
_RENEWAL = 0.08
_SCALES = (0.6, 3.0)


class Decoys:
    def __init__(self, backdrops: list[np.ndarray]) -> None:
        self._backdrops = backdrops
        self._rng = np.random.default_rng(0)
        self._guesses = [self._new() for _ in range(_COUNT)]
        self._shown = np.empty(0, int)

    def _new(self) -> tuple[np.ndarray, np.ndarray, int]:
        """A backdrop, the matrix [2, 3] from it to the refiner's square, and how often that was moved."""
        rng = self._rng
        backdrop = self._backdrops[rng.integers(len(self._backdrops))]
        place = rng.uniform(0.25, 0.75, 2) * backdrop.shape
        angle = rng.uniform(-np.pi, np.pi)
        if rng.random() < 0.3:
            # Much of what people make is symmetric, as a face is.
            backdrop = np.hstack([backdrop[:, :80], np.roll(backdrop[:, 79::-1], rng.integers(-2, 3), 0)])
            place[0] = 80
            angle = rng.normal(0, 0.1)
        return backdrop, examples.similarity(place, MIDDLE, rng.uniform(0.8, 2.5), angle, False), 0

    def show(self, count: int) -> list[examples.Example]:
        self._shown = self._rng.choice(_COUNT, count, replace=False)
        return [examples.decoy_example(*self._guesses[number][:2], self._rng) for number in self._shown]

    def follow(self, answer: Refined) -> None:
        """Move the guesses last shown. Their answers are the last of `answer`."""
        corners, _, _, log_sizes, logits = (values[-len(self._shown) :].detach().numpy() for values in answer)
        for number, found, log_size, logit in zip(self._shown, corners, log_sizes, logits, strict=True):
            backdrop, matrix, moves = self._guesses[number]
            first, second = found.reshape(2, 2, 2).mean(1)
            x, y = second - first
            step = examples.similarity((first + second) / 2, MIDDLE, np.exp(-log_size), np.arctan2(y, x), False)
            matrix = step @ np.vstack([matrix, [0, 0, 1]])
            middle = np.linalg.solve(matrix[:, :2], MIDDLE - matrix[:, 2])
            is_inside = (np.abs(middle / backdrop.shape - 0.5) < 0.45).all()
            is_alive = is_inside and _SCALES[0] < np.linalg.norm(matrix[0, :2]) < _SCALES[1]
            is_dull = (moves > 0 and logit < _DULL) or self._rng.random() < _RENEWAL
            self._guesses[number] = (backdrop, matrix, moves + 1) if is_alive and not is_dull else self._new()
