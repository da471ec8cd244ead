"""Supervised gaze from both eyes."""

from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from gazezoo import Batch, Direction, GazeTask, Outputs, Parts, Plan, Samples
from gazezoo.geometry import unit
from gazezoo_plugins.eyes.aggregator import HEAD


class TwoEyes(GazeTask):
    """Both eyes go through one backbone, with the right one mirrored so that it looks like a left one.

    Settings:
        head_pose: `input` gives the model the table's head pose. `side-task` has it learn that pose beside the
            gaze, so that it needs none afterwards.
        side_weight: The side task's weight, on the mean absolute error of the head's unit vector.
    """

    def __init__(
        self,
        parts: Parts,
        head_pose: Literal["unused", "input", "side-task"] = "unused",
        side_weight: PositiveFloat = 0.1,
    ) -> None:
        super().__init__(parts, takes_head=head_pose == "input")
        if head_pose != "unused":
            self.batch_columns = {HEAD: Direction(is_input=head_pose == "input")}
        self.side_weight = side_weight
        self.side_head = nn.Linear(self.aggregator.width, 3) if head_pose == "side-task" else None

    def labels(self, samples: Samples) -> np.ndarray:
        """Halfway between the eyes' own labels, or the one label that a pair has."""
        rows = np.arange(len(samples))
        pairs = np.stack([samples.beside(rows, "left"), samples.beside(rows, "right")], 1)
        both = np.where(pairs[..., None] >= 0, samples.gaze[pairs], np.nan)
        labelled = np.isfinite(both).any(axis=(1, 2))
        labels = np.full_like(samples.gaze, np.nan)
        labels[labelled] = unit(np.nansum(both[labelled], axis=1))
        return labels

    def maps(self, batch: Batch) -> Tensor:
        views = batch.images[batch.index]  # [B, V, C, H, W]
        is_right = batch.plan.shows("right")[..., None, None, None]
        as_left_eyes = torch.where(is_right, views.flip(-1), views)
        maps: Tensor = self.backbone(as_left_eyes.flatten(0, 1))
        return maps.unflatten(0, (-1, views.shape[1]))

    def outputs(self, maps: Tensor, plan: Plan) -> Outputs:
        features = self.features(maps, plan)
        outputs: Outputs = self.head(features)
        if self.side_head is not None:
            outputs["head_direction"] = self.side_head(features)
        return outputs

    def side_task_loss(self, outputs: Outputs, batch: Batch) -> Tensor | float:
        if self.side_head is None:
            return 0.0
        truth = batch.columns[HEAD][:, 0]
        known = truth.isfinite().all(1)
        errors = (outputs["head_direction"][:, 0] - truth.nan_to_num()).abs().mean(1)
        return self.side_weight * (errors * known).sum() / known.sum().clamp(min=1)
