"""Two ways from maps [B, V, C, h, w] to one result [B, 1, width], after the neck. Each leaves missing views out."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo import Aggregator, Embed, Plan


class Max(Aggregator):
    """The element-wise maximum of the vectors, after the neck."""

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        return plan.fill_missing(embed(maps), -torch.inf).max(1, keepdim=True).values


class LSTM(Aggregator):
    """A bidirectional LSTM over the vectors, read at the target view. A missing view is a step of zeros."""

    def __init__(self, in_width: int, hidden: PositiveInt = 256, layers: PositiveInt = 2) -> None:
        super().__init__(2 * hidden)
        self.lstm = nn.LSTM(in_width, hidden, layers, batch_first=True, bidirectional=True)

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        steps: Tensor = self.lstm(plan.fill_missing(embed(maps), 0))[0]
        return steps.gather(1, plan.target[..., None].expand(-1, -1, self.width))
