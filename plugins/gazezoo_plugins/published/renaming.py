"""Gives a checkpoint's tensors our names. One that no rule fits keeps its own, and the core then refuses it."""

from collections.abc import Mapping

from torch import Tensor

GAZE360_TERMS = "trained on Gaze360: research only, no commercial use"
_RESNET_LAYERS = {"conv1": 0, "bn1": 1, "layer1": 4, "layer2": 5, "layer3": 6, "layer4": 7}
#: Gaze360's ResNet-18, which the multi-zoom code also builds on.
GAZE360_RESNET = {
    **{f"base_model.{name}": f"backbone.trunk.{index}" for name, index in _RESNET_LAYERS.items()},
    "base_model.fc1": "backbone.neck.0",
    "base_model.fc2": "backbone.neck.2",
    "last_layer": "head.linear",
}
#: A ResNet with torchvision's names, as our timm backbone holds it.
TIMM_RESNET = {name: f"backbone.trunk.net.{name}" for name in _RESNET_LAYERS}


def rename(state: Mapping[str, Tensor], modules: Mapping[str, str]) -> dict[str, Tensor]:
    """`modules` maps their module names to ours."""

    def ours(key: str) -> str:
        return next((new + key[len(old) :] for old, new in modules.items() if key.startswith(f"{old}.")), key)

    return {ours(key): tensor for key, tensor in state.items()}
