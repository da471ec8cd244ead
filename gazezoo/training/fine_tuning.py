"""Training that starts from a finished model: `--init`."""

import hashlib
import math
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from torch import nn

from gazezoo.config.resolving import Resolved, resolve
from gazezoo.config.specs import Part, Settings
from gazezoo.errors import GazezooError
from gazezoo.interfaces.task import Task
from gazezoo.io.files import StrPath, digest
from gazezoo.io.messages import log
from gazezoo.models.loading import load_model
from gazezoo.models.model_folder import CONFIG, WEIGHTS, Model, ModelConfig, mismatch, weights_file
from gazezoo.models.weight_files import below

_OTHER_SHAPE = 0.15


def starting_model(init: StrPath) -> Model:
    """It is opened once for all the jobs that start from it, so nothing may change it."""
    files = [os.path.join(init, folder, name) for folder in ("", "model") for name in (CONFIG, WEIGHTS)]
    return _opened(_lasting_name(init), tuple(os.stat(file).st_ctime_ns for file in files if os.path.exists(file)))


@lru_cache(4)
def _opened(name: str, times: tuple[int, ...]) -> Model:
    return load_model(name)


def _lasting_name(init: StrPath) -> str:
    return os.path.abspath(init) if os.path.exists(init) else str(init)


def content_of(model: Model) -> str:
    """A digest of its weights, whatever its folder is called."""
    return digest(hashlib.sha256(weights_file(model.task)).hexdigest(), model.config.data.pictures)


def resolve_training(
    backbone: Part, method: StrPath, recipe: str, *layers: Mapping[str, Any], parts: Mapping[str, Settings]
) -> Resolved:
    """`resolve`, where any layer may name a model to start from."""
    init = next((layer["init"] for layer in reversed(layers) if layer.get("init")), None)
    others = [{key: value for key, value in layer.items() if key != "init"} for layer in layers]
    if init is None:
        return resolve(backbone, method, recipe, *others, parts=parts)
    start = starting_model(str(init)).config.model
    if backbone.bare_name != start.backbone.bare_name:
        raise GazezooError(f"{init} has the backbone {start.backbone.name}, not {backbone.name}. Leave --backbone out.")
    resolved = resolve(backbone, method, recipe, *others, parts=parts, start=start)
    if resolved.weights or resolved.recipe.pretrained:
        raise GazezooError("--init gives the starting weights, so leave --weights and --pretrained out.")
    return replace(resolved, init=_lasting_name(init))


def take_over(task: Task, init: str) -> list[str]:
    """Give `task` the starting model's weights, and return the parts that start anew.

    The backbone loads whole, or this fails. Another part loads if it is the same part with the same shapes.
    """
    start = starting_model(init).task
    state = start.state_dict()
    new = []
    for name, part in task.named_children():
        is_same = name not in task.spec.parts or task.spec.parts[name].bare_name == start.spec.parts[name].bare_name
        problem = mismatch(part, below(state, f"{name}."))
        if name == "backbone" and problem:
            raise GazezooError(f"The backbone of {init} does not fit these settings: {problem}.")
        if is_same and not problem:
            part.load_state_dict(below(state, f"{name}."), strict=False)
        elif part.state_dict():
            new.append(name)
    if task.spec.task.bare_name == start.spec.task.bare_name and not mismatch(task, state) and not new:
        task.load_state_dict(state, strict=False)
    return new


def start_from(task: Task, init: str) -> None:
    new = take_over(task, init)
    log.info(f"Starting from {init}{', with a new ' + ' and '.join(new) if new else ''}.")


def freeze(task: Task, kinds: Collection[str]) -> None:
    """Stop these parts from learning. They stay in eval mode, so their batch statistics stay too."""
    for kind in kinds:
        part = getattr(task, kind, None)
        if not isinstance(part, nn.Module):
            raise GazezooError(f"The task {task.spec.task.name!r} has no {kind} to freeze.")
        part.requires_grad_(False).eval()
        vars(part)["train"] = lambda mode=True, part=part: part


def inheriting(config: ModelConfig, init: str, heading: str) -> ModelConfig:
    """With the starting model's terms after `heading`, and the people that it has seen."""
    start = starting_model(init).config
    if abs(math.log(config.aspect / start.aspect)) > _OTHER_SHAPE:
        log.warning(
            f"These crops are {config.aspect:.2f} times as wide as high, and those of {init} were {start.aspect:.2f} "
            "times. It saw them stretched, so crops of its own shape may fine-tune better."
        )
    return config.replace(data=config.data.after(start.data), licence=f"{config.licence}{heading}{start.licence}")
