"""Losses that suit any head."""

import torch
from torch import Tensor

from gazezoo import Loss, Outputs
from gazezoo.geometry import angular_error_deg


class L1(Loss):
    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        return (outputs["values"] - targets["values"]).abs()


class MSE(Loss):
    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        return (outputs["values"] - targets["values"]).square()


class Angular(Loss):
    """The angle between the decoded and the true direction, in radians."""

    needs = ("gaze",)

    def each(self, outputs: Outputs, targets: Outputs) -> Tensor:
        return torch.deg2rad(angular_error_deg(outputs["gaze"], targets["gaze"]))
