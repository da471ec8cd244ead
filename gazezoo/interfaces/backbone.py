"""The Backbone interface: image to feature map, and feature map to vector."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo.interfaces.plugin import Plugin

NECK_WIDTH = 256


@dataclass(frozen=True)
class Weights:
    """Where a backbone's ImageNet weights come from, and on what terms. Both go into the model folder.

    Args:
        source: Their name or address, or nothing if this network has none.
        licence: Their terms.

    Example:
        >>> gazezoo.Weights("timm/resnet18.tv_in1k", "BSD-3-Clause").licence
        'BSD-3-Clause'
    """

    #: Editing it trains nothing again.
    is_description: ClassVar[bool] = True
    source: str
    licence: str


class Backbone(nn.Module, Plugin):
    """A trunk, from images to feature maps, and a neck, from pooled maps to vectors.

    A subclass builds the trunk and passes `**settings` on. It may take `image_width` and `image_height`, or
    `image_size` for the longer of the two. One that has ImageNet weights takes `pretrained: bool | Path`
    (see `gazezoo.load_pretrained`) and sets `weights`.

    Args:
        trunk: Takes [N, 3, H, W] to [N, map_width, h, w].
        map_width: The channels of its maps.
        paper_neck: The neck of its own paper, to 256 values. Without it, that is one linear layer.
        mean, std: Of each RGB channel, as the trunk's weights expect them.
        neck: A setting: `paper`, `none`, or a linear layer's width.
        norm: A setting: `instance` replaces batch norm by instance norm without affine terms.
        standardize: A setting: whether to subtract `mean` and divide by `std`.

    Example:
        >>> class OneLayer(gazezoo.Backbone):
        ...     def __init__(self, **settings):
        ...         super().__init__(nn.Conv2d(3, 8, 5, stride=4), map_width=8, **settings)
        >>> OneLayer()(torch.rand(2, 3, 36, 60)).shape
        torch.Size([2, 8, 8, 14])
    """

    kind: ClassVar[str] = "backbone"
    weights: Weights | None = None
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        trunk: nn.Module,
        map_width: int,
        paper_neck: nn.Module | None = None,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        *,
        neck: Literal["paper", "none"] | PositiveInt = "paper",
        norm: Literal["batch", "instance"] = "batch",
        standardize: bool = True,
    ) -> None:
        super().__init__()
        self.trunk = trunk
        self.map_width = map_width
        self.neck: nn.Module
        if neck == "paper":
            self.width: int = NECK_WIDTH
            self.neck = nn.Linear(map_width, NECK_WIDTH) if paper_neck is None else paper_neck
        elif neck == "none":
            self.width = map_width
            self.neck = nn.Identity()
        else:
            self.width = neck
            self.neck = nn.Linear(map_width, neck)
        if norm == "instance":
            _use_instance_norm(self.trunk)
        if not standardize:
            mean, std = (0, 0, 0), (1, 1, 1)
        self.register_buffer("mean", torch.tensor(mean).float().view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).float().view(3, 1, 1), persistent=False)
        #: What the trunk computes in, and how its input is laid out. A run changes both on its own copy.
        self.precision = torch.float32
        self.memory_format = torch.contiguous_format

    def feature_map(self, images: Tensor) -> Tensor:
        """Standardized images [N, 3, H, W] to maps [N, map_width, h, w]."""
        maps: Tensor = self.trunk(images)
        return maps

    def embed(self, maps: Tensor) -> Tensor:
        """Maps [..., map_width, h, w] to vectors [..., width]."""
        pooled = maps.mean((-2, -1))
        vectors: Tensor = self.neck(pooled.flatten(0, -2))
        return vectors.unflatten(0, pooled.shape[:-1])

    def forward(self, images: Tensor) -> Tensor:
        """Grey or RGB images [N, C, H, W] in [0, 1] to float32 maps [N, map_width, h, w]."""
        standardized = torch.addcmul(-self.mean / self.std, images, 1 / self.std)
        standardized = standardized.contiguous(memory_format=self.memory_format)
        reduced = self.precision != torch.float32
        with torch.autocast(images.device.type, self.precision) if reduced else nullcontext():
            return self.feature_map(standardized).float()


def _use_instance_norm(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            # One group for each channel. Unlike nn.InstanceNorm2d, it keeps the channels-last layout.
            norm = nn.GroupNorm(child.num_features, child.num_features, child.eps, affine=False)
            # timm keeps the activation inside its norm layers, as their children.
            setattr(module, name, nn.Sequential(norm, *child.children()))
        else:
            _use_instance_norm(child)
