"""The LSTM of erkil1452/gaze360."""

from collections.abc import Mapping

from torch import Tensor

from gazezoo import Importer, Layout, Task
from gazezoo_plugins.published.renaming import GAZE360_RESNET, GAZE360_TERMS, rename


class Gaze360(Importer):
    def recognize(self, state: Mapping[str, Tensor], file_name: str) -> Layout | None:
        if not {"base_model.fc2.weight", "lstm.weight_ih_l0"} <= state.keys():
            return None
        methods = ("gaze360-lstm",)
        return Layout(
            backbone="resnet18",
            methods=methods,
            crop="head",
            label_frame="camera-ray",
            dataset="gaze360",
            licence=GAZE360_TERMS,
            frame_rate_hz=8,
        )

    def convert(self, state: Mapping[str, Tensor], model: Task) -> dict[str, Tensor]:
        return rename(state, {**GAZE360_RESNET, "lstm": "aggregator.lstm"})
