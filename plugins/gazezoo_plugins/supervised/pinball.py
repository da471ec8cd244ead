"""The pinball loss of Gaze360 (Kellnhofer et al., ICCV 2019)."""

import torch
from torch import Tensor

from gazezoo import Loss, Outputs


def _rho(tau: float, q: Tensor) -> Tensor:
    return torch.maximum(tau * q, (tau - 1) * q)


class Pinball(Loss):
    """Makes values − σ the 10% quantile of the target, and values + σ its 90% quantile."""

    needs = ("sigma",)

    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        miss = targets["values"] - outputs["values"]
        sigma = outputs["sigma"]
        return _rho(0.1, miss + sigma) + _rho(0.9, miss - sigma)
