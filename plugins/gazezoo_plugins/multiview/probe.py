"""The few-shot probe: a small MLP on some of a pretrained encoder's features."""

from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from gazezoo import (
    AngleHead,
    Document,
    GazeTask,
    GazezooError,
    ModelSpec,
    Outputs,
    Part,
    Parts,
    Samples,
    Settings,
    UnsupportedError,
    unknown,
)
from gazezoo.geometry import to_angles, to_vector
from gazezoo_plugins.multiview.factors import AXES, PAPER_WIDTHS, Widths, spans
from gazezoo_plugins.multiview.samplers import Count, Patches

Target = Literal["camera", "relative", "head"]
_PREDICTS = {"camera": "gaze", "relative": "gaze minus head angles", "head": "head rotation"}


class MLP(AngleHead):
    """Features [..., D] to values [..., 2], yaw and pitch in radians. It reads only the column ranges in `keep`."""

    def __init__(
        self,
        in_width: int,
        hidden: tuple[PositiveInt, ...] = (128, 64, 32),
        keep: tuple[tuple[NonNegativeInt, PositiveInt], ...] = (),
    ) -> None:
        super().__init__()
        self.keep = keep or ((0, in_width),)
        widths = [sum(stop - start for start, stop in self.keep), *hidden, 2]
        layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, features: Tensor) -> Outputs:
        return {"values": self.layers(torch.cat([features[..., start:stop] for start, stop in self.keep], -1))}


class Probe(GazeTask):
    """Predicts `target` from a factored encoder whose features have these `widths`."""

    def __init__(self, parts: Parts, widths: Widths = PAPER_WIDTHS, target: Target = "camera") -> None:
        super().__init__(parts, features={name: widths[name] for name in AXES if name in widths})
        self.target = target
        self.predicts = _PREDICTS[target]

    def labels(self, samples: Samples) -> np.ndarray:
        if self.target == "camera":
            return samples.gaze
        if np.isnan(samples.head_direction).all():
            raise UnsupportedError(f"Scoring {self.predicts} needs head_yaw_deg and head_pitch_deg; the data has none.")
        if self.target == "head":
            return samples.head_direction
        gaze, head = (to_angles(torch.tensor(vectors)) for vectors in (samples.gaze, samples.head_direction))
        return to_vector(yaw_rad=gaze.yaw_rad - head.yaw_rad, pitch_rad=gaze.pitch_rad - head.pitch_rad).numpy()


class _Request(Document):
    features: list[str] | str | None = None
    target: Target = "camera"
    cameras: Count = 1
    instants: Count = 1
    patches: Count = 1
    among: Patches | None = None
    hidden: list[PositiveInt] = [128, 64, 32]


def probe_spec(base: ModelSpec, widths: Widths, settings: Settings) -> ModelSpec:
    """By default it reads the gaze and head features of one eye in one camera."""
    request = _Request.parse(settings, "probe")
    names = request.features.split(",") if isinstance(request.features, str) else request.features
    if names == ["all"]:
        names = list(widths)
    names = names or [name for name in ("head", "gaze") if name in widths]
    for name in set(names) - set(widths):
        if name in AXES:
            raise UnsupportedError(f"{base.method} has no {name} feature here. It has: {', '.join(widths)}.")
        raise GazezooError(unknown("feature", name, [*widths, "all"]))
    eyes = ["face"] if base.sampler.settings.get("among") == ["face"] else ["left", "right"]
    among = list(request.among or (eyes if request.patches <= len(eyes) else ["left", "right", "face"]))
    views = request.model_dump(include={"cameras", "instants", "patches"})
    parts = {
        "task": {"name": "probe", "widths": widths, "target": request.target},
        "sampler": {"name": "views-at-hand", **views, "among": among},
        "head": {
            "name": "mlp",
            "hidden": request.hidden,
            "keep": [list(span) for name, span in spans(widths).items() if name in names],
        },
        "loss": {"name": "angular"},
    }
    return base.replace(**{kind: Part.parse({"provider": "gazezoo", **part}, kind) for kind, part in parts.items()})
