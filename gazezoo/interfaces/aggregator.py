"""The Aggregator interface: V views' features to R results."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from torch import Tensor, nn

from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.plugin import Plugin

#: The backbone's pooling and neck: maps [..., C, h, w] to vectors [..., width].
Embed = Callable[[Tensor], Tensor]


class Aggregator(nn.Module, Plugin, ABC):
    """Pools an example's views, as its plan says.

    Args:
        in_width: The width of the backbone's vectors. A subclass may take `map_width`, that of its maps, too.

    Attributes:
        width: The width of each result. A subclass that changes it passes the new one as `in_width`.

    Example:
        >>> class Mean(gazezoo.Aggregator):
        ...     def forward(self, maps, plan, embed):
        ...         total = plan.fill_missing(embed(maps), 0).sum(1, keepdim=True)
        ...         return total / plan.valid.sum(1)[:, None, None]
    """

    kind: ClassVar[str] = "aggregator"

    def __init__(self, in_width: int) -> None:
        super().__init__()
        self.width = in_width

    @abstractmethod
    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        """Pool the views.

        Args:
            maps: [B, V, C, h, w] each view's feature map.
            plan: Says which views are there, and which may feed which result.
            embed: The neck. Call it before or after pooling.

        Returns:
            Results [B, R, width].
        """
