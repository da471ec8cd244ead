"""The Backbone interface: image to feature map, and feature map to vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from gazezoo.kernels.instance import InstanceNorm

NECK_WIDTH = 256


@dataclass(frozen=True)
class Weights:
    """Where a backbone's ImageNet weights come from, and on what terms."""

    source: str
    licence: str


class Backbone(nn.Module):
    """A trunk, [N, 3, H, W] to [N, map_width, h, w], and a neck after global average pooling.

    Subclasses build the trunk and pass `**settings` on. One that has ImageNet weights takes
    `pretrained: bool | Path` (see `gazezoo.load_pretrained`) and sets `weights`.

    Settings:
        neck: `paper` (the subclass's own, or else Linear(map_width, 256)), `none`, or a linear layer's width.
        norm: `instance` replaces batch norm by instance norm without affine terms.
        standardize: whether to subtract `mean` and divide by `std`.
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
        self.trunk, self.map_width = trunk, map_width
        self.width: int = NECK_WIDTH if neck == "paper" else map_width if neck == "none" else neck
        if neck == "paper" and paper_neck is not None:
            self.neck = paper_neck
        else:
            self.neck = nn.Identity() if neck == "none" else nn.Linear(map_width, self.width)
        if norm == "instance":
            _use_instance_norm(self.trunk)
        for name, values in (("mean", mean if standardize else [0] * 3), ("std", std if standardize else [1] * 3)):
            self.register_buffer(name, torch.tensor(values).float().view(3, 1, 1), persistent=False)
        #: What the trunk computes in. The core sets it.
        self.precision = torch.float32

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
        """Grey or RGB images in [0, 1] to float32 maps, by the fastest route that the runtime allows."""
        images = torch.addcmul(-self.mean / self.std, images, 1 / self.std)
        images = images.to(self.precision).contiguous(memory_format=torch.channels_last)
        with torch.autocast(images.device.type, self.precision, enabled=self.precision != torch.float32):
            return self.feature_map(images).float()


def _use_instance_norm(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            norm = InstanceNorm(child.num_features, child.eps)
            # timm keeps the activation inside its norm layers, as their children.
            setattr(module, name, nn.Sequential(norm, *child.children()))
        else:
            _use_instance_norm(child)
