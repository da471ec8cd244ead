"""Builds a model from its spec, and refuses parts that do not fit together."""

import copy
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from gazezoo import registry
from gazezoo.config.fingerprint import fingerprint
from gazezoo.config.parts import create, part_class, takes
from gazezoo.config.specs import Input, ModelSpec, Part, Settings
from gazezoo.data.trial import trial_batch
from gazezoo.errors import GazezooError
from gazezoo.interfaces.aggregator import Aggregator
from gazezoo.interfaces.backbone import Backbone
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.head import Head
from gazezoo.interfaces.loss import Loss
from gazezoo.interfaces.plugin import Plugin
from gazezoo.interfaces.sampler import Sampler
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.models.pretrained import no_weights
from gazezoo.runtime.device import seeded

P = TypeVar("P", bound=Plugin)
H = TypeVar("H", bound=Head)
M = TypeVar("M", bound=nn.Module)


class PartMaker:
    """The `Parts` that a task's constructor is given. It remembers what it has made."""

    def __init__(self, spec: ModelSpec, pretrained: bool | Path = False) -> None:
        self.spec = spec
        self._pretrained = pretrained
        #: By kind, each instance, and its `Part` with every setting written out.
        self.made: dict[str, tuple[Plugin, Part]] = {}

    def make(self, interface: type[P], defaults: Settings | None = None, **context: Any) -> P:
        part = self.spec.parts[interface.kind]
        part = part.replace(settings={**(defaults or {}), **part.settings})
        size = self.spec.input
        made, written_out = create(
            interface,
            part,
            image_width=size.width,
            image_height=size.height,
            image_size=max(size.width, size.height),
            channels=size.channels,
            **context,
        )
        self.made[interface.kind] = made, written_out
        return made

    def sampler(self, **context: Any) -> Sampler:
        return self.make(Sampler, **context)

    def backbone(self, defaults: Settings | None = None) -> Backbone:
        if self._pretrained:
            require_starting_weights(self.spec)
        return self.make(Backbone, defaults, pretrained=self._pretrained)

    def aggregator(self, backbone: Backbone, **context: Any) -> Aggregator:
        return self.make(Aggregator, in_width=backbone.width, map_width=backbone.map_width, **context)

    def head(self, interface: type[H], in_width: int) -> H:
        return self.make(interface, in_width=in_width)

    def loss(self) -> Loss:
        return self.make(Loss)


def require_starting_weights(spec: ModelSpec) -> None:
    cls, _ = part_class(Backbone, spec.backbone)
    if not takes(cls, "pretrained"):
        raise no_weights(f"The backbone {spec.backbone.name!r} has none")


def build(spec: ModelSpec, *, pretrained: bool | Path = False, seed: int | None = 0) -> Task:
    """A new model in eval mode, whose own `spec` has every provider and setting written out.

    With `seed` None, its weights are drawn from torch's own random numbers.
    """
    maker = PartMaker(spec, pretrained)
    with _seeded_unless_none(seed):
        task = maker.make(Task, parts=maker).eval()
        parts = {kind: part for kind, (_, part) in maker.made.items()}
        task.spec = spec.replace(**parts, input=_settle_statistics(task.backbone, spec.input))
        if any(map(nn.parameter.is_lazy, task.parameters())):
            # A lazy layer makes its weights when it first runs.
            try_out(task, seed=None)
    if others := [key for key, value in task.state_dict().items() if not isinstance(value, Tensor)]:
        raise GazezooError(
            f"A model folder holds only tensors, and {others[0]} is not one. Keep that state in a buffer."
        )
    inner = [made for made, _ in maker.made.values() if made is not task]
    task.fingerprints = {
        kind: fingerprint(made, part, leaving_out=inner if made is task else ())
        for kind, (made, part) in maker.made.items()
    }
    return task


def _seeded_unless_none(seed: int | None) -> AbstractContextManager[None]:
    return nullcontext() if seed is None else seeded(seed)


def _settle_statistics(backbone: Backbone, spec: Input) -> Input:
    """Give the backbone the mean and std that the spec states, and write the backbone's own where it states none."""
    for name in ("mean", "std"):
        buffer: Tensor = getattr(backbone, name)
        # By way of text, which is the shortest number that gives the same float32 back.
        own = tuple(float(str(value)) for value in buffer.detach().flatten().expand(3).numpy())
        stated = getattr(spec, name) or own
        if stated != own:
            buffer.data = buffer.new_tensor(stated).view(3, 1, 1)
        spec = spec.replace(**{name: stated})
    return spec


def for_selection(spec: ModelSpec) -> ModelSpec:
    """The spec under which checkpoints are chosen, which is the same for all decodings of one head."""
    head, _ = part_class(Head, spec.head)
    return spec.replace(head=spec.head.given(head.decoding_settings))


def for_evaluator(trained: Task, evaluator: Evaluator) -> GazeTask:
    """The gaze model that an evaluator scores: `trained` itself, or another with its backbone and aggregator."""
    spec = evaluator.model_spec(trained)
    if spec == trained.spec:
        return require_gaze(trained)
    task = build(spec)
    try_out(task)
    task.backbone.load_state_dict(trained.backbone.state_dict())
    task.aggregator.load_state_dict(trained.aggregator.state_dict())
    return require_gaze(task)


def require_gaze(task: Task) -> GazeTask:
    if not isinstance(task, GazeTask):
        raise GazezooError(
            f"This {task.spec.method} model has learnt features, but no gaze. "
            "Make one that predicts it with: gazezoo fewshot MODEL --out DIR"
        )
    return task


def is_built_in(spec: ModelSpec) -> bool:
    """Whether all of a model's code is ours. A family such as `timm/*` brings code from elsewhere."""
    return all(part.provider == registry.BUILT_IN and "/" not in part.name for part in spec.parts.values())


def copy_of(module: M) -> M:
    """`copy.deepcopy`, which on its own refuses a computed weight such as `weight_norm`'s."""
    attributes = [value for part in module.modules() for value in vars(part).values()]
    computed = {id(value): value.detach() for value in attributes if isinstance(value, Tensor) and not value.is_leaf}
    with torch.inference_mode(False):
        return copy.deepcopy(module, computed)


def try_out(task: Task, seed: int | None = 0) -> None:
    """Run one example through a new model, so that a misfit shows before any training."""
    spec = task.spec
    try:
        batch = trial_batch(task)
        if isinstance(task, GazeTask) and batch.plan.target.shape[1] != 1:
            raise ValueError("the sampler plans several results for an example, and a gaze model gives one")
        with torch.no_grad(), _seeded_unless_none(seed):
            task(batch)
    except (RuntimeError, ValueError, IndexError, KeyError, TypeError, AssertionError) as error:
        names = ", ".join(spec.parts[kind].name for kind in ("sampler", "backbone", "aggregator", "head", "loss"))
        raise GazezooError(
            f"These parts do not fit together at {spec.input.size_text} px: {names} ({error}). "
            "Change a part, or the --image-size."
        ) from error
