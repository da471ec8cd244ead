"""A small network for eye crops."""

import math
from typing import Any

from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo import Backbone

#: Each stage's channels, in eighths of `width`. Any stage after these repeats the last.
_STAGES = (8, 16, 24)
_LARGEST_MAP = 6


class EyeNet(Backbone):
    """A few residual stages on grey pixels, then one layer over the whole map.

    Gaze is read from where the iris lies, to a fraction of a pixel, so the map is not averaged.

    Settings:
        width: The channels of the first stage.
        map_width: The length of the vector that the last layer gives.
    """

    def __init__(
        self,
        image_width: int,
        image_height: int,
        width: PositiveInt = 24,
        map_width: PositiveInt = 192,
        **settings: Any,
    ) -> None:
        layers: list[nn.Module] = [_Standardize()]
        channels = 1
        size = (image_height, image_width)
        while len(layers) == 1 or max(size) > _LARGEST_MAP:
            stage = len(layers) // 2
            wider = max(1, width * _STAGES[min(stage, len(_STAGES) - 1)] // 8)
            layers.append(_convolution(channels, wider, kernel=3 if stage else 5, stride=2))
            layers.append(_Residual(wider) if stage else _convolution(wider, wider))
            channels = wider
            size = (math.ceil(size[0] / 2), math.ceil(size[1] / 2))
        layers.append(_WholeMap(channels * size[0] * size[1], map_width))
        super().__init__(nn.Sequential(*layers), map_width, **settings)


def _convolution(in_channels: int, channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(in_channels, channels, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(inplace=True),
    )


class _Standardize(nn.Module):
    """Grey, with each image's own mean and contrast taken out."""

    def forward(self, images: Tensor) -> Tensor:
        grey = images.mean(1, keepdim=True)
        centred = grey - grey.mean((2, 3), keepdim=True)
        return centred * (centred.square().mean((2, 3), keepdim=True) + 1e-3).rsqrt()


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_convolution(channels, channels), *_convolution(channels, channels)[:2])

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = maps + self.branch(maps)
        return summed.relu_()


class _WholeMap(nn.Module):
    """[N, C, h, w] to [N, width, 1, 1]."""

    def __init__(self, values: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(values, width)

    def forward(self, maps: Tensor) -> Tensor:
        vectors: Tensor = self.linear(maps.permute(0, 2, 3, 1).flatten(1))
        return nn.functional.silu(vectors)[..., None, None]
