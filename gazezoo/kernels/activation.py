"""An in-place ReLU6 that keeps no copy of its input."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def hardtanh(input: Tensor, min_val: float = -1, max_val: float = 1, inplace: bool = False) -> Tensor:
    if inplace and input.requires_grad and all(float(limit).is_integer() for limit in (min_val, max_val)):
        return _Clamp.apply(input, min_val, max_val)
    return functional.hardtanh(input, min_val, max_val, inplace)


class _Clamp(torch.autograd.Function):
    """The output is strictly between the limits just where the input was, if its precision holds them exactly."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, low: float, high: float) -> Tensor:
        ctx.mark_dirty(values)
        ctx.save_for_backward(values.clamp_(low, high))
        ctx.limits = low, high
        return values

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return torch.ops.aten.hardtanh_backward(grad, *ctx.saved_tensors, *ctx.limits), None, None
