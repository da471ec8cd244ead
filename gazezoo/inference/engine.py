"""Runs a gaze model on crops, with one backbone pass for each crop and zoom, however many windows hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from gazezoo.data.columns import input_names
from gazezoo.data.transforms import preprocess, preprocess_tensor, upload, zoom
from gazezoo.inference.folding import for_inference
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.head import Gaze
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.task import Task, columns_of, overrides
from gazezoo.models.assembly import is_built_in
from gazezoo.models.gaze_model import GazeModel, require_finite
from gazezoo.models.placement import place
from gazezoo.runtime.device import Runtime


@dataclass(eq=False)
class Crop:
    """One crop at the model's input size, and the feature maps that have been computed from it, by zoom."""

    pixels: np.ndarray
    #: Its own width and height, and its values of the model's input columns.
    size: tuple[int, int]
    cells: Mapping[str, float]
    maps: dict[float, Tensor] = field(default_factory=dict)


class Example(NamedTuple):
    #: For each of the model's views, its crop or None, and its patch or "" if that is not known.
    crops: Sequence[Crop | None]
    patches: Sequence[str]


View = tuple[Crop, float]


class Engine:
    """Changes `model` in place (moves it, casts weights), so pass a copy."""

    def __init__(self, model: GazeModel, runtime: Runtime) -> None:
        task = model.task
        self.runtime = place(task.eval(), runtime)
        self.model = GazeModel(for_inference(task, self.runtime), model.anchored_at)
        # The model is this engine's own, so the kernels stay on.
        self.runtime.kernels_in(self.model, training=False)
        self.input = task.spec.input
        columns = columns_of(task)
        self.input_names = input_names(columns)
        self.required_inputs = input_names({name: column for name, column in columns.items() if not column.optional})
        self._at_once = self.runtime.views_at_once(self.input)
        # A task's own `maps` may look across an example's views, so a view's maps need not hold for the next.
        self._reuses_maps = not overrides(task, Task, "maps")
        # Inference mode is a little quicker, but forbids a gradient even to a part that asks for one.
        self._without_gradients = torch.inference_mode if is_built_in(task.spec) else torch.no_grad
        self._black = Crop(np.zeros(self.input.shape, np.uint8), (1, 1), dict.fromkeys(self.input_names, 0.0))

    def crop(self, image: Image.Image, cells: Mapping[str, float]) -> Crop:
        return Crop(preprocess(image, self.input), image.size, cells)

    def run(self, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray | None]:
        """Directions [N, 3], and uncertainties [N] if the head has them."""
        size = len(examples) if self._reuses_maps else max(1, self._at_once // len(self.model.pattern.zooms))
        with self._without_gradients(), self.runtime.exactly():
            answers = [self._gaze(examples[start : start + size]) for start in range(0, len(examples), size)]
            return self._to_numpy(answers)

    def run_batch(self, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
        with self._without_gradients(), self.runtime.exactly():
            return self._to_numpy([self.model(batch)])

    def _to_numpy(self, answers: list[Gaze]) -> tuple[np.ndarray, np.ndarray | None]:
        directions = torch.cat([gaze.direction for gaze in answers]).cpu()
        require_finite(directions)
        uncertainties = [gaze.uncertainty_deg for gaze in answers if gaze.uncertainty_deg is not None]
        return directions.numpy(), torch.cat(uncertainties).cpu().numpy() if uncertainties else None

    def _gaze(self, examples: Sequence[Example]) -> Gaze:
        plan = self._plan(examples)
        zooms = self.model.pattern.zooms
        views = [(crop or self._black, share) for one in examples for crop, share in zip(one.crops, zooms, strict=True)]
        if self._reuses_maps:
            self._compute_maps([(crop, share) for crop, share in dict.fromkeys(views) if share not in crop.maps])
            maps = torch.stack([crop.maps[share] for crop, share in views]).unflatten(0, plan.rows.shape)
        else:
            maps = self.model.maps(self._batch(views, plan))
        return self.model.decode(self.model.outputs(maps, plan))

    def _compute_maps(self, views: list[View]) -> None:
        """Each view goes through the first hook as an example of its own."""
        for start in range(0, len(views), self._at_once):
            some = views[start : start + self._at_once]
            maps = self.model.maps(self._batch(some, Plan.of(np.zeros((len(some), 1), np.int64))))
            for (crop, share), of_view in zip(some, maps[:, 0], strict=True):
                crop.maps[share] = of_view

    def _batch(self, views: list[View], plan: Plan) -> Batch:
        device = self.runtime.device
        places = {view: place for place, view in enumerate(dict.fromkeys(views))}
        crops = preprocess_tensor(upload(np.stack([crop.pixels for crop, _ in places]), device), self.input)
        images = torch.cat([zoom(crop, share) for crop, (_, share) in zip(crops.split(1), places, strict=True)])
        index = upload(np.array([places[view] for view in views]).reshape(plan.rows.shape), device)
        labels = images.new_full((len(index), 3), torch.nan)
        return Batch(plan, images, index, labels, lambda: images, plan.inputs)

    def _plan(self, examples: Sequence[Example]) -> Plan:
        one = self.model.pattern.plan
        rows = np.array([[0 if crop else -1 for crop in example.crops] for example in examples])
        patches = np.array([example.patches for example in examples])
        plan = Plan.of(rows, zoom=one.zoom, target=one.target.numpy(), mask=one.mask.numpy())
        plan = replace(plan, patches=None if (patches == "").any() else patches).to(self.runtime.device)
        if not self.input_names:
            return plan
        crops = [[crop or self._black for crop in example.crops] for example in examples]
        lacking = [
            name for name in self.required_inputs if any(name not in crop.cells for row in crops for crop in row)
        ]
        given = [name for name in self.input_names if name not in lacking]
        cells = {name: [[crop.cells.get(name, np.nan) for crop in row] for row in crops] for name in given}
        sizes = np.array([[crop.size for crop in row] for row in crops])
        return self.model.with_inputs(plan, self.model.column_values(cells, plan, sizes))
