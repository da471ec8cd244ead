"""The pinball loss of Gaze360 (Kellnhofer et al., ICCV 2019), and the multi-zoom paper's regularized form."""

from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from gazezoo import Loss, Outputs


def _rho(tau: float, q: Tensor) -> Tensor:
    return torch.maximum(tau * q, (tau - 1) * q)


class Pinball(Loss):
    """Makes values − σ the 10% quantile of the target, and values + σ its 90% quantile."""

    needs: ClassVar[tuple[str, ...]] = ("sigma",)

    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        miss, sigma = targets["values"] - outputs["values"], outputs["sigma"]
        return _rho(0.1, miss + sigma) + _rho(0.9, miss - sigma)


class PinballReg(Pinball):
    """w·pinball + (1 − w)·MSE(1, sin² + cos²)."""

    needs = ("sigma", "circle")

    def __init__(self, weight: Annotated[float, Field(ge=0, le=1)] = 0.9) -> None:
        super().__init__()
        self.weight = weight

    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        off_circle = (outputs["circle"].square().sum(-1) - 1).square()
        return self.weight * super().each(outputs, targets).mean(-1) + (1 - self.weight) * off_circle
