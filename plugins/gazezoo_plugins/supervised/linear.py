"""The ETH-XGaze baseline's head (Zhang et al., ECCV 2020)."""

from torch import Tensor, nn

from gazezoo import AngleHead, Outputs


class Linear(AngleHead):
    """Features [..., D] to values [..., 2]: yaw and pitch in radians, unbounded."""

    def __init__(self, in_width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_width, 2)

    def forward(self, features: Tensor) -> Outputs:
        return {"values": self.linear(features)}
