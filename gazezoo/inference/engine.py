"""Runs a gaze model on crops, with one backbone pass for each crop and zoom, however many windows hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from gazezoo.assembly import trial_batch
from gazezoo.data.images import preprocess
from gazezoo.data.transforms import equalized, to_float, upload, zoom
from gazezoo.errors import GazezooError
from gazezoo.inference.folding import cast_weights, fold
from gazezoo.inference.pattern import Pattern
from gazezoo.interfaces.task import GazeTask
from gazezoo.runtime import Runtime


@dataclass(eq=False)
class Shot:
    """One crop's pixels, and the feature maps that have been computed from it, by zoom."""

    pixels: np.ndarray
    maps: dict[float, Tensor] = field(default_factory=dict)


class Engine:
    """It takes `task` over, and changes its weights."""

    def __init__(self, task: GazeTask, runtime: Runtime) -> None:
        task = Runtime(runtime.spec.replace(precision="fp32")).place(task).eval()
        fold(task.backbone, trial_batch(task).images[:1])
        self.task, self.device, self.input = runtime.place(task), runtime.device, task.spec.input
        cast_weights(task.backbone)
        pattern = Pattern.of(task.sampler)
        self.pattern = replace(pattern, plan=pattern.plan.to(self.device))
        self._at_once = runtime.views_at_once(self.input.size)

    def shot(self, crop: Image.Image) -> Shot:
        return Shot(preprocess(crop, self.input))

    @torch.inference_mode()
    def run(self, examples: Sequence[Sequence[Shot]]) -> tuple[np.ndarray, np.ndarray | None]:
        """Each example has a shot for each of the pattern's views. Gives directions [N, 3] and uncertainties [N]."""
        shares = [share for _, share in self.pattern.views]
        views = [view for example in examples for view in zip(example, shares, strict=True)]
        new = [(shot, share) for shot, share in dict.fromkeys(views) if share not in shot.maps]
        for start in range(0, len(new), self._at_once):
            some = new[start : start + self._at_once]
            frames = to_float(equalized(upload(np.stack([shot.pixels for shot, _ in some]), self.device), self.input))
            images = torch.cat([zoom(frame, share) for frame, (_, share) in zip(frames.split(1), some, strict=True)])
            for (shot, share), feature_map in zip(some, self.task.backbone(images), strict=True):
                shot.maps[share] = feature_map
        maps = torch.stack([shot.maps[share] for shot, share in views]).unflatten(0, (len(examples), -1))
        gaze = self.task.head.decode(self.task.outputs(maps, self.pattern.repeated(len(examples))))
        directions = gaze.direction[:, 0].cpu().numpy()
        if not np.isfinite(directions).all():
            raise GazezooError("The model gives NaN. Try --precision fp32, or check its weights.")
        return directions, None if gaze.uncertainty_deg is None else gaze.uncertainty_deg[:, 0].cpu().numpy()
