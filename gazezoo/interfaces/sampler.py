"""The Sampler interface: which views make one example, and how they relate."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

if TYPE_CHECKING:
    from gazezoo.data.chance import Chance
    from gazezoo.data.samples import Samples


@dataclass(frozen=True)
class Plan:
    """B examples of V views, which give R results from F features. Make one with `Plan.of`."""

    #: [B, V] each view's row in the sample table, or -1 where the view is missing.
    rows: np.ndarray
    #: [B, V] the share of the image's side that the centre crop keeps.
    zoom: np.ndarray
    #: [B, V]
    valid: Tensor
    #: [B, R] the view that each result describes.
    target: Tensor
    #: [B, F, R, V] which views may feed which feature of which result. It never admits a missing view.
    mask: Tensor
    #: The sizes of consecutive groups of results, whose mean losses are added.
    terms: tuple[int, ...]

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        *,
        zoom: ArrayLike = 1.0,
        target: ArrayLike = 0,
        mask: ArrayLike = True,
        terms: tuple[int, ...] = (),
    ) -> Plan:
        """Broadcast the arguments. By default all views are whole and feed one result about the first."""
        valid = rows >= 0
        targets = np.atleast_1d(target) + np.zeros((len(rows), 1), dtype=np.int64)
        feeds = np.asarray(mask, dtype=bool) & valid[:, None, None, :] & np.ones((targets.shape[1], 1), dtype=bool)
        zooms = np.broadcast_to(np.asarray(zoom, dtype=float), rows.shape)
        tensors = torch.from_numpy(valid), torch.from_numpy(targets), torch.from_numpy(feeds)
        return cls(rows, zooms, *tensors, terms or (targets.shape[1],))

    def to(self, device: torch.device) -> Plan:
        valid, target, mask = (t.to(device, non_blocking=True) for t in (self.valid, self.target, self.mask))
        return replace(self, valid=valid, target=target, mask=mask)

    @property
    def counted(self) -> Tensor:
        """[B, R] the results that carry loss: their target is there, and each feature has a source."""
        return self.valid.gather(1, self.target) & self.mask.any(-1).all(1)


class Sampler(ABC):
    """Plans examples around anchor rows. It touches no pixel: the core loads and zooms what it plans."""

    kind: ClassVar[str] = "sampler"

    @abstractmethod
    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        """Plan one example for each anchor row. Draw all randomness from `chance`."""

    def anchors(self, samples: Samples) -> np.ndarray:
        """Mark the rows that can anchor an example. Raise `UnsupportedError` if the data cannot serve."""
        return samples.main

    def sources(self, samples: Samples, anchors: np.ndarray) -> np.ndarray:
        """Every row that plans for these anchor rows may hold, so that the core can decode them first."""
        return anchors
