"""The Gaze360 ResNet-50 of Ahmednull/L2CS-Net."""

from collections.abc import Mapping

from torch import Tensor

from gazezoo import GazezooError, Importer, Layout, Task
from gazezoo_plugins.published.renaming import GAZE360_TERMS, TIMM_RESNET, rename

_BINS = 90


class L2CS(Importer):
    def recognize(self, state: Mapping[str, Tensor], file_name: str) -> Layout | None:
        if "fc_yaw_gaze.weight" not in state:
            return None
        if (bins := len(state["fc_yaw_gaze.weight"])) != _BINS:
            raise GazezooError(
                f"{file_name} is an L2CS-Net with {bins} bins. Only the Gaze360 model, with {_BINS}, can be imported. "
                "Those with 28 are for MPIIGaze, with other angles and crops."
            )
        return Layout(
            backbone="timm/resnet50",
            methods=("l2cs",),
            image_size=448,
            crop="face",
            label_frame="camera-ray",
            dataset="gaze360",
            licence=GAZE360_TERMS,
        )

    def convert(self, state: Mapping[str, Tensor], model: Task) -> dict[str, Tensor]:
        used = {key: tensor for key, tensor in state.items() if not key.startswith("fc_finetune.")}
        # fc_yaw_gaze is horizontal, although that project's own pipeline calls its output the pitch.
        return rename(used, TIMM_RESNET | {"fc_yaw_gaze": "head.yaw", "fc_pitch_gaze": "head.pitch"})
