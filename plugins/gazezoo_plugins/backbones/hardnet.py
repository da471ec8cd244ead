"""HarDNet (Chao et al., ICCV 2019), from pytorchcv."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from filelock import FileLock
from pytorchcv.models import hardnet
from pytorchcv.models.common.model_store import get_model_file
from torch import nn

from gazezoo import Backbone, Weights, cache_folder, load_pretrained


def _download(name: str) -> Any:
    # pytorchcv takes no lock, and every process of a job asks at once.
    with FileLock(cache_folder("pytorchcv.lock")):
        return torch.load(get_model_file(name), "cpu", weights_only=True)


class _HarDNet(Backbone):
    """Through the last 1×1 transition. The neck is the ImageNet classifier, then Linear(1000, 256)."""

    architecture: ClassVar[str]

    def __init__(self, pretrained: bool | Path = False, **settings: Any) -> None:
        name = self.architecture
        net = getattr(hardnet, name)()
        load_pretrained(net, pretrained, lambda: _download(name))
        neck = nn.Sequential(net.output.dropout, net.output.fc, nn.Linear(1000, 256))
        super().__init__(net.features[:-1], net.output.fc.in_features, neck, **settings)
        self.weights = Weights(f"pytorchcv {name}", "MIT, trained on ImageNet (non-commercial research terms)")


class HarDNet68(_HarDNet):
    """1024×7×7 at 224 px."""

    architecture = "hardnet68"

    def __init__(self, pretrained: bool | Path = False, **settings: Any) -> None:
        super().__init__(pretrained, **settings)
        # These weights, and the multi-zoom checkpoints, come from the original code, which has ReLU6
        # throughout. pytorchcv has a plain ReLU inside the blocks, which differs above 6.
        for block in list(self.trunk.modules()):
            if isinstance(getattr(block, "activ", None), nn.ReLU):
                block.activ = nn.ReLU6(inplace=True)


class HarDNet39DS(_HarDNet):
    architecture = "hardnet39ds"


class HarDNet68DS(_HarDNet):
    architecture = "hardnet68ds"


class HarDNet85(_HarDNet):
    architecture = "hardnet85"
