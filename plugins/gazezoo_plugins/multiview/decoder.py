"""The image decoder."""

from itertools import pairwise
from typing import Literal

from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo import Head, Outputs


class ImageDecoder(Head):
    """Features [..., D] to values [..., channels, side, side] in [0, 1], by 4×4 transposed convolutions.

    `width` is the last hidden layer's, and doubles with each one before it. `side` defaults to the power
    of two at or above the input size. At 128 px, the widths are the paper's: 512, 256, 128, 64, 32, 1.
    """

    def __init__(
        self,
        in_width: int,
        image_size: int = 128,
        channels: int = 1,
        width: PositiveInt = 32,
        side: Literal[8, 16, 32, 64, 128, 256] | None = None,
    ) -> None:
        super().__init__()
        doublings = ((side or image_size) - 1).bit_length() - 2
        widths = [width * 2**level for level in reversed(range(doublings))]
        layers: list[nn.Module] = [nn.ConvTranspose2d(in_width, widths[0], 4, bias=False)]
        for before, after in pairwise([*widths, channels]):
            layers += [
                nn.BatchNorm2d(before),
                nn.ReLU(inplace=True),
                nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False),
            ]
        for layer in layers[::3]:
            assert isinstance(layer, nn.ConvTranspose2d)
            nn.init.normal_(layer.weight, 0, 0.02)
        self.layers = nn.Sequential(*layers, nn.Sigmoid())

    def forward(self, features: Tensor) -> Outputs:
        images = self.layers(features.flatten(0, -2)[..., None, None])
        return {"values": images.unflatten(0, features.shape[:-1])}
