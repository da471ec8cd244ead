"""The Task interface: a model assembled from parts, with its training step and validation measure."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor, nn

from gazezoo.errors import GazezooError
from gazezoo.geometry import angular_error_deg
from gazezoo.interfaces.aggregator import Aggregator
from gazezoo.interfaces.backbone import Backbone
from gazezoo.interfaces.head import GazeHead, Head, Outputs
from gazezoo.interfaces.loss import Loss
from gazezoo.interfaces.sampler import Plan, Sampler

if TYPE_CHECKING:
    from gazezoo.assembly import Parts
    from gazezoo.config import ModelSpec, Settings
    from gazezoo.data.batch import Batch
    from gazezoo.data.feed import Feed
    from gazezoo.data.samples import Samples


class Step(NamedTuple):
    #: The scalar to minimize.
    loss: Tensor
    #: [B] each example's validation measure. Lower is better.
    score: Tensor


class Figure(NamedTuple):
    title: str
    caption: str
    image: Image.Image


class Task(nn.Module, ABC):
    """Sampler → Backbone → Aggregator → Head → Loss. Its constructor takes `parts`, which makes them."""

    kind: ClassVar[str] = "task"
    #: What `Step.score` is, for messages.
    measure: ClassVar[str] = "loss"
    #: How to build this model again. The core sets it.
    spec: ModelSpec
    sampler: Sampler
    backbone: Backbone
    aggregator: Aggregator
    head: Head
    loss: Loss

    @abstractmethod
    def forward(self, batch: Batch) -> Step:
        """One batch's loss and measure."""

    def examples(self, samples: Samples) -> np.ndarray:
        """Mark the rows that are examples."""
        return self.sampler.anchors(samples)

    def maps(self, batch: Batch) -> Tensor:
        """[B, V, C, h, w], with one backbone pass for each distinct view."""
        maps: Tensor = self.backbone(batch.images)
        return maps[batch.index]

    def features(self, maps: Tensor, plan: Plan) -> Tensor:
        """What the head reads, [B, R, width]."""
        features: Tensor = self.aggregator(maps, plan, self.backbone.embed)
        return features

    def check(self, outputs: Outputs) -> None:
        """Refuse a loss that reads something which the head does not give."""
        if missing := [name for name in self.loss.needs if name not in outputs]:
            raise GazezooError(
                f"The loss {self.spec.loss.name!r} needs {missing[0]!r}, which the head "
                f"{self.spec.head.name!r} does not give. Choose another with --set loss=NAME."
            )

    def probe(self, settings: Settings) -> ModelSpec:
        """A gaze model that `gazezoo fewshot` can fit on this one: the same weights under a new head."""
        raise GazezooError(f"The method {self.spec.method!r} learns no features to probe. Score it with gazezoo eval.")

    def figures(self, feed: Feed) -> list[Figure]:
        """Pictures of what the model has learnt, for the report."""
        return []


class GazeTask(Task):
    """A task that gives one gaze for each example: what `eval`, `predict` and `export` work with."""

    measure = "error (deg)"
    head: GazeHead
    #: What `labels` gives. Only a model that predicts "gaze" runs on users' pictures.
    predicts = "gaze"

    def __init__(self, parts: Parts, **context: Any) -> None:
        """`context` goes to the sampler and the aggregator."""
        super().__init__()
        self.sampler = parts.sampler(**context)
        self.backbone = parts.backbone()
        self.aggregator = parts.aggregator(self.backbone, **context)
        self.head = parts.head(GazeHead, self.aggregator.width)
        self.loss = parts.loss()

    def labels(self, samples: Samples) -> np.ndarray:
        """The direction to predict for each row, [N, 3], with NaN where there is none."""
        return samples.gaze

    def examples(self, samples: Samples) -> np.ndarray:
        return np.asarray(super().examples(samples) & np.isfinite(self.labels(samples)).all(1))

    def outputs(self, maps: Tensor, plan: Plan) -> Outputs:
        outputs: Outputs = self.head(self.features(maps, plan))
        return outputs

    def step(self, outputs: Outputs, labels: Tensor, counted: Tensor) -> Step:
        """Compare outputs [B, 1, ...] with labels [B, 3]."""
        truth = labels[:, None]
        outputs = {**outputs, "gaze": self.head.decode(outputs).direction}
        self.check(outputs)
        loss = self.loss(outputs, {"values": self.head.encode(truth), "gaze": truth}, counted)
        return Step(loss, angular_error_deg(outputs["gaze"].detach(), truth)[:, 0])

    def forward(self, batch: Batch) -> Step:
        return self.step(self.outputs(self.maps(batch), batch.plan), batch.labels, batch.plan.counted)
