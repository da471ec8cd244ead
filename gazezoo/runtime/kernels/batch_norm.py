"""Training-mode batch norm for large channels-last maps on the CPU.

torch's kernels loop over one pixel's channels, which is slow unless those fill whole vector registers, and its
input gradient is slow at any width. Here several pixels lie side by side in a row, as if they were more channels.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_LANES = 32
# With fewer values than this, the extra calls cost more than they save.
_LEAST = 2**18
_LEAST_IN_WHOLE_LANES = 2**22


def in_wide_rows(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor | None:
    least = _LEAST if input.shape[1] % _LANES else _LEAST_IN_WHOLE_LANES
    large = input.numel() >= least and input.is_contiguous(memory_format=torch.channels_last)
    if not (training and large and weight is not None and bias is not None and weight.dtype == torch.float32):
        return None
    with torch.no_grad():
        rows = _rows(input)
        # Running statistics, though thrown away, make it answer in float32.
        scratch = weight.new_zeros(rows.shape[1])
        means, variances = torch.batch_norm_update_stats(rows, scratch, scratch, 0)
        means = means.view(-1, len(weight))
        variances = variances.view(-1, len(weight))
        mean = means.mean(0)
        variance = (variances + (means - mean).square()).mean(0)
        if running_mean is not None and running_var is not None:
            count = input.numel() // len(weight)
            running_mean.lerp_(mean, momentum)
            running_var.lerp_(variance * (count / (count - 1)), momentum)
    return _Normalize.apply(input, weight, bias, mean, (variance + eps).rsqrt(), eps)


def _rows(maps: Tensor) -> Tensor:
    """Channels-last maps [N, C, H, W] seen as [N·H·W / k, k·C]."""
    channels = maps.shape[1]
    to_fill_lanes = _LANES // math.gcd(channels, _LANES)
    wanted = max(to_fill_lanes, 256 // channels)
    pixels = math.gcd(maps.numel() // channels, wanted)
    return maps.permute(0, 2, 3, 1).view(-1, pixels * channels)


def _scaled(maps: Tensor, mean: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """(maps − mean) · scale + shift for each channel, in one pass, rounded once."""
    result = torch.empty_like(maps)
    rows = _rows(maps)
    scale, shift, mean = torch.stack([scale, shift, mean]).repeat(1, rows.shape[1] // len(mean))
    out = _rows(result), mean.new_empty(0), mean.new_empty(0)
    torch.native_batch_norm(rows, scale, shift, mean, torch.ones_like(mean), False, 0, 0, out=out)
    return result


class _Normalize(torch.autograd.Function):
    """Its gradient allows for the statistics being the batch's own."""

    @staticmethod
    def forward(
        ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, inverse: Tensor, eps: float
    ) -> Tensor:
        ctx.save_for_backward(maps, weight, mean, inverse)
        ctx.eps = eps
        return _scaled(maps, mean, weight * inverse, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        maps, weight, mean, inverse = ctx.saved_tensors

        def by_torch(grad: Tensor, maps: Tensor, statistics: Iterable[Tensor], whole: bool) -> Any:
            weight, mean, inverse = statistics
            return torch.ops.aten.native_batch_norm_backward(
                grad, maps, weight, None, None, mean, inverse, True, ctx.eps, [whole, True, True]
            )

        if torch.is_grad_enabled():  # The gradient is to be differentiated in turn.
            return *by_torch(grad, maps, (weight, mean, inverse), True), None, None, None
        grads = _rows(grad.contiguous(memory_format=torch.channels_last))
        rows = _rows(maps)
        pixels = rows.shape[1] // len(weight)
        count = maps.numel() // len(weight)
        sums = by_torch(grads, rows, torch.stack([weight, mean, inverse]).repeat(1, pixels), False)[1:]
        weight_grad, bias_grad = (part.view(pixels, -1).sum(0) for part in sums)
        # dx = gain · (dy − mean(dy) − x̂ · mean(dy · x̂)). All three terms take the gain as it is rounded.
        gain = (weight * inverse).to(grad.dtype)
        share = gain.float() / -count
        result = _scaled(maps, mean, share * inverse * weight_grad, share * bias_grad)
        _rows(result).addcmul_(grads, gain.repeat(pixels))
        return result, weight_grad, bias_grad, None, None, None
