"""L2CS-Net's head and loss (Abdelrahman et al., 2022)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from gazezoo import Gaze, GazeHead, Loss, Outputs
from gazezoo.geometry import to_angles, to_vector


class Bins(GazeHead):
    """Features [..., D] to logits [..., 2, bins] over ±180°, and values [..., 2]: yaw and pitch in degrees."""

    def __init__(self, in_width: int, bins: PositiveInt = 90) -> None:
        super().__init__()
        self.yaw = nn.Linear(in_width, bins)
        self.pitch = nn.Linear(in_width, bins)

    def forward(self, features: Tensor) -> Outputs:
        logits = torch.stack([self.yaw(features), self.pitch(features)], -2)
        bins = logits.shape[-1]
        expected = (logits.softmax(-1) * torch.arange(bins, device=logits.device)).sum(-1)
        return {"values": expected * (360 / bins) - 180, "logits": logits}  # 4°·E[bin] − 180°

    def encode(self, gaze: Tensor) -> Tensor:
        return torch.rad2deg(torch.stack(to_angles(gaze), -1))

    def decode(self, outputs: Outputs) -> Gaze:
        yaw, pitch = (outputs["values"] * (torch.pi / 180)).unbind(-1)
        return Gaze(to_vector(yaw_rad=yaw, pitch_rad=pitch))


class BinsLoss(Loss):
    """For each angle, the cross-entropy of its bin plus its squared error in degrees."""

    needs = ("logits",)

    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        logits = outputs["logits"]
        degrees = targets["values"]
        bins = logits.shape[-1]
        true_bin = ((degrees + 180) * (bins / 360)).long().clamp(0, bins - 1)
        entropy = functional.cross_entropy(logits.movedim(-1, 1), true_bin, reduction="none")
        return (entropy + (outputs["values"] - degrees).square()).sum(-1)
