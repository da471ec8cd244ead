"""Makes a backbone quicker for inference alone: batch norm folded away, and weights cast once."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.utils.weak import WeakTensorKeyDictionary

from gazezoo.interfaces.backbone import Backbone


@torch.no_grad()
def fold(backbone: Backbone, images: Tensor) -> None:
    """Fold a float32 backbone in eval mode, in place, unless that would change its answer on `images`."""
    expected, pairs = _watch(backbone, images)
    biases = {convolution: convolution.bias for convolution, _, _ in pairs}
    # On trial, each weight is scaled as it is read, so that there is never a second copy of them all.
    for convolution, name, norm in pairs:
        assert norm.running_mean is not None
        assert norm.running_var is not None
        unit = torch.ones_like(norm.running_mean).view(-1, 1, 1, 1)
        scale, convolution.bias = fuse_conv_bn_weights(
            unit, convolution.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        parametrize.register_parametrization(convolution, "weight", _Scale(scale), unsafe=True)
        # timm keeps the activation inside its norm layers, as their children.
        backbone.set_submodule(name, nn.Sequential(*norm.children()))
    # A convolution's output may also bypass its norm, which only the answer shows.
    same = (backbone(images) - expected).abs().max() <= 1e-4 * expected.abs().max()
    for convolution, bias in biases.items():
        weight = convolution.weight
        parametrize.remove_parametrizations(convolution, "weight", leave_parametrized=False)
        if same:
            convolution.weight = nn.Parameter(weight)
        else:
            convolution.bias = bias
    for _, name, norm in [] if same else pairs:
        backbone.set_submodule(name, norm)


class _Scale(nn.Module):
    def __init__(self, factors: Tensor) -> None:
        super().__init__()
        self.factors = factors

    def forward(self, weight: Tensor) -> Tensor:
        return weight * self.factors


def _watch(backbone: Backbone, images: Tensor) -> tuple[Tensor, list[tuple[nn.Conv2d, str, nn.BatchNorm2d]]]:
    """Run it once, and note each batch norm that reads a plain convolution's output."""
    names = {module: name for name, module in backbone.named_modules()}
    made = WeakTensorKeyDictionary()
    pairs = []

    def note(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(module, nn.Conv2d) and isinstance(module.weight, nn.Parameter):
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
