"""The two small networks, and what their numbers mean. `benchmarks/rendered_eyes` trains them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

#: The refiner sees a level square of this many pixels, in which a frontal face's eyes are `EYE_SPAN` apart.
SIDE = 96
EYE_SPAN = 43.2
#: Where the point between the eyes belongs in that square.
MIDDLE = np.array([48.0, 33.0])
#: The finder answers for cells of this many pixels, and finds faces whose eyes are this far apart.
CELL = 8
FINDER_SPANS = (8.0, 16.0)
WEIGHTS = Path(__file__).parent

#: The corners of an average face's eyes from `MIDDLE`, from the picture's left.
_USUAL_CORNERS = [[-30.5, 0.0], [-12.5, 0.0], [12.5, 0.0], [30.5, 0.0]]
_CORNER_UNIT = 8.0


class Refined(NamedTuple):
    #: [N, 4, 2] in pixels of the square.
    corners: Tensor
    #: [N, 2] between each eye's lids, in cm.
    opening: Tensor
    #: [N, 2] the head's yaw and pitch in radians, as a camera that is level with the eyes sees them.
    head: Tensor
    #: [N] the log of the face's size over the size that the square is meant for.
    log_size: Tensor
    #: [N] the log odds that there is a face.
    logit: Tensor


class Found(NamedTuple):
    #: [N, h, w] the log odds that the point between a face's eyes is near this cell.
    logit: Tensor
    #: [N, h, w, 2, 2] that face's eyes in pixels, from the picture's left.
    eyes: Tensor


def _layers(plan: list[tuple[int, int, int]], batch_norm: bool) -> nn.Sequential:
    """From each layer's channels, kernel size and stride. Stored weights have their batch norm folded in."""
    layers: list[nn.Module] = []
    in_channels = 1
    for channels, kernel, stride in plan:
        layers.append(nn.Conv2d(in_channels, channels, kernel, stride, kernel // 2, bias=not batch_norm))
        if batch_norm:
            layers.append(nn.BatchNorm2d(channels))
        layers.append(nn.ReLU(inplace=True))
        in_channels = channels
    return nn.Sequential(*layers)


class Refiner(nn.Module):
    """Grey squares [N, 1, SIDE, SIDE] in [0, 1], cut around a guess, to where the eyes really are."""

    usual_corners: Tensor

    def __init__(self, batch_norm: bool = False) -> None:
        super().__init__()
        plan = [(16, 5, 2), (24, 3, 2), (24, 3, 1), (48, 3, 2), (48, 3, 1), (72, 3, 2), (72, 3, 1)]
        self.trunk = _layers(plan, batch_norm)
        self.hidden = nn.Linear(72 * (SIDE // 16) ** 2, 192)
        self.last = nn.Linear(192, 14)
        self.register_buffer("usual_corners", torch.tensor(_USUAL_CORNERS + MIDDLE).float(), persistent=False)

    def forward(self, squares: Tensor) -> Refined:
        # Measured around the eyes and nose, since the rest may be past the picture's edge.
        spread, mean = torch.std_mean(squares[..., 20:56, 20:76], (2, 3), keepdim=True)
        maps = self.trunk(((squares - mean) / (spread + 0.02)).clamp(-4, 4))
        values = self.last(functional.silu(self.hidden(maps.permute(0, 2, 3, 1).flatten(1))))
        return Refined(
            corners=self.usual_corners + _CORNER_UNIT * values[:, :8].unflatten(1, (4, 2)),
            opening=values[:, 8:10],
            head=values[:, 10:12],
            log_size=values[:, 12],
            logit=4 * values[:, 13],
        )


class Finder(nn.Module):
    """Grey pictures [N, 1, H, W] in [0, 1], whose sides are multiples of `CELL`, to an answer for each cell."""

    def __init__(self, batch_norm: bool = False) -> None:
        super().__init__()
        self.trunk = _layers([(16, 5, 2), (24, 3, 2), (24, 3, 1), (48, 3, 2), (48, 3, 1), (48, 3, 1)], batch_norm)
        self.last = nn.Conv2d(48, 5, 1)

    def forward(self, pictures: Tensor) -> Found:
        centred = pictures - _local_mean(pictures)
        values = self.last(self.trunk(centred / (_local_mean(centred.abs()) + 0.02))).permute(0, 2, 3, 1)
        rows, columns = torch.meshgrid(*map(torch.arange, values.shape[1:3]), indexing="ij")
        cells = CELL * torch.stack([columns, rows], -1)[:, :, None] + 0.5
        return Found(logit=2 * values[..., 0] - 4, eyes=cells + CELL * values[..., 1:].unflatten(-1, (2, 2)))


def _local_mean(pictures: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(functional.avg_pool2d(pictures, CELL), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=CELL, mode="bilinear")


def load(network: type[Refiner | Finder]) -> nn.Module:
    """With the weights that ship, and without drawing on the host's random numbers."""
    with torch.random.fork_rng(devices=[]):
        module = network()
    module.load_state_dict(load_file(WEIGHTS / f"{network.__name__.lower()}.safetensors"))
    return module.eval().requires_grad_(False).to(memory_format=torch.channels_last)
