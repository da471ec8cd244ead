"""The Sampler interface: which views make one example, and how they relate."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from gazezoo.interfaces.chance import Chance
from gazezoo.interfaces.columns import Column
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.plugin import Plugin
from gazezoo.interfaces.samples import Samples


class Sampler(Plugin, ABC):
    """Plans examples around anchor rows. It touches no pixel: the core loads and zooms what it plans.

    A subclass's constructor parameters are its settings. If its views are the left and the right eye, always in
    the same order, a flip swaps them, and `predict` and `export` supply both.

    Attributes:
        batch_columns: Further columns of the table to put in each batch, by the name that they have there.
        views_are_optional: Whether the model may answer from fewer views than it was trained on. If not,
            `predict` and `export` refuse where they cannot supply one, such as another camera's.

    Example:
        >>> class EyeAndFace(gazezoo.Sampler):
        ...     def anchors(self, samples):
        ...         return samples.valid & samples.having("patch", "left")
        ...
        ...     def sources(self, samples, anchors):
        ...         return np.r_[anchors, samples.beside(anchors, "face")]
        ...
        ...     def plan(self, samples, anchors, chance):
        ...         return gazezoo.Plan.of(np.stack([anchors, samples.beside(anchors, "face")], 1))
    """

    kind: ClassVar[str] = "sampler"
    batch_columns: Mapping[str, Column] = {}
    views_are_optional: bool = False

    @abstractmethod
    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        """Plan one example for each anchor.

        Args:
            samples: The whole table.
            anchors: [B] row numbers.
            chance: The only source of randomness.

        Returns:
            A plan of B examples.
        """

    def anchors(self, samples: Samples) -> np.ndarray:
        """Mark the rows that can anchor an example. Raise `UnsupportedError` if the data cannot serve."""
        return samples.main

    def sources(self, samples: Samples, anchors: np.ndarray) -> np.ndarray:
        """Every row that plans for these anchor rows may hold, so that the core can check and decode them first."""
        return anchors
