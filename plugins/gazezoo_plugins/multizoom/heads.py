"""The multi-zoom paper's head."""

import math
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from gazezoo import Gaze, GazeHead, Outputs, Settings
from gazezoo.geometry import to_angles, to_vector

_DEGREES = 180 / torch.pi


class SineCosine(GazeHead):
    """Features [..., D] to values [..., 3], (sin yaw, cos yaw, sin pitch), and one σ [..., 1] for all three.

    σ is not an angle. The uncertainty is asin σ: the turn that moves a sine by σ from straight ahead.
    `relu` and `sigma_start` are as for the `raw` head.
    """

    decoding_settings: ClassVar[Settings] = {"decoding": "avg"}

    def __init__(
        self,
        in_width: int,
        decoding: Literal["avg", "wavg"] = "wavg",
        relu: bool = False,
        sigma_limit: Literal["one", "pi"] = "pi",
        sigma_start: Annotated[float, Field(gt=0, lt=1)] | None = None,
    ) -> None:
        super().__init__()
        self.decoding = decoding
        self.relu = relu
        self.linear = nn.Linear(in_width, 4)
        self.sigma_limit = torch.pi if sigma_limit == "pi" else 1.0
        if sigma_start:
            share = sigma_start / self.sigma_limit
            self.linear.weight.data[-1] = 0
            self.linear.bias.data[-1] = math.log(share / (1 - share))

    def forward(self, features: Tensor) -> Outputs:
        raw = self.linear(features.relu() if self.relu else features)
        values = raw[..., :3].tanh()
        return {"values": values, "sigma": self.sigma_limit * raw[..., 3:].sigmoid(), "circle": values[..., :2]}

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
