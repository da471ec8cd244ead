"""The Loss interface: outputs, targets and a validity mask to a scalar."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn

from gazezoo.interfaces.head import Outputs
from gazezoo.interfaces.plugin import Plugin


class Loss(nn.Module, Plugin, ABC):
    """A subclass gives each result's loss, and this class masks and averages them. Its parameters are settings.

    Example:
        >>> class Absolute(gazezoo.Loss):
        ...     def each(self, outputs, targets):
        ...         return (outputs["values"] - targets["values"]).abs()
        >>> valid = torch.tensor([[True]])
        >>> Absolute()({"values": torch.ones(1, 1, 2)}, {"values": torch.zeros(1, 1, 2)}, valid)
        tensor(1.)
    """

    kind: ClassVar[str] = "loss"
    #: The outputs that it reads besides `values`. With `gaze`, outputs and targets both hold unit vectors.
    needs: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        """Compute the loss of each result.

        Args:
            outputs: The head's outputs, [B, R, ...].
            targets: `values` as the head encodes the labels, and `gaze`.

        Returns:
            [B, R, ...]. Further axes are averaged.
        """

    def forward(self, outputs: Outputs, targets: Outputs, valid: Tensor) -> Tensor:
        """The mean over the results that `valid` [B, R] marks, or zero if there are none."""
        losses = self.each(outputs, targets).reshape(*valid.shape, -1).mean(-1)
        return torch.where(valid, losses, 0).sum() / valid.sum().clamp(min=1)
