"""Quicker ways to run common layers on the CPU, with the same answers. `--set kernels=false` turns them off."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from gazezoo.runtime.kernels import batch_norm, convolution, instance_norm


class _Kernel(NamedTuple):
    layer: type[nn.Module]
    function: Callable[..., Tensor]
    #: Takes the function's arguments. It gives None where it has nothing to gain.
    substitute: Callable[..., Tensor | None]


_KERNELS = {
    "batch-norm": _Kernel(nn.BatchNorm2d, functional.batch_norm, batch_norm.in_wide_rows),
    "instance-norm": _Kernel(nn.GroupNorm, functional.group_norm, instance_norm.through_batch_norm),
    "centre-tap": _Kernel(nn.Conv2d, functional.conv2d, convolution.centre_tap),
    "small-maps": _Kernel(nn.Conv2d, functional.conv2d, convolution.small_maps),
    "depthwise": _Kernel(nn.Conv2d, functional.conv2d, convolution.depthwise),
}


def quick_kernels(model: nn.Module, names: Collection[str] = tuple(_KERNELS)) -> ExitStack:
    """Make the model's layers, and their subclasses, use these kernels until the result is closed.

    Each layer turns them on for itself, so they also hold when a checkpointed block runs again in the backward pass.
    """
    kernels = [_KERNELS[name] for name in names]
    layers = tuple(kernel.layer for kernel in kernels)
    mode = _Substituting(kernels)
    hooks = ExitStack()
    for module in model.modules():
        if isinstance(module, layers) and not isinstance(module, torch.jit.ScriptModule):
            hooks.enter_context(module.register_forward_pre_hook(mode.before, prepend=True))
            hooks.enter_context(module.register_forward_hook(mode.after, always_call=True))
    return hooks


class _Substituting(TorchFunctionMode):
    def __init__(self, kernels: list[_Kernel]) -> None:
        super().__init__()
        self._kernels = kernels

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        for kernel in self._kernels:
            if kernel.function is function and _is_plain_autograd(types):
                result = kernel.substitute(*args, **kwargs)
                if result is not None:
                    return result
        return function(*args, **kwargs)

    def before(self, *_: object) -> None:
        # A part that compiles itself has kernels of its own.
        if not torch.compiler.is_compiling():
            self.__enter__()  # type: ignore[no-untyped-call]

    def after(self, *_: object) -> None:
        if not torch.compiler.is_compiling():
            self.__exit__(None, None, None)  # type: ignore[no-untyped-call]


def _is_plain_autograd(types: Collection[type]) -> bool:
    """torch.func, forward-mode gradients, tracing and tensor subclasses need rules that only torch's kernels have."""
    transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    return not (transformed or traced) and all(kind in (Tensor, nn.Parameter) for kind in types)
