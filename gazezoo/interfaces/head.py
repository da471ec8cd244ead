"""The Head interface: features to outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor, nn

from gazezoo.config.specs import Settings
from gazezoo.geometry import to_angles, to_vector
from gazezoo.interfaces.plugin import Plugin

#: `values` is always there, in the space of the targets. `sigma` is the half-width of an 80% band around it.
Outputs = dict[str, Tensor]


@dataclass(frozen=True)
class Gaze:
    """What a model answers.

    Args:
        direction: [..., 3] unit vectors. `yaw_deg` and `pitch_deg` give them as angles.
        uncertainty_deg: [...] about how far the 80% band reaches on either side, where the head predicts one.
        details: Further estimates [...] to keep with the predictions. Reports plot those named `yaw_*_deg`.

    Example:
        >>> gazezoo.Gaze(torch.tensor([-0.5, 0.0, -0.866])).yaw_deg.round()
        tensor(30.)
    """

    direction: Tensor
    uncertainty_deg: Tensor | None = None
    details: Mapping[str, Tensor] = field(default_factory=dict)

    @property
    def yaw_deg(self) -> Tensor:
        return to_angles(self.direction).yaw_deg

    @property
    def pitch_deg(self) -> Tensor:
        return to_angles(self.direction).pitch_deg


class Head(nn.Module, Plugin, ABC):
    """Features to outputs. For gaze, subclass `GazeHead` or `AngleHead`.

    Args:
        in_width: A subclass may take the aggregator's width, and also `channels`, `image_width`,
            `image_height` and `image_size`. Its other parameters are settings.

    Example:
        >>> class Brightness(gazezoo.Head):
        ...     def __init__(self, in_width):
        ...         super().__init__()
        ...         self.linear = nn.Linear(in_width, 1)
        ...
        ...     def forward(self, features):
        ...         return {"values": self.linear(features).sigmoid()}
    """

    kind: ClassVar[str] = "head"
    #: Settings that change only `decode`, with the values under which checkpoints are chosen.
    #: Methods that differ in nothing else share one training.
    decoding_settings: ClassVar[Settings] = {}

    @abstractmethod
    def forward(self, features: Tensor) -> Outputs:
        """Compute the outputs.

        Args:
            features: [..., in_width].

        Returns:
            `values` and any further outputs, each with the same leading shape.
        """


class GazeHead(Head):
    """A head whose outputs stand for a direction. It takes the arguments of `Head`.

    Example:
        >>> class Vector(gazezoo.GazeHead):
        ...     def __init__(self, in_width):
        ...         super().__init__()
        ...         self.linear = nn.Linear(in_width, 3)
        ...
        ...     def forward(self, features):
        ...         return {"values": self.linear(features)}
        ...
        ...     def encode(self, gaze):
        ...         return gaze
        ...
        ...     def decode(self, outputs):
        ...         return gazezoo.Gaze(nn.functional.normalize(outputs["values"], dim=-1))
    """

    @abstractmethod
    def encode(self, gaze: Tensor) -> Tensor:
        """Turn labels into targets.

        Args:
            gaze: Unit vectors [..., 3].

        Returns:
            The `values` that would predict them.
        """

    @abstractmethod
    def decode(self, outputs: Outputs) -> Gaze:
        """The inverse of `encode`.

        Args:
            outputs: What `forward` gave. It must work with `values` alone.

        Returns:
            The directions, and any uncertainty.
        """


class AngleHead(GazeHead):
    """A head whose `values` are yaw and pitch in radians, in that order. Any `sigma` is in radians too.

    It takes the arguments of `Head`, and a subclass writes only `forward`.

    Example:
        >>> class Angles(gazezoo.AngleHead):
        ...     def __init__(self, in_width):
        ...         super().__init__()
        ...         self.linear = nn.Linear(in_width, 2)
        ...
        ...     def forward(self, features):
        ...         return {"values": self.linear(features)}
    """

    def encode(self, gaze: Tensor) -> Tensor:
        return torch.stack(to_angles(gaze), -1)

    def decode(self, outputs: Outputs) -> Gaze:
        yaw, pitch = outputs["values"].unbind(-1)
        uncertainty = outputs["sigma"][..., 0] * (180 / torch.pi) if "sigma" in outputs else None
        return Gaze(to_vector(yaw_rad=yaw, pitch_rad=pitch), uncertainty)
