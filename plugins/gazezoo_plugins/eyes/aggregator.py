"""Joins the two eyes' vectors, and the head's direction if the model takes it."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo import Aggregator, Embed, Plan

#: The name of the head's direction among a batch's columns.
HEAD = "head"


class JoinEyes(Aggregator):
    """Maps [B, V, C, h, w] to one result [B, 1, hidden]: ReLU(Linear([left eye, right eye, head direction])).

    Each eye keeps its own weights, so the result can tell them apart. Several views of one eye are averaged.
    """

    def __init__(self, in_width: int, takes_head: bool = False, hidden: PositiveInt = 256) -> None:
        super().__init__(hidden)
        self.eyes = nn.Linear(2 * in_width, hidden)
        # A layer of its own, so that three inputs start with as much weight as the eyes' hundreds.
        self.head = nn.Linear(3, hidden, bias=False) if takes_head else None

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        vectors = embed(maps)  # [B, V, in_width]
        shows = torch.stack([plan.shows("left"), plan.shows("right")], 1).to(vectors.dtype)  # [B, 2, V]
        by_eye = shows @ vectors / shows.sum(2, keepdim=True).clamp(min=1)  # [B, 2, in_width]
        joined: Tensor = self.eyes(by_eye.flatten(1))
        if self.head is not None:
            joined = joined + self.head(plan.inputs[HEAD][:, 0])
        return joined.relu()[:, None]
