"""One linear layer each. The paper's single-view models have a ReLU before it, and the others do not."""

import math
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from gazezoo import AngleHead, Gaze, GazeHead, Outputs, Settings
from gazezoo.geometry import to_angles, to_vector

_DEGREES = 180 / torch.pi
#: Where σ starts. Left open, it starts at half its range, as in the paper. The pinball loss does not move
#: an output whose target is inside the band, so a wide start wastes a short run's first steps.
SigmaStart = Annotated[float, Field(gt=0, lt=1)] | None


def _start_sigma(linear: nn.Linear, share: float) -> None:
    linear.weight.data[-1], linear.bias.data[-1] = 0, math.log(share / (1 - share))


class Raw(AngleHead):
    """Features [..., D] to values [..., 2], yaw and pitch in radians, and one σ [..., 1] for both."""

    def __init__(self, in_width: int, sigma: bool = True, relu: bool = False, sigma_start: SigmaStart = None) -> None:
        super().__init__()
        self.relu, self.sigma, self.linear = relu, sigma, nn.Linear(in_width, 2 + sigma)
        if sigma and sigma_start:
            _start_sigma(self.linear, sigma_start / torch.pi)

    def forward(self, features: Tensor) -> Outputs:
        o = self.linear(features.relu() if self.relu else features)
        values = torch.stack([torch.pi * o[..., 0].tanh(), torch.pi / 2 * o[..., 1].tanh()], -1)
        return {"values": values, "sigma": torch.pi * o[..., 2:].sigmoid()} if self.sigma else {"values": values}


class SineCosine(GazeHead):
    """Features [..., D] to values [..., 3], (sin yaw, cos yaw, sin pitch), and one σ [..., 1] for all three.

    σ is not an angle. The uncertainty is asin σ: the turn that moves a sine by σ from straight ahead.
    """

    decoding_settings: ClassVar[Settings] = {"decoding": "avg"}

    def __init__(
        self,
        in_width: int,
        decoding: Literal["avg", "wavg"] = "wavg",
        relu: bool = False,
        sigma_limit: Literal["one", "pi"] = "pi",
        sigma_start: SigmaStart = None,
    ) -> None:
        super().__init__()
        self.decoding, self.relu, self.linear = decoding, relu, nn.Linear(in_width, 4)
        self.sigma_limit = torch.pi if sigma_limit == "pi" else 1.0
        if sigma_start:
            _start_sigma(self.linear, sigma_start / self.sigma_limit)

    def forward(self, features: Tensor) -> Outputs:
        o = self.linear(features.relu() if self.relu else features)
        values = o[..., :3].tanh()
        return {"values": values, "sigma": self.sigma_limit * o[..., 3:].sigmoid(), "circle": values[..., :2]}

    def encode(self, gaze: Tensor) -> Tensor:
        yaw, pitch = to_angles(gaze)
        return torch.stack([yaw.sin(), yaw.cos(), pitch.sin()], -1)

    def decode(self, outputs: Outputs) -> Gaze:
        values = outputs["values"]
        # asin and acos have no finite slope at ±1, which matters only to a loss on the direction.
        edge = 1 - 1e-6 if values.requires_grad else 1.0
        s, c, p = values.clamp(-edge, edge).unbind(-1)
        sign = torch.where(s >= 0, 1.0, -1.0)
        by_sine = torch.where(c >= 0, s.asin(), sign * torch.pi - s.asin())  # θ_S
        by_cosine = sign * c.acos()  # θ_C
        yaw = (by_sine + by_cosine) / 2  # θ_SC
        if self.decoding == "wavg":
            w = yaw.cos().abs()
            yaw = w * by_sine + (1 - w) * by_cosine  # θ_WSC
        uncertainty = outputs["sigma"][..., 0].clamp(max=1).asin() * _DEGREES if "sigma" in outputs else None
        details = {"yaw_sine_deg": by_sine * _DEGREES, "yaw_cosine_deg": by_cosine * _DEGREES}
        return Gaze(to_vector(yaw_rad=yaw, pitch_rad=p.asin()), uncertainty, details)
