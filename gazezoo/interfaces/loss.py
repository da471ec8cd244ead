"""The Loss interface: outputs, targets and a validity mask to a scalar."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn

from gazezoo.interfaces.head import Outputs


class Loss(nn.Module, ABC):
    kind: ClassVar[str] = "loss"
    #: The outputs that it reads besides `values`. With `gaze`, outputs and targets both hold unit vectors.
    needs: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        """The loss of each result, [B, R, ...]. Further axes are averaged."""

    def forward(self, outputs: Outputs, targets: Outputs, valid: Tensor) -> Tensor:
        """The mean over the results that `valid` [B, R] marks, or zero if there are none."""
        losses = self.each(outputs, targets).reshape(*valid.shape, -1).mean(-1)
        return torch.where(valid, losses, 0).sum() / valid.sum().clamp(min=1)
