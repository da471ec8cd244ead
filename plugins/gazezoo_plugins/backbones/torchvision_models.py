"""SqueezeNet, ShuffleNet, MobileNet and ResNet-18, cut where the multi-zoom paper cuts them."""

from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torchvision import models

from gazezoo import Backbone, Weights, load_pretrained

_LICENCE = "BSD-3-Clause, trained on ImageNet (non-commercial research terms)"


def _load(network: nn.Module, pretrained: bool | Path, weights: models.WeightsEnum) -> None:
    load_pretrained(network, pretrained, lambda: weights.get_state_dict(check_hash=True, weights_only=True))


class SqueezeNet(Backbone):
    """SqueezeNet 1.0 through its classifier's 1×1 convolution: 1000×13×13 at 224 px."""

    weights = Weights("torchvision SqueezeNet1_0_Weights.IMAGENET1K_V1", _LICENCE)

    def __init__(self, pretrained: bool | Path = False, **settings: Any) -> None:
        net = models.squeezenet1_0()
        _load(net, pretrained, models.SqueezeNet1_0_Weights.IMAGENET1K_V1)
        super().__init__(nn.Sequential(net.features, *net.classifier[:3]), 1000, **settings)


class ShuffleNet(Backbone):
    """ShuffleNet V2 ×1.0 through `conv5`: 1024×7×7."""

    weights = Weights("torchvision ShuffleNet_V2_X1_0_Weights.IMAGENET1K_V1", _LICENCE)

    def __init__(self, pretrained: bool | Path = False, **settings: Any) -> None:
        net = models.shufflenet_v2_x1_0()
        _load(net, pretrained, models.ShuffleNet_V2_X1_0_Weights.IMAGENET1K_V1)
        trunk = nn.Sequential(net.conv1, net.maxpool, net.stage2, net.stage3, net.stage4, net.conv5)
        super().__init__(trunk, 1024, **settings)


class MobileNet(Backbone):
    """MobileNet V2's `features`: 1280×7×7."""

    weights = Weights("torchvision MobileNet_V2_Weights.IMAGENET1K_V1", _LICENCE)

    def __init__(self, pretrained: bool | Path = False, **settings: Any) -> None:
        net = models.mobilenet_v2()
        _load(net, pretrained, models.MobileNet_V2_Weights.IMAGENET1K_V1)
        super().__init__(net.features, 1280, **settings)


class ResNet18(Backbone):
    """ResNet-18 through `layer4`: 512×7×7. Its neck is Linear(512, 1000), ReLU, Linear(1000, 256), all new."""

    weights = Weights("timm/resnet18.tv_in1k, which is torchvision's IMAGENET1K_V1", _LICENCE)

    def __init__(self, pretrained: bool | Path = False, **settings: Any) -> None:
        net = models.resnet18()
        del net.avgpool, net.fc
        load_pretrained(
            net, pretrained, lambda: load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors"))
        )
        neck = nn.Sequential(nn.Linear(512, 1000), nn.ReLU(), nn.Linear(1000, 256))
        super().__init__(nn.Sequential(*net.children()), 512, neck, **settings)
