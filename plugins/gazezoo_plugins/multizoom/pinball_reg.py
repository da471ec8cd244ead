"""The multi-zoom paper's regularized pinball loss."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from gazezoo import Loss, Outputs, create_part


class PinballReg(Loss):
    """w·pinball + (1 − w)·MSE(1, sin² + cos²)."""

    needs = ("sigma", "circle")

    def __init__(self, weight: Annotated[float, Field(ge=0, le=1)] = 0.9) -> None:
        super().__init__()
        self.weight = weight
        self.pinball = create_part(Loss, "gazezoo:pinball")

    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        pinball = self.pinball.each(outputs, targets).mean(-1)
        off_circle = (outputs["circle"].square().sum(-1) - 1).square()
        return self.weight * pinball + (1 - self.weight) * off_circle
