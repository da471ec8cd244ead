"""Instance norm for channels-last maps.

On those, torch's CPU group norm works on one group at a time, which here is a single value. Batch norm over the
pixels, with each image's channels as channels of their own, is about ten times as quick.
"""

import torch
from torch import Tensor
from torch.nn import functional


def through_batch_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor | None:
    is_instance_norm = input.ndim == 4 and num_groups == input.shape[1] and weight is None and bias is None
    if not is_instance_norm or input.is_contiguous() or input.shape[2:] == (1, 1):
        return None
    by_pixel = input.permute(2, 3, 0, 1)
    rows = by_pixel.flatten(2).flatten(0, 1)  # [H·W, N·C]
    # A float32 weight keeps the statistics in float32.
    ones = torch.ones(rows.shape[1], dtype=torch.promote_types(input.dtype, torch.float32))
    rows = functional.batch_norm(rows, None, None, ones, training=True, eps=eps)
    return rows.view(by_pixel.shape).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)
