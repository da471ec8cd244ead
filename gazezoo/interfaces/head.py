"""The Head interface: features to outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor, nn

from gazezoo.config import Settings
from gazezoo.geometry import to_angles, to_vector

#: `values` is always there, in the space of the targets. `sigma` is the half-width of an 80% band around it.
Outputs = dict[str, Tensor]


@dataclass(frozen=True)
class Gaze:
    #: [..., 3] unit vectors.
    direction: Tensor
    #: [...] about how far the 80% band reaches on either side, where the head predicts one.
    uncertainty_deg: Tensor | None = None
    #: Further estimates [...] to keep with the predictions. Reports plot those named `yaw_*_deg`.
    details: Mapping[str, Tensor] = field(default_factory=dict)


class Head(nn.Module, ABC):
    """Its constructor may take `in_width`, the aggregator's width, and `image_size` and `channels`."""

    kind: ClassVar[str] = "head"
    #: Settings that change only `decode`, with the values under which checkpoints are chosen.
    #: Methods that differ in nothing else share one training.
    decoding_settings: ClassVar[Settings] = {}

    @abstractmethod
    def forward(self, features: Tensor) -> Outputs:
        """Features [..., in_width] to outputs with the same leading shape."""


class GazeHead(Head):
    @abstractmethod
    def encode(self, gaze: Tensor) -> Tensor:
        """Unit vectors [..., 3] to the `values` that would predict them."""

    @abstractmethod
    def decode(self, outputs: Outputs) -> Gaze:
        """The inverse of `encode`, which needs no output but `values`."""


class AngleHead(GazeHead):
    """A head whose `values` are yaw and pitch in radians, in that order. Any `sigma` is in radians too."""

    def encode(self, gaze: Tensor) -> Tensor:
        return torch.stack(to_angles(gaze), -1)

    def decode(self, outputs: Outputs) -> Gaze:
        yaw, pitch = outputs["values"].unbind(-1)
        uncertainty = outputs["sigma"][..., 0] * (180 / torch.pi) if "sigma" in outputs else None
        return Gaze(to_vector(yaw_rad=yaw, pitch_rad=pitch), uncertainty)
