"""The ETH-XGaze ResNet-18 of hysts/ptgaze-eth-xgaze-resnet18."""

from collections.abc import Mapping

from torch import Tensor

from gazezoo import Importer, Layout, Task
from gazezoo_plugins.published.renaming import TIMM_RESNET, rename


class Ptgaze(Importer):
    def recognize(self, state: Mapping[str, Tensor], file_name: str) -> Layout | None:
        if "conv1.weight" not in state or "fc.weight" not in state or state["fc.weight"].shape != (2, 512):
            return None
        return Layout(
            backbone="timm/resnet18",
            methods=("linear",),
            crop="normalized-face",
            label_frame="normalized",
            dataset="xgaze",
            licence="trained on ETH-XGaze: CC BY-NC-SA 4.0 with further conditions, no commercial use",
            doubt="It has the tensors of ptgaze's ETH-XGaze model, which gives pitch and then yaw for normalized "
            "faces. So has any other ResNet-18 with two outputs.",
        )

    def convert(self, state: Mapping[str, Tensor], model: Task) -> dict[str, Tensor]:
        # Its two outputs are pitch and yaw, in that order.
        swapped = {key: tensor.flip(0) if key.startswith("fc.") else tensor for key, tensor in state.items()}
        return rename(swapped, TIMM_RESNET | {"fc": "head.linear"})
