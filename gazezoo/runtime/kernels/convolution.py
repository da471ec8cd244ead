"""The shapes of convolution that oneDNN trains slowly: small maps, and strided or wide depthwise kernels."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Pair = Sequence[int]
#: Takes the input, weight, bias, stride, padding and groups.
Route = Callable[[Tensor, Tensor, Tensor | None, Pair, Pair, int], Tensor | None]

# With more output pixels or fewer output channels, gathering the patches costs more than a matrix product saves.
_MOST_PIXELS = 49
_LEAST_CHANNELS = 256
# A wider depthwise kernel has a quick weight gradient only in float32.
_QUICK_TAPS = 3


def _for_padded_convolutions(route: Route) -> Callable[..., Tensor | None]:
    """Give a route the signature of `conv2d`, and only the padded, undilated convolutions of a batch."""

    @wraps(route)
    def conv2d(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Pair = (1, 1),
        padding: Pair = (0, 0),
        dilation: Pair = (1, 1),
        groups: int = 1,
    ) -> Tensor | None:
        pairs = all(isinstance(value, tuple) and len(value) == 2 for value in (stride, padding))
        if pairs and any(padding) and dilation == (1, 1) and input.ndim == 4:
            return route(input, weight, bias, stride, padding, groups)
        return None

    return conv2d


@_for_padded_convolutions
def centre_tap(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, groups: int
) -> Tensor | None:
    """On a 1×1 map, all but the kernel's centre meets only padding."""
    keeps_size = weight.shape[2:] == tuple(2 * pad + 1 for pad in padding)
    if not (groups == 1 and maps.shape[2:] == (1, 1) and keeps_size):
        return None
    taps = weight.permute(0, 2, 3, 1).flatten(1, 2)
    centre = taps[:, taps.shape[1] // 2]
    return functional.linear(maps.flatten(1), centre, bias)[..., None, None]


@_for_padded_convolutions
def small_maps(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, groups: int
) -> Tensor | None:
    """In bfloat16, a wide layer's weight gradient on a small map is quicker as one matrix product."""
    if maps.dtype != torch.bfloat16 or groups != 1 or len(weight) < _LEAST_CHANNELS:
        return None
    if math.prod(_sides(maps, weight, stride, padding)) > _MOST_PIXELS:
        return None
    return _with_own_gradients(maps, weight, bias, stride, padding, groups)


@_for_padded_convolutions
def depthwise(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, groups: int
) -> Tensor | None:
    """In bfloat16, oneDNN has quick depthwise gradients only at stride 1 and for narrow kernels."""
    is_depthwise = groups == len(weight) == maps.shape[1] > 1
    is_slow = stride != (1, 1) or weight.shape[3] > _QUICK_TAPS
    if not (maps.dtype == torch.bfloat16 and is_depthwise and is_slow):
        return None
    return _with_own_gradients(maps, weight, bias, stride, padding, groups)


def _with_own_gradients(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, groups: int
) -> Tensor:
    bias = None if bias is None else bias.bfloat16()
    return _Convolution.apply(maps, weight.bfloat16(), bias, stride, padding, groups)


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
            None,
            None,
            None,
        )


def _input_grad(grad: Tensor, maps: Tensor, weight: Tensor, stride: Pair, padding: Pair, groups: int) -> Tensor:
    if groups > 1 and stride != (1, 1):
        # Only stride 1 has a quick kernel, so the gradient is spread out between zeros.
        spread = grad.new_zeros(len(grad), *_sides(maps, weight, (1, 1), padding), groups).permute(0, 3, 1, 2)
        spread[:, :, :: stride[0], :: stride[1]] = grad
        grad = spread
        stride = (1, 1)
    return _by_torch(0, grad, maps, weight, stride, padding, groups)


def _weight_grad(grad: Tensor, maps: Tensor, weight: Tensor, stride: Pair, padding: Pair, groups: int) -> Tensor:
    if groups == 1:
        padded = functional.pad(maps.permute(0, 2, 3, 1), (0, 0, padding[1], padding[1], padding[0], padding[0]))
        patches = padded.unfold(1, weight.shape[2], stride[0]).unfold(2, weight.shape[3], stride[1])
        patches = patches.movedim(3, -1)  # [N, h, w, kernel height, kernel width, C]
        grad_by_pixel = grad.permute(0, 2, 3, 1).flatten(0, 2)
        taps = grad_by_pixel.T @ patches.flatten(3).flatten(0, 2)
        return taps.unflatten(1, patches.shape[3:]).permute(0, 3, 1, 2)
    if weight.shape[3] > _QUICK_TAPS:
        grad = grad.float()
        maps = maps.float()
        weight = weight.float()
    return _by_torch(1, grad, maps, weight, stride, padding, groups)


def _by_torch(
    wanted: int, grad: Tensor, maps: Tensor, weight: Tensor, stride: Pair, padding: Pair, groups: int
) -> Tensor:
    mask = [place == wanted for place in range(3)]
    return torch.ops.aten.convolution_backward(
        grad, maps, weight, None, stride, padding, (1, 1), False, (0, 0), groups, mask
    )[wanted]
