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
    """One stream for each of B samples. Training salts it with the seed and epoch; nothing else does."""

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
