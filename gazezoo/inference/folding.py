"""Makes a backbone quicker for inference alone: batch norm folded away, and weights cast once."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from gazezoo.interfaces.backbone import Backbone


@torch.no_grad()
def folded(backbone: Backbone, images: Tensor) -> Backbone:
    """A folded copy of a float32 backbone in eval mode, or itself if that would change its answer on `images`."""
    result = copy.deepcopy(backbone)
    expected, pairs = _watch(result, images)
    for convolution, name, norm in pairs:
        assert norm.running_mean is not None
        assert norm.running_var is not None
        convolution.weight, convolution.bias = fuse_conv_bn_weights(
            convolution.weight, convolution.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        # timm keeps the activation inside its norm layers, as their children.
        result.set_submodule(name, nn.Sequential(*norm.children()))
    # A convolution's output may also bypass its norm, which only the answer shows.
    return result if (result(images) - expected).abs().max() <= 1e-4 * expected.abs().max() else backbone


def _watch(backbone: Backbone, images: Tensor) -> tuple[Tensor, list[tuple[nn.Conv2d, str, nn.BatchNorm2d]]]:
    """Run it once, and note each batch norm that reads a plain convolution's output."""
    names = {module: name for name, module in backbone.named_modules()}
    made: dict[Tensor, nn.Conv2d] = {}
    pairs = []

    def note(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(module, nn.Conv2d):
            made[output] = module
        elif isinstance(module, nn.BatchNorm2d) and module.track_running_stats and inputs[0] in made:
            pairs.append((made[inputs[0]], names[module], module))

    hooks = [module.register_forward_hook(note) for module in names if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    maps = backbone(images)
    for hook in hooks:
        hook.remove()
    return maps, pairs


def cast_weights(backbone: Backbone) -> None:
    """Autocast would otherwise convert every weight again on every call."""
    for module in backbone.trunk.modules():
        if type(module) in (nn.Conv2d, nn.Linear):
            module.to(backbone.precision)
