"""Any timm model, as `timm/<name>`."""

import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from gazezoo import Backbone, GazezooError, Weights, load_pretrained, no_weights, unknown

_PROBE_BATCH = 2


class _Trunk(nn.Module):
    """A timm model's unpooled features, as [N, C, h, w] whatever their own layout."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net = net

    def forward(self, images: Tensor) -> Tensor:
        features = self.net.forward_features(images)
        if not isinstance(features, Tensor):
            raise GazezooError(f"timm's {type(self.net).__name__} gives several sets of features, not one map.")
        if features.ndim == 3:
            # Patch tokens come last; class and register tokens are left out.
            height, width = _token_grid(features.shape[1] - getattr(self.net, "num_prefix_tokens", 0), images)
            return features[:, -height * width :].unflatten(1, (height, width)).permute(0, 3, 1, 2)
        channels_last = getattr(self.net, "output_fmt", "") == "NHWC" or features.shape[1] != self.net.num_features
        if channels_last and features.shape[3] == self.net.num_features:
            return features.permute(0, 3, 1, 2)
        return features


def _token_grid(tokens: int, images: Tensor) -> tuple[int, int]:
    """The rows and columns that `tokens` patches of square pixels make in these images."""
    height, width = images.shape[-2:]
    if height == width:
        side = math.isqrt(tokens)
        return side, side
    for patch in range(1, min(height, width) + 1):
        # A network either drops the pixels that are left over, or pads them.
        for fit in (math.floor, math.ceil):
            if fit(height / patch) * fit(width / patch) == tokens:
                return fit(height / patch), fit(width / patch)
    raise ValueError(f"its {tokens} tokens do not fill a grid")


class Timm(Backbone):
    """The neck is Linear(C, 256). Input statistics are those of the model's own weights."""

    def __init__(
        self,
        variant: str,
        image_width: int = 224,
        image_height: int = 224,
        pretrained: bool | Path = False,
        **settings: Any,
    ) -> None:
        net = _create(variant, image_width, image_height, download=pretrained is True)
        trunk = _Trunk(net).eval()
        try:
            maps = trunk(torch.zeros(_PROBE_BATCH, 3, image_height, image_width))
        except (RuntimeError, AssertionError, ValueError) as error:
            raise GazezooError(
                f"timm/{variant} cannot run at {image_width}x{image_height} px: {error}. Change --image-size."
            ) from error
        _drop_unused(net, maps)
        if isinstance(pretrained, Path):
            # timm's own loading passes over tensors that do not fit.
            load_pretrained(net, pretrained, dict, lambda state: _converted(state, net, pretrained))
        config = net.pretrained_cfg
        super().__init__(trunk.train(), maps.shape[1], None, config["mean"], config["std"], **settings)
        source = config.get("hf_hub_id") or (f"timm {variant}" if config.get("url") else "")
        self.weights = Weights(source, config.get("license") or "see its page")


def _create(name: str, width: int, height: int, download: bool) -> Any:
    architecture, _, tag = name.partition(".")
    # Checked against timm's own list, so that a name can never be a hub repository or a path.
    if architecture not in timm.list_models():
        raise GazezooError(unknown("timm model", architecture, timm.list_models()))
    if tag and name not in (tagged := timm.list_pretrained(f"{architecture}.*")):
        raise GazezooError(unknown("timm weights", name, tagged))
    options: dict[str, Any] = {"num_classes": 0}
    if timm.get_pretrained_cfg_value(name, "fixed_input_size"):
        options["img_size"] = width if width == height else (height, width)
    try:
        return timm.create_model(name, pretrained=download, **options)
    except Exception as error:  # timm passes on the errors of torch, safetensors and the hub.
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        if download:
            raise no_weights(f"timm/{name} did not load ({cause})") from error
        raise GazezooError(f"timm/{name} cannot be made ({cause}).") from error


def _converted(state: dict[str, Tensor], net: nn.Module, path: Path) -> Mapping[str, Tensor]:
    """As timm would: with its own names for the authors' tensors, and position embeddings for this image size."""
    convert = getattr(sys.modules[type(net).__module__], "checkpoint_filter_fn", None)
    try:
        return convert(state, net) if convert else state
    except Exception as error:  # These functions expect the right file, and fail in any way on another.
        raise GazezooError(f"The weights {path} are not for this backbone ({type(error).__name__}).") from error


def _drop_unused(net: nn.Module, maps: Tensor) -> None:
    """Remove layers that only the classifier uses, which would be counted and saved but never trained."""
    maps.sum().backward()
    for name, child in net.named_children():
        if (parameters := list(child.parameters())) and all(p.grad is None for p in parameters):
            setattr(net, name, nn.Identity())
    for parameter in net.parameters():
        parameter.requires_grad_(parameter.grad is not None)
    net.zero_grad()
