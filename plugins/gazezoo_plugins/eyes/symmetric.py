"""Gaze from both eyes, by a model whose answer for a mirror image is exactly the mirrored answer."""

from dataclasses import replace

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from gazezoo import AngleHead, Batch, Direction, GazezooError, Outputs, Parts, Plan, Points
from gazezoo_plugins.eyes.aggregator import HEAD
from gazezoo_plugins.eyes.task import TwoEyes

_POINTS = ("inner", "outer", "upper", "lower", "iris")
_LANDMARKS = Points(
    [f"{eye}_{point}" for eye in ("left", "right") for point in _POINTS],
    swapped_by_flip=[(f"left_{point}", f"right_{point}") for point in _POINTS],
    optional=True,
)
#: In training, the head's pose is withheld this often, and otherwise is as wrong as an estimate would be (radians).
_POSE_WITHHELD = 0.25
_POSE_NOISE = (0.09, 0.12, 0.0)


class SymmetricEyes(TwoEyes):
    """Averages its answers for the picture and its mirror image. Both come from the same two backbone passes.

    It uses the head's pose where it is given, and learns each eye's landmarks where the table has them.

    Settings:
        landmark_weight: On the landmarks' mean absolute error, in shares of the crop.
        added_uncertainty_deg: Joined to the head's own uncertainty, as independent errors add up. It stands for
            what the training data does not show, such as how real eyes differ from rendered ones.
    """

    def __init__(
        self, parts: Parts, landmark_weight: NonNegativeFloat = 1.0, added_uncertainty_deg: NonNegativeFloat = 0.0
    ) -> None:
        super().__init__(parts, head_pose="input")
        if not isinstance(self.head, AngleHead):
            raise GazezooError("symmetric-eyes needs a head that gives yaw and pitch, such as raw or linear.")
        self.batch_columns = {HEAD: Direction(is_input=True, optional=True), "landmarks": _LANDMARKS}
        self.landmark_weight = landmark_weight
        self.added_uncertainty_deg = added_uncertainty_deg
        self.landmark_head = nn.Linear(self.backbone.map_width, 2 * len(_POINTS))
        nn.init.zeros_(self.landmark_head.weight)

    def outputs(self, maps: Tensor, plan: Plan) -> Outputs:
        head = self._head_pose(plan.inputs[HEAD])
        mirror = head.new_tensor([-1, 1, 1])
        # The right eye is seen mirrored already, so in a mirror image the two eyes' maps just change places.
        seen = self.head(self.features(maps, replace(plan, inputs={HEAD: head})))
        mirrored = self.head(self.features(maps.flip(1), replace(plan, inputs={HEAD: head * mirror})))
        outputs = {"values": (seen["values"] + mirrored["values"] * mirror[:2]) / 2}
        if "sigma" in seen:
            added = 0.0 if self.training else self.added_uncertainty_deg * torch.pi / 180
            outputs["sigma"] = (((seen["sigma"] + mirrored["sigma"]) / 2).square() + added**2).sqrt()
        if self.training:
            outputs["landmarks"] = self.landmark_head(maps.mean((-2, -1)))
        return outputs

    def _head_pose(self, given: Tensor) -> Tensor:
        """[B, V, 3], as the turn from straight ahead and 1 for a known pose. An unknown one is all zeros."""
        if self.training:
            given = given + torch.randn_like(given[:, :1]) * given.new_tensor(_POSE_NOISE)
            given = given.masked_fill(torch.rand_like(given[:, :1, :1]) < _POSE_WITHHELD, torch.nan)
        # Each eye's crop has a frame of its own, and the answer is measured from between them.
        between = given.mean(1, keepdim=True)
        known = ~between[..., :1].isnan()
        pose = torch.cat([4 * between[..., :2], torch.ones_like(between[..., 2:])], -1)
        return torch.where(known, pose, 0).expand_as(given)

    def side_task_loss(self, outputs: Outputs, batch: Batch) -> Tensor | float:
        # The pinball loss does not move an answer whose label is inside its band.
        loss = (outputs["values"][:, 0] - self.head.encode(batch.labels)).abs().mean()
        if "landmarks" not in outputs:
            return loss
        of_left, of_right = batch.columns["landmarks"].chunk(2, dim=2)  # [B, V, points, 2] each
        mirrored = torch.stack([1 - of_right[..., 0], of_right[..., 1]], -1)
        truth = torch.where(batch.plan.shows("right")[..., None, None], mirrored, of_left).flatten(2) - 0.5
        known = truth.isfinite()
        errors = (outputs["landmarks"] - truth.nan_to_num()).abs() * known
        return loss + self.landmark_weight * errors.sum() / known.sum().clamp(min=1)
