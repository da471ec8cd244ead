"""Makes a model quicker for inference alone: batch norm folded away, and weights cast once.

Each change is made on a copy, which is dropped if it fails or answers otherwise.
"""

from contextlib import suppress

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.utils.weak import WeakTensorKeyDictionary

from gazezoo.data.trial import trial_batch
from gazezoo.interfaces.task import GazeTask
from gazezoo.models.assembly import copy_of, is_built_in
from gazezoo.models.gaze_model import GazeModel
from gazezoo.models.placement import failure_on
from gazezoo.runtime.device import Runtime


def for_inference(task: GazeTask, runtime: Runtime) -> GazeTask:
    """A placed model in eval mode, with the same answers. It may be `task` itself, changed, so pass a copy."""
    exact = runtime.but(precision="fp32")
    with exact.exactly(), torch.no_grad():
        task = runtime.place(folded(exact.place(task)))
    if runtime.precision == "fp32":
        return task
    if is_built_in(task.spec):
        return _cast(task, runtime.dtype)
    with suppress(Exception):  # A plugin may hold something that cannot be copied.
        candidate = _cast(copy_of(task), runtime.dtype)
        # A layer that runs with autocast switched off needs its float32 weights.
        if failure_on(candidate, runtime, training=False) is None:
            return candidate
    return task


def _cast(task: GazeTask, dtype: torch.dtype) -> GazeTask:
    """In place. Autocast would otherwise convert every weight again on every call."""
    for module in task.backbone.trunk.modules():
        if type(module) in (nn.Conv2d, nn.Linear):
            module.to(dtype)
    return task


def folded(task: GazeTask) -> GazeTask:
    """A float32 model with each batch norm folded into its convolution, or `task` if that would change its answer."""
    with suppress(Exception):  # A plugin may reach for a layer that is gone.
        expected, pairs = _watch(task)
        if not pairs:
            return task
        candidate = copy_of(task)
        for convolution, norm in pairs:
            _fold(candidate.backbone, convolution, norm)
        # A convolution's output may also bypass its norm, which only the answer shows.
        answers = zip(_answers(candidate), expected, strict=True)
        if all((now - then).abs().max() <= 1e-4 * then.abs().max() for now, then in answers):
            return candidate
    return task


def _fold(backbone: nn.Module, convolution_name: str, norm_name: str) -> None:
    convolution = backbone.get_submodule(convolution_name)
    norm = backbone.get_submodule(norm_name)
    assert isinstance(convolution, nn.Conv2d)
    assert isinstance(norm, nn.BatchNorm2d)
    assert norm.running_mean is not None
    assert norm.running_var is not None
    convolution.weight, convolution.bias = fuse_conv_bn_weights(
        convolution.weight, convolution.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )
    # timm keeps the activation inside its norm layers, as their children.
    backbone.set_submodule(norm_name, nn.Sequential(*norm.children()))


def _answers(task: GazeTask) -> list[Tensor]:
    """For noise. Built-in parts use a backbone only as a whole, so one image's maps tell all."""
    batch = trial_batch(task)
    if is_built_in(task.spec):
        return [task.backbone(batch.images[:1])]
    model = GazeModel(task)
    maps = model.maps(batch)
    return [maps.clone(), *model.outputs(maps, batch.plan).values()]


def _watch(task: GazeTask) -> tuple[list[Tensor], list[tuple[str, str]]]:
    """`_answers`, and the names of each plain convolution and the batch norm that reads its output."""
    names = {module: name for name, module in task.backbone.named_modules()}
    made_by = WeakTensorKeyDictionary()
    pairs = []

    def note(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(module, nn.Conv2d) and isinstance(module.weight, nn.Parameter):
            made_by[output] = module
        elif isinstance(module, nn.BatchNorm2d) and module.track_running_stats and inputs[0] in made_by:
            pairs.append((names[made_by[inputs[0]]], names[module]))

    hooks = [module.register_forward_hook(note) for module in names if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    try:
        return _answers(task), list(dict.fromkeys(pairs))
    finally:
        for hook in hooks:
            hook.remove()
