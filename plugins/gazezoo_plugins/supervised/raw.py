"""Gaze360's head (Kellnhofer et al., ICCV 2019)."""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from gazezoo import AngleHead, Outputs


class Raw(AngleHead):
    """Features [..., D] to values [..., 2], yaw and pitch in radians, and one σ [..., 1] for both.

    Settings:
        sigma: Whether it has σ.
        relu: A ReLU before its one linear layer, as the multi-zoom paper's single-view models have.
        sigma_start: Where σ starts. Left open, that is half its range, as in the paper. The pinball loss does not
            move an output whose target is inside the band, so a wide start wastes a short run's first steps.
    """

    def __init__(
        self,
        in_width: int,
        sigma: bool = True,
        relu: bool = False,
        sigma_start: Annotated[float, Field(gt=0, lt=1)] | None = None,
    ) -> None:
        super().__init__()
        self.relu = relu
        self.sigma = sigma
        self.linear = nn.Linear(in_width, 3 if sigma else 2)
        if sigma and sigma_start:
            share = sigma_start / torch.pi
            self.linear.weight.data[-1] = 0
            self.linear.bias.data[-1] = math.log(share / (1 - share))

    def forward(self, features: Tensor) -> Outputs:
        raw = self.linear(features.relu() if self.relu else features)
        yaw = torch.pi * raw[..., 0].tanh()
        pitch = torch.pi / 2 * raw[..., 1].tanh()
        outputs = {"values": torch.stack([yaw, pitch], -1)}
        if self.sigma:
            outputs["sigma"] = torch.pi * raw[..., 2:].sigmoid()
        return outputs
