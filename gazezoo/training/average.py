"""A moving average of a model's weights and norm statistics. It is steadier on new people than any one step."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

# Neighbouring steps hardly differ, and a pass over all weights is not free.
_EVERY = 4


class Average:
    def __init__(self, model: nn.Module, share: float) -> None:
        self.share = share
        self._live = {key: value for key, value in model.state_dict().items() if value.is_floating_point()}
        self._mean = {key: value.clone() for key, value in self._live.items()}

    def update(self, step: int) -> None:
        """The window grows with `step`, so the starting weights are soon forgotten."""
        if step % _EVERY == 0 or step * self.share < _EVERY:
            weight = min(1.0, _EVERY / (step * self.share))
            torch._foreach_lerp_(list(self._mean.values()), list(self._live.values()), weight)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The model has the averaged weights inside this block."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        # Tied weights stand under several keys, and must change places only once.
        key_by_storage = {live.data_ptr(): key for key, live in self._live.items()}
        for key in key_by_storage.values():
            kept = self._live[key].clone()
            self._live[key].copy_(self._mean[key])
            self._mean[key].copy_(kept)

    def state_dict(self) -> dict[str, Tensor]:
        return self._mean

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for key, mean in self._mean.items():
            mean.copy_(state[key])
