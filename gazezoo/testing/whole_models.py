"""The contracts of methods, tasks and evaluators, and of a single part inside a model."""

import itertools
import tempfile
from pathlib import Path

import torch
from torch import Tensor

from gazezoo import registry
from gazezoo.config.document import load_document
from gazezoo.config.parts import create, part_class
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import DataSpec, Method, ModelSpec, Part, RuntimeSpec, Settings
from gazezoo.data.source import Source
from gazezoo.data.trial import trial_batch
from gazezoo.errors import GazezooError
from gazezoo.evaluation.context import Context
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.head import GazeHead, Head
from gazezoo.interfaces.task import GazeTask, Task
from gazezoo.models.assembly import build, copy_of, for_evaluator, try_out
from gazezoo.models.model_folder import Model, ModelConfig, TrainingData, read_model
from gazezoo.runtime.device import Runtime
from gazezoo.testing import model_parts
from gazezoo.testing.paths import check_fast_path, check_paths_agree
from gazezoo.testing.rules import Rules, check_module, expect, same

#: What parts are tried on: the quickest built-in backbone, at a size that instance norm can take.
BACKBONE = Part(name="shufflenet", provider=registry.BUILT_IN)
SIZE = 48
#: The built-in parts that stand around the one that is checked. They suit any other.
_AROUND: dict[str, Settings] = {
    "task": {"name": "supervised"},
    "sampler": {"name": "zooms", "sizes": [224, 150]},
    "aggregator": {"name": "max"},
    "head": {"name": "linear"},
    "loss": {"name": "l1"},
}
_FEW_PEOPLE = Part(name="synthetic", provider=registry.BUILT_IN, settings={"train": 2, "val": 1, "test": 1})


def qualified(part: Part | registry.Entry) -> str:
    return f"{part.provider}:{part.name}"


def _spec_around(parts: dict[str, Part], size: int = SIZE) -> ModelSpec:
    around = {kind: {**part, "provider": registry.BUILT_IN} for kind, part in _AROUND.items()}
    return ModelSpec.parse({"method": "check", "backbone": BACKBONE, "input": {"size": size}, **around, **parts}, "")


def _method_spec(method: str, settings: Settings) -> ModelSpec:
    return resolve(BACKBONE, method, "default", {"image_size": SIZE}, settings).model


def check_inside_a_model(rules: Rules, kind: str, part: Part) -> None:
    """Put a backbone, aggregator, gaze head or sampler among built-in parts, and run that on the real paths."""
    if kind not in ("backbone", "aggregator", "head", "sampler"):
        return
    if kind == "head" and not issubclass(part_class(Head, part)[0], GazeHead):
        return
    task = build(_spec_around({kind: part}, model_parts.SIZE if kind == "backbone" else SIZE))
    assert isinstance(task, GazeTask)
    # A sampler that plans several results belongs with a task of its own, and is checked through its method.
    if trial_batch(task).plan.target.shape[1] != 1:
        return
    if kind != "sampler":
        check_fast_path(rules, task)
    check_paths_agree(rules, task)


def check_method(rules: Rules, part: Part) -> None:
    with rules("construction"):
        spec = _method_spec(qualified(part), part.settings)
    _check_model(rules, spec)


def check_task(rules: Rules, part: Part) -> None:
    """A task is tried through the first method from its own provider that names it, or else among built-in parts."""
    with rules("construction"):
        cls, _ = part_class(Task, part)
        methods = [qualified(entry) for entry in registry.list_parts("method") if entry.provider == part.provider]
        users = (name for name in methods if load_document(Method, "method", name).task.bare_name == part.name)
        user = next(users, None)
    if user:
        _check_model(rules, _method_spec(user, {f"task.{key}": value for key, value in part.settings.items()}))
    elif issubclass(cls, GazeTask) and _fits(spec := _spec_around({"task": part})):
        _check_model(rules, spec)


def _fits(spec: ModelSpec) -> bool:
    try:
        try_out(build(spec))
    except GazezooError:
        return False
    return True


def _check_model(rules: Rules, spec: ModelSpec) -> None:
    with rules("training step"):
        task = build(spec)
        step = task.train()(trial_batch(task, 4))
        has_shapes = step.loss.ndim == 0 and step.score.shape == (4,)
        expect(has_shapes, "its step is not a scalar loss and a score for each example.")
        expect(step.loss.isfinite(), "its loss is not finite.")
        step.loss.backward()

    seeds = itertools.count()
    check_module(rules, lambda: build(spec, seed=next(seeds)), _outputs)
    with rules("model folder"), tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        config = ModelConfig(model=task.spec, crop=None, label_frame=None, data=TrainingData(dataset=""), licence="")
        Model(task.eval(), config).write(folder)
        reopened = read_model(folder).task
        expect(same(_outputs(reopened, 2), _outputs(task, 2)), "it answers otherwise from its model folder.")
    check_fast_path(rules, task)
    if isinstance(task, GazeTask):
        check_paths_agree(rules, task)


def _outputs(task: Task, count: int) -> Tensor:
    """All of a model's outputs for the first `count` trial examples, as one row each."""
    batch = trial_batch(task, count)
    maps = task.maps(batch)
    outputs = (
        task.outputs(maps, batch.plan) if isinstance(task, GazeTask) else task.head(task.features(maps, batch.plan))
    )
    return torch.cat([value.reshape(count, -1) for value in outputs.values()], 1)


def check_evaluator(rules: Rules, part: Part) -> None:
    """It scores an untrained model on a few synthetic people: a supervised one, or else a pretraining one."""
    with rules("construction"):
        evaluator, _ = create(Evaluator, part)
        try:
            task = for_evaluator(build(_spec_around({}, size=16)), evaluator)
        except GazezooError:
            task = for_evaluator(build(_method_spec(f"{registry.BUILT_IN}:basis-mean", {"image_size": 16})), evaluator)

    runtime = Runtime.alone(RuntimeSpec(device="cpu", precision="fp32", cache=False))
    source = Source(DataSpec(dataset=_FEW_PEOPLE))
    with rules("predictions"):
        context = Context(source, runtime, "", "test")
        evaluator.check(task, context)
        context.run(evaluator, runtime.place(copy_of(task)))
