"""A mean over views in which each channel chooses its views."""

import torch
from torch import Tensor, nn

import gazezoo


class Gated(gazezoo.Aggregator):
    def __init__(self, in_width: int) -> None:
        super().__init__(in_width)
        self.gate = nn.Linear(in_width, in_width, bias=False)

    def forward(self, maps: Tensor, plan: gazezoo.Plan, embed: gazezoo.Embed) -> Tensor:
        vectors = embed(maps)
        scores: Tensor = self.gate(vectors).masked_fill(~plan.valid[..., None], -torch.inf)
        return (scores.softmax(1) * vectors).sum(1, keepdim=True)
