"""The Task interface: a model assembled from parts, with its training step and validation measure."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from PIL import Image
from torch import Tensor, nn

from gazezoo.config.fingerprint import Fingerprint
from gazezoo.config.specs import ModelSpec, Settings
from gazezoo.errors import GazezooError
from gazezoo.geometry import angular_error_deg
from gazezoo.interfaces.aggregator import Aggregator
from gazezoo.interfaces.backbone import Backbone
from gazezoo.interfaces.batch import Batch, Feed
from gazezoo.interfaces.columns import Column
from gazezoo.interfaces.head import GazeHead, Head, Outputs
from gazezoo.interfaces.loss import Loss
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.plugin import Plugin
from gazezoo.interfaces.sampler import Sampler
from gazezoo.interfaces.samples import Samples

H = TypeVar("H", bound=Head)


class Step(NamedTuple):
    """What a task makes of one batch.

    Args:
        loss: The scalar to minimize.
        score: [B] each example's validation measure. Lower is better.

    Example:
        >>> errors = torch.tensor([1.0, 3.0])
        >>> step = gazezoo.Step(loss=errors.mean(), score=errors.detach())
    """

    loss: Tensor
    score: Tensor


class Figure(NamedTuple):
    """A picture for a bench's report.

    Args:
        title: Its heading, which also names its file.
        caption: A sentence to go under it.
        image: The picture.

    Example:
        >>> figure = gazezoo.Figure("a face", "The first validation example.", gazezoo.read_image("face.png"))
    """

    title: str
    caption: str
    image: Image.Image


class Parts(Protocol):
    """Makes the parts that a method names. The core gives it to a task's constructor.

    Keyword arguments are context: each goes to a part's constructor if that names it.

    Attributes:
        spec: The model that is being built.

    Example:
        >>> class Mine(gazezoo.Task):
        ...     def __init__(self, parts: gazezoo.Parts):
        ...         super().__init__()
        ...         self.sampler = parts.sampler()
        ...         self.backbone = parts.backbone({"neck": 32})
        ...         self.aggregator = parts.aggregator(self.backbone)
        ...         self.head = parts.head(gazezoo.Head, self.aggregator.width)
        ...         self.loss = parts.loss()
    """

    spec: ModelSpec

    def sampler(self, **context: Any) -> Sampler:
        """The sampler."""

    def backbone(self, defaults: Settings | None = None) -> Backbone:
        """The backbone, with its starting weights. The user's settings outrank `defaults`."""

    def aggregator(self, backbone: Backbone, **context: Any) -> Aggregator:
        """The aggregator, at this backbone's widths."""

    def head(self, interface: type[H], in_width: int) -> H:
        """The head, which must be an `interface`."""

    def loss(self) -> Loss:
        """The loss."""


class Task(nn.Module, Plugin, ABC):
    """Sampler → Backbone → Aggregator → Head → Loss, with a training step. For gaze, subclass `GazeTask`.

    Args:
        parts: A subclass takes this `Parts`, and makes its five parts from it. Its other parameters are settings.

    Attributes:
        batch_columns: Further columns of the table to put in each batch, by the name that they have there.
        measure: What `Step.score` is, for messages.
        default_evaluator: How a bench scores it, unless the method or the user names another.

    Example:
        >>> class Autoencoder(gazezoo.Task):
        ...     def forward(self, batch):
        ...         outputs = self.head(self.features(self.maps(batch), batch.plan))
        ...         targets = batch.images[batch.index.gather(1, batch.plan.target)]
        ...         loss = self.loss(outputs, {"values": targets}, batch.plan.counted)
        ...         return gazezoo.Step(loss, loss.detach().expand(len(targets)))
    """

    kind: ClassVar[str] = "task"
    measure: ClassVar[str] = "loss"
    default_evaluator: ClassVar[str] = "probe"
    batch_columns: Mapping[str, Column] = {}
    #: How to build this model again, and each part's code by its kind. The core sets both.
    spec: ModelSpec
    fingerprints: dict[str, Fingerprint]
    sampler: Sampler
    backbone: Backbone
    aggregator: Aggregator
    head: Head
    loss: Loss

    @abstractmethod
    def forward(self, batch: Batch) -> Step:
        """Take one training or validation step.

        Args:
            batch: B examples.

        Returns:
            Their loss, and each one's measure.
        """

    def examples(self, samples: Samples) -> np.ndarray:
        """Mark the rows that are examples."""
        return self.sampler.anchors(samples)

    def maps(self, batch: Batch) -> Tensor:
        """The first hook, from images to feature maps. Every path calls it.

        Args:
            batch: Read its `images`, `index` and `plan`. In `predict` it has no labels.

        Returns:
            [B, V, C, h, w]. By default, there is one backbone pass for each distinct view.
        """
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
        """Pictures of what the model has learnt, from validation examples, for the report."""
        return []


class GazeTask(Task):
    """A task that gives one gaze for each example: what `eval`, `predict` and `export` work with.

    Change what it predicts in the hooks `maps` and `outputs` (or `features`, which `outputs` calls). Change how it
    learns in `labels`, `side_task_loss` or `forward`, none of which runs in `predict`.

    Args:
        parts: Makes its parts.
        **context: Goes to the sampler and the aggregator.

    Example:
        >>> class Sharper(gazezoo.GazeTask):
        ...     def maps(self, batch):
        ...         return super().maps(batch) ** 2
    """

    measure = "error (deg)"
    default_evaluator = "score"
    head: GazeHead
    #: What `labels` gives. Only a model that predicts "gaze" runs on users' pictures.
    predicts = "gaze"

    def __init__(self, parts: Parts, **context: Any) -> None:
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
        anchors = super().examples(samples)
        labelled = np.isfinite(self.labels(samples)).all(1)
        return np.asarray(anchors & labelled)

    def outputs(self, maps: Tensor, plan: Plan) -> Outputs:
        """The second hook, from feature maps to outputs. Every path calls it.

        Args:
            maps: [B, V, C, h, w], from the first hook.
            plan: How the views relate, and any input columns.

        Returns:
            What the head decodes, [B, 1, ...] each.
        """
        outputs: Outputs = self.head(self.features(maps, plan))
        return outputs

    def step(self, outputs: Outputs, labels: Tensor, counted: Tensor) -> Step:
        """Compare outputs [B, 1, ...] with labels [B, 3]."""
        truth = labels[:, None]
        direction = self.head.decode(outputs).direction
        outputs = {**outputs, "gaze": direction}
        self.check(outputs)
        targets = {"values": self.head.encode(truth), "gaze": truth}
        errors = angular_error_deg(direction.detach(), truth)
        return Step(self.loss(outputs, targets, counted), errors[:, 0])

    def side_task_loss(self, outputs: Outputs, batch: Batch) -> Tensor | float:
        """A scalar to add to the gaze loss, for side tasks whose labels are in `batch.columns`."""
        return 0.0

    def step_on(self, outputs: Outputs, batch: Batch) -> Step:
        """`step` on a batch's own labels, with the side loss added."""
        loss, score = self.step(outputs, batch.labels, batch.plan.counted)
        return Step(loss + self.side_task_loss(outputs, batch), score)

    def forward(self, batch: Batch) -> Step:
        return self.step_on(self.outputs(self.maps(batch), batch.plan), batch)


def columns_of(task: Task) -> dict[str, Column]:
    """All that a task's sampler and the task itself want in a batch."""
    return {**task.sampler.batch_columns, **task.batch_columns}


def overrides(task: Task, base: type[Task], *methods: str) -> bool:
    """Whether `task` has its own version of any of `base`'s methods."""
    return any(getattr(type(task), name) is not getattr(base, name) or name in vars(task) for name in methods)
