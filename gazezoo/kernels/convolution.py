"""The shapes of convolution that oneDNN trains slowly: small maps, and strided or wide depthwise kernels."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Pair = Sequence[int]

# With more output pixels or fewer output channels, gathering the patches costs more than a matrix product saves.
_SMALL, _WIDE = 49, 256
# A wider depthwise kernel has a quick weight gradient only in float32.
_QUICK_TAPS = 3


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    groups: int = 1,
) -> Tensor:
    pairs = all(isinstance(value, tuple) and len(value) == 2 for value in (stride, padding))
    if pairs and any(padding) and dilation == (1, 1) and input.ndim == 4:
        if groups == 1 and input.shape[2:] == (1, 1) and weight.shape[2:] == tuple(2 * pad + 1 for pad in padding):
            # All but the kernel's centre meets only padding.
            taps = weight.permute(0, 2, 3, 1).flatten(1, 2)
            return functional.linear(input.flatten(1), taps[:, taps.shape[1] // 2], bias)[..., None, None]
        small = groups == 1 and math.prod(_sides(input, weight, stride, padding)) <= _SMALL and len(weight) >= _WIDE
        depthwise = groups == len(weight) == input.shape[1] > 1
        slow = small or (depthwise and (stride != (1, 1) or weight.shape[3] > _QUICK_TAPS))
        if slow and input.dtype == torch.bfloat16:
            bias = bias if bias is None else bias.bfloat16()
            return _Convolution.apply(input, weight.bfloat16(), bias, stride, padding, groups)
    return functional.conv2d(input, weight, bias, stride, padding, dilation, groups)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    output_padding: Pair = (0, 0),
    groups: int = 1,
    dilation: Pair = (1, 1),
) -> Tensor:
    plain = bias is None and groups == 1 and padding == output_padding == (0, 0) and dilation == (1, 1)
    if plain and input.shape[2:] == (1, 1):
        taps = weight.permute(0, 2, 3, 1)
        return (input.flatten(1) @ taps.flatten(1)).unflatten(1, taps.shape[1:]).permute(0, 3, 1, 2)
    return functional.conv_transpose2d(input, weight, bias, stride, padding, output_padding, groups, dilation)


def _sides(maps: Tensor, weight: Tensor, stride: Pair, padding: Pair) -> list[int]:
    """The height and width of the result."""
    axes = zip(maps.shape[2:], weight.shape[2:], stride, padding, strict=True)
    return [(side + 2 * pad - taps) // step + 1 for side, taps, step, pad in axes]


class _Convolution(torch.autograd.Function):
    """A bfloat16 convolution, dense on a small map or depthwise, with its own gradients."""

    @staticmethod
    def forward(
        ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, groups: int
    ) -> Tensor:
        ctx.save_for_backward(maps, weight)
        ctx.settings = stride, padding, groups
        return functional.conv2d(maps, weight, bias, stride, padding, groups=groups)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        operands: tuple[Any, ...] = (grad, *ctx.saved_tensors, *ctx.settings)
        wanted = ctx.needs_input_grad
        return (
            _input_grad(*operands) if wanted[0] else None,
            _weight_grad(*operands) if wanted[1] else None,
            grad.sum((0, 2, 3)) if wanted[2] else None,
            *[None] * 3,
        )


def _input_grad(grad: Tensor, maps: Tensor, weight: Tensor, stride: Pair, padding: Pair, groups: int) -> Tensor:
    if groups > 1 and stride != (1, 1):
        # Only stride 1 has a quick kernel, so the gradient is spread out between zeros.
        spread = grad.new_zeros(len(grad), *_sides(maps, weight, (1, 1), padding), groups).permute(0, 3, 1, 2)
        spread[:, :, :: stride[0], :: stride[1]] = grad
        grad, stride = spread, (1, 1)
    return _by_torch(0, grad, maps, weight, stride, padding, groups)


def _weight_grad(grad: Tensor, maps: Tensor, weight: Tensor, stride: Pair, padding: Pair, groups: int) -> Tensor:
    if groups == 1:
        padded = functional.pad(maps.permute(0, 2, 3, 1), (0, 0, padding[1], padding[1], padding[0], padding[0]))
        patches = padded.unfold(1, weight.shape[2], stride[0]).unfold(2, weight.shape[3], stride[1]).movedim(3, -1)
        taps = grad.permute(0, 2, 3, 1).flatten(0, 2).T @ patches.flatten(3).flatten(0, 2)
        return taps.unflatten(1, patches.shape[3:]).permute(0, 3, 1, 2)
    if weight.shape[3] > _QUICK_TAPS:
        grad, maps, weight = grad.float(), maps.float(), weight.float()
    return _by_torch(1, grad, maps, weight, stride, padding, groups)


def _by_torch(
    wanted: int, grad: Tensor, maps: Tensor, weight: Tensor, stride: Pair, padding: Pair, groups: int
) -> Tensor:
    mask = [place == wanted for place in range(3)]
    return torch.ops.aten.convolution_backward(
        grad, maps, weight, None, stride, padding, (1, 1), False, (0, 0), groups, mask
    )[wanted]
