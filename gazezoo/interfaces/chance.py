"""Random numbers that belong to a sample, so that no batch, order or process count can change them."""

import math

import numpy as np


def _mix(state: np.ndarray) -> np.ndarray:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(state ^ (state >> np.uint64(31)))


class Chance:
    """One stream of random numbers for each of B samples. A sampler draws all its randomness from it.

    Args:
        keys: [B] a number for each sample, from `Samples.keys`.
        salt: The seed and epoch, in training. Without it, a sample always gets the same numbers.

    Attributes:
        training: Whether it is salted.

    Example:
        >>> together = gazezoo.Chance(np.array([7, 8])).uniform()
        >>> alone = gazezoo.Chance(np.array([8])).uniform()
        >>> bool(together[1] == alone[0])
        True
    """

    def __init__(self, keys: np.ndarray, salt: tuple[int, ...] = ()) -> None:
        self.training = bool(salt)
        self._state = keys.astype(np.uint64)
        for value in salt:
            self._state = _mix(self._state) ^ np.uint64(value)

    def uniform(self, *shape: int) -> np.ndarray:
        """Fresh numbers in [0, 1), shaped [B, *shape]."""
        self._state = _mix(self._state)
        bits = _mix(self._state[:, None] ^ _mix(np.arange(math.prod(shape), dtype=np.uint64)))
        return ((bits >> np.uint64(11)) * 2.0**-53).reshape(len(bits), *shape)
