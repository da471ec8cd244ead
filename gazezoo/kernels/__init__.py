"""Quicker or leaner ways to train common layers on the CPU, with the same answers. Models stay as they are."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from gazezoo.kernels.activation import hardtanh
from gazezoo.kernels.convolution import conv2d, conv_transpose2d
from gazezoo.kernels.norm import batch_norm

_LAYERS = (nn.BatchNorm2d, nn.Conv2d, nn.ConvTranspose2d, nn.Hardtanh)
_SUBSTITUTES: dict[Callable[..., Any], Callable[..., Any]] = {
    functional.batch_norm: batch_norm,
    functional.conv2d: conv2d,
    functional.conv_transpose2d: conv_transpose2d,
    functional.hardtanh: hardtanh,
}


class _Substituting(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _SUBSTITUTES.get(function, function)(*args, **kwargs or {})

    def before(self, *_: object) -> None:
        # A part that compiles itself has kernels of its own.
        if not torch.compiler.is_compiling():
            self.__enter__()  # type: ignore[no-untyped-call]

    def after(self, *_: object) -> None:
        if not torch.compiler.is_compiling():
            self.__exit__(None, None, None)  # type: ignore[no-untyped-call]


@contextmanager
def quick_kernels(model: nn.Module) -> Iterator[None]:
    """Inside this block, the model's layers and their subclasses call the substitutes.

    Each layer turns them on for itself, so they also hold when a checkpointed block runs again in the backward pass.
    """
    mode = _Substituting()
    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, _LAYERS):
                hooks.enter_context(module.register_forward_pre_hook(mode.before, prepend=True))
                hooks.enter_context(module.register_forward_hook(mode.after, always_call=True))
        yield
