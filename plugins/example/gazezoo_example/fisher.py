"""Gaze as a von Mises-Fisher distribution on the sphere: p(g) = κ·exp(κ·μ·g) / (4π·sinh κ)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

import gazezoo


class FisherHead(gazezoo.GazeHead):
    """Features [..., D] to values [..., 3], the mean direction μ, and the concentration κ [...]."""

    def __init__(self, in_width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_width, 4)

    def forward(self, features: Tensor) -> gazezoo.Outputs:
        o = self.linear(features)
        return {"values": functional.normalize(o[..., :3], dim=-1), "kappa": 1 + functional.softplus(o[..., 3]) ** 2}

    def encode(self, gaze: Tensor) -> Tensor:
        return gaze

    def decode(self, outputs: gazezoo.Outputs) -> gazezoo.Gaze:
        if "kappa" not in outputs:
            return gazezoo.Gaze(outputs["values"])
        kappa = outputs["kappa"]
        cosine = 1 + torch.log(0.2 + 0.8 * torch.exp(-2 * kappa)) / kappa  # of the cone that holds 80%
        return gazezoo.Gaze(outputs["values"], cosine.acos() * (180 / math.pi))


class FisherLoss(gazezoo.Loss):
    needs = ("kappa",)

    def each(self, outputs: gazezoo.Outputs, targets: gazezoo.Outputs) -> Tensor:
        kappa, cosine = outputs["kappa"], (outputs["values"] * targets["values"]).sum(-1)
        return kappa * (1 - cosine) - kappa.log() + torch.log1p(-torch.exp(-2 * kappa)) + math.log(2 * math.pi)
