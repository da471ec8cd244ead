"""The checkpoints of ashesh-0/MultiZoomGaze."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from torch import Tensor, nn

from gazezoo import GazezooError, Importer, Layout, Task
from gazezoo_plugins.published.renaming import GAZE360_RESNET, GAZE360_TERMS, rename

_HARDNET = "base_model.base."
#: The zooms, view counts and aggregator (spatial maximum) of the published models.
_PUBLISHED = {"diff_crop": ("224-150",), "seq_len": ("4", "7"), "atype": ("2",)}


def _field(file_name: str, name: str, value: str) -> str | None:
    """A `name:value` in a file's name, whatever a browser has made of the colon."""
    match = re.search(rf"(?<![a-z]){name}[\W_]*({value})", unquote(file_name))
    return match[1] if match else None


class MultiZoom(Importer):
    def recognize(self, state: Mapping[str, Tensor], file_name: str) -> Layout | None:
        if "last_layer.weight" not in state or any(key.startswith("lstm.") for key in state):
            return None
        hardnet = f"{_HARDNET}0.conv.weight" in state
        raw = len(state["last_layer.weight"]) == 3
        in_time = _field(file_name, "time", "True|False")
        named = None
        if "base_model.fc2.weight" in state and raw:
            methods: tuple[str, ...] = ("static",)
        elif ("base_model_tail.1.weight" if hardnet else "base_model_tail.4.weight") in state:
            self._refuse_other_settings(file_name, raw and in_time == "True")
            methods = ("msa-raw",) if raw else ("msa", "msa-seq", "msa-avg", "msa-avg-seq")
            named = None if raw else {"True": "msa-seq", "False": "msa"}.get(in_time or "")
        else:
            return None
        return Layout(
            backbone="hardnet68" if hardnet else "resnet18",
            methods=methods,
            named=named,
            crop="head",
            label_frame="camera-ray",
            dataset="gaze360",
            licence=GAZE360_TERMS,
            frame_rate_hz=8,
        )

    def _refuse_other_settings(self, file_name: str, raw_sequence: bool) -> None:
        """These settings change what a model computes, and leave no trace in its tensors."""
        for name, known in _PUBLISHED.items():
            if (value := _field(file_name, name, r"[\d-]*\d")) not in (None, *known):
                raise GazezooError(f"{file_name} was trained with {name} {value}. Only {' or '.join(known)} is known.")
        if raw_sequence:
            raise GazezooError(f"{file_name} is a sequence model with a raw head, which is not a known layout.")

    def convert(self, state: Mapping[str, Tensor], model: Task) -> dict[str, Tensor]:
        if f"{_HARDNET}0.conv.weight" not in state:
            return rename(
                state, GAZE360_RESNET | {"base_model_tail.2": "backbone.neck.0", "base_model_tail.4": "backbone.neck.2"}
            )
        # Both HarDNets have the same convolutions and norms in the same order, under other names.
        layers = {key.rpartition(".")[0] for key in state if key.startswith(_HARDNET)}
        theirs = sorted(layers, key=lambda layer: ([int(n) for n in re.findall(r"\d+", layer)], layer))
        trunk = model.backbone.trunk.named_modules(prefix="backbone.trunk")
        ours = [name for name, module in trunk if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
        rest = {
            "base_model_tail.0.3": "backbone.neck.1",
            "base_model_tail.1": "backbone.neck.2",
            "last_layer": "head.linear",
        }
        return rename(state, dict(zip(theirs, ours, strict=False)) | rest)
