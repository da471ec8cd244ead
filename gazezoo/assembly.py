"""Builds a model from its spec, and refuses parts that do not fit together."""

from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch

from gazezoo.config import ModelSpec, Part, Settings
from gazezoo.data.batch import Batch, make_batch
from gazezoo.data.chance import Chance
from gazezoo.data.samples import Samples
from gazezoo.errors import GazezooError
from gazezoo.interfaces.aggregator import Aggregator
from gazezoo.interfaces.backbone import Backbone
from gazezoo.interfaces.head import Head
from gazezoo.interfaces.loss import Loss
from gazezoo.interfaces.sampler import Sampler
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.parts import create, part_class, takes
from gazezoo.pretrained import no_weights
from gazezoo.runtime import seeded

T = TypeVar("T")
H = TypeVar("H", bound=Head)


class Parts:
    """Makes the parts that a spec names, for a task's constructor. Keyword arguments are further context."""

    def __init__(self, spec: ModelSpec, pretrained: bool | Path) -> None:
        self.spec, self._pretrained = spec, pretrained
        self.resolved: dict[str, Part] = {}

    def make(self, interface: type[T], defaults: Settings | None = None, **context: Any) -> T:
        kind: str = interface.kind  # type: ignore[attr-defined]
        part: Part = getattr(self.spec, kind)
        part = part.replace(settings={**(defaults or {}), **part.settings})
        size, channels = self.spec.input.size, self.spec.input.channels
        made, self.resolved[kind] = create(interface, part, image_size=size, channels=channels, **context)
        return made

    def sampler(self, **context: Any) -> Sampler:
        return self.make(Sampler, **context)

    def backbone(self, defaults: Settings | None = None) -> Backbone:
        if self._pretrained and not takes(part_class(Backbone, self.spec.backbone)[0], "pretrained"):
            raise no_weights(f"The backbone {self.spec.backbone.name!r} has none")
        return self.make(Backbone, defaults, pretrained=self._pretrained)

    def aggregator(self, backbone: Backbone, **context: Any) -> Aggregator:
        return self.make(Aggregator, in_width=backbone.width, map_width=backbone.map_width, **context)

    def head(self, interface: type[H], in_width: int) -> H:
        return self.make(interface, in_width=in_width)

    def loss(self) -> Loss:
        return self.make(Loss)


def build(spec: ModelSpec, *, pretrained: bool | Path = False, seed: int = 0) -> Task:
    """A new model in eval mode, whose own `spec` has every provider and setting written out."""
    parts = Parts(spec, pretrained)
    with seeded(seed):
        model = parts.make(Task, parts=parts)
    model.spec = spec.replace(**parts.resolved)
    return model.eval()


def for_selection(spec: ModelSpec) -> ModelSpec:
    """The spec under which checkpoints are chosen, which is the same for all decodings of one head."""
    return spec.replace(head=spec.head.given(part_class(Head, spec.head)[0].decoding_settings))


def trial_samples(frames: int = 16) -> Samples:
    """A small, complete, made-up recording, for trying parts without data."""
    axes = {"frame": range(frames), "camera": "012345", "patch": ["left", "right", "face"]}
    rows = pd.MultiIndex.from_product([list(axis) for axis in axes.values()], names=list(axes)).to_frame(index=False)
    labels = {"gaze_x": 0.6, "gaze_y": 0.0, "gaze_z": -0.8, "head_yaw_deg": 10.0, "head_pitch_deg": 5.0}
    return Samples(rows.assign(image=rows.index.astype(str), clip="0", **labels))


def trial_batch(model: Task, count: int = 1) -> Batch:
    """Examples of seeded noise from the middle of `trial_samples`, on the model's device."""
    samples, spec = trial_samples(), model.spec.input
    anchors = np.flatnonzero(model.sampler.anchors(samples))
    anchors = anchors[len(anchors) // 2 :][:count]

    def read(rows: np.ndarray) -> np.ndarray:
        shape = (spec.channels, spec.size, spec.size)
        return np.stack([np.random.default_rng(row).integers(0, 256, shape, dtype=np.uint8) for row in rows])

    plan = model.sampler.plan(samples, anchors, Chance(samples.keys[anchors]))
    return make_batch(plan, read, samples.gaze[anchors], spec, model.backbone.mean.device)


def try_out(model: Task) -> None:
    """Run one example through a new model, so that a misfit shows before any training."""
    spec = model.spec
    names = ", ".join(getattr(spec, kind).name for kind in ("sampler", "backbone", "aggregator", "head", "loss"))
    try:
        batch = trial_batch(model)
        if isinstance(model, GazeTask) and batch.plan.target.shape[1] != 1:
            raise ValueError("the sampler plans several results for an example, and a gaze model gives one")
        with torch.no_grad(), seeded(0):
            model(batch)
    except (RuntimeError, ValueError, IndexError, KeyError, TypeError, AssertionError) as error:
        raise GazezooError(
            f"These parts do not fit together at {spec.input.size} px: {names} ({error}). "
            "Change a part, or the --image-size."
        ) from error
