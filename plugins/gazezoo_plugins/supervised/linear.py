"""The ETH-XGaze baseline's head (Zhang et al., ECCV 2020)."""

import torch
from torch import Tensor, nn

from gazezoo import Gaze, GazeHead, Outputs
from gazezoo.geometry import to_angles, to_vector


class Linear(GazeHead):
    """Features [..., D] to values [..., 2]: yaw and pitch in radians, unbounded."""

    def __init__(self, in_width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_width, 2)

    def forward(self, features: Tensor) -> Outputs:
        return {"values": self.linear(features)}

    def encode(self, gaze: Tensor) -> Tensor:
        return torch.stack(to_angles(gaze), -1)

    def decode(self, outputs: Outputs) -> Gaze:
        yaw, pitch = outputs["values"].unbind(-1)
        return Gaze(to_vector(yaw_rad=yaw, pitch_rad=pitch))
