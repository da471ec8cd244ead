"""Instance norm that keeps the channels-last layout."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class InstanceNorm(nn.GroupNorm):
    """One group a channel, without affine terms.

    On channels-last maps, torch's CPU group norm works on one group at a time, which here is a single value.
    Batch norm over the pixels, with each image's channels as channels of their own, is about ten times as quick.
    """

    def __init__(self, channels: int, eps: float) -> None:
        super().__init__(channels, channels, eps, affine=False)

    def forward(self, maps: Tensor) -> Tensor:
        if torch.compiler.is_compiling() or not maps.is_cpu or maps.is_contiguous():
            return super().forward(maps)
        by_pixel = maps.permute(2, 3, 0, 1)
        rows = by_pixel.flatten(2).flatten(0, 1)
        # A float32 weight keeps the statistics in float32.
        rows = functional.batch_norm(rows, None, None, torch.ones(rows.shape[1]), training=True, eps=self.eps)
        return rows.view(by_pixel.shape).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)
