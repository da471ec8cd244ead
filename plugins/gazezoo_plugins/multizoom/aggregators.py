"""Two ways from maps [B, V, C, h, w] to one result [B, 1, width], before the neck. Each leaves missing views out."""

import torch
from torch import Tensor, nn

from gazezoo import Aggregator, Embed, Plan


class SpatialMax(Aggregator):
    """The element-wise maximum of the maps, before the neck."""

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        return embed(plan.fill_missing(maps, -torch.inf).max(1, keepdim=True).values)


class SpatialAttention(Aggregator):
    """A weighted sum of the maps, before the neck. Each pixel has its own softmax over views."""

    def __init__(self, in_width: int) -> None:
        super().__init__(in_width)
        self.score = nn.Conv2d(2, 1, 3, padding=1, bias=False)

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        summary = torch.stack([maps.mean(2), maps.amax(2)], 2)
        scores = self.score(summary.flatten(0, 1)).unflatten(0, maps.shape[:2])
        weights = plan.fill_missing(scores, -torch.inf).softmax(1)
        return embed((weights * maps).sum(1, keepdim=True))
