"""Four ways from maps [B, V, C, h, w] to one result [B, 1, width]. Each leaves missing views out."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo import Aggregator, Embed, Plan


def _masked(values: Tensor, plan: Plan, fill: float) -> Tensor:
    """`values` [B, V, ...] with `fill` for each missing view."""
    if (plan.rows >= 0).all():
        return values
    return values.masked_fill(~plan.valid.view(*plan.valid.shape, *[1] * (values.ndim - 2)), fill)


class SpatialMax(Aggregator):
    """The element-wise maximum of the maps, before the neck."""

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        return embed(_masked(maps, plan, -torch.inf).max(1, keepdim=True).values)


class SpatialAttention(Aggregator):
    """A weighted sum of the maps, before the neck. Each pixel has its own softmax over views."""

    def __init__(self, in_width: int) -> None:
        super().__init__(in_width)
        self.score = nn.Conv2d(2, 1, 3, padding=1, bias=False)

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        summary = torch.stack([maps.mean(2), maps.amax(2)], 2)
        scores = self.score(summary.flatten(0, 1)).unflatten(0, maps.shape[:2])
        return embed((_masked(scores, plan, -torch.inf).softmax(1) * maps).sum(1, keepdim=True))


class Max(Aggregator):
    """The element-wise maximum of the vectors, after the neck."""

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        return _masked(embed(maps), plan, -torch.inf).max(1, keepdim=True).values


class LSTM(Aggregator):
    """A bidirectional LSTM over the vectors, read at the target view. A missing view is a step of zeros."""

    def __init__(self, in_width: int, hidden: PositiveInt = 256, layers: PositiveInt = 2) -> None:
        super().__init__(2 * hidden)
        self.lstm = nn.LSTM(in_width, hidden, layers, batch_first=True, bidirectional=True)

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        steps: Tensor = self.lstm(_masked(embed(maps), plan, 0))[0]
        return steps.gather(1, plan.target[..., None].expand(-1, -1, self.width))
