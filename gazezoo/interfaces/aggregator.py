"""The Aggregator interface: V views' features to R results."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from torch import Tensor, nn

from gazezoo.interfaces.sampler import Plan

Embed = Callable[[Tensor], Tensor]


class Aggregator(nn.Module, ABC):
    """Pools views as the plan says. Its constructor may take `in_width` and `map_width`, the backbone's."""

    kind: ClassVar[str] = "aggregator"

    def __init__(self, in_width: int) -> None:
        super().__init__()
        #: The width of each result. Subclasses that change it say so here.
        self.width = in_width

    @abstractmethod
    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        """Maps [B, V, C, h, w] to results [B, R, width]. Call `embed`, the neck, before or after pooling."""
