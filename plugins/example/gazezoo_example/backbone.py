"""A small CNN with coordinate channels, so that pooling does not lose where the iris was."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

import gazezoo


class CoordNet(gazezoo.Backbone):
    """[N, 3, H, W] to [N, 8·width, H/16, W/16]."""

    def __init__(self, width: int = 24, **settings: Any) -> None:
        blocks = [
            nn.Sequential(nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.SiLU())
            for before, after in pairwise([5, width, 2 * width, 4 * width, 8 * width])
        ]
        super().__init__(nn.Sequential(*blocks), 8 * width, **settings)

    def feature_map(self, images: Tensor) -> Tensor:
        axes = [torch.linspace(-1, 1, length, device=images.device, dtype=images.dtype) for length in images.shape[2:]]
        coordinates = torch.stack(torch.meshgrid(axes, indexing="ij")).expand(images.shape[0], -1, -1, -1)
        return super().feature_map(torch.cat([images, coordinates], 1))
