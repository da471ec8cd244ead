"""The one path from pixels to gaze. Validation, scoring, `predict`, `export` and the cost figures all run it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gazezoo.config.parts import create
from gazezoo.config.resolving import resolve
from gazezoo.config.settings import flatten
from gazezoo.config.specs import Part
from gazezoo.data.columns import follow, to_values
from gazezoo.data.pattern import EYES, Pattern
from gazezoo.data.transforms import preprocess_tensor, zoom, zoom_matrices
from gazezoo.errors import GazezooError, unknown
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.head import Gaze, Outputs
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.task import GazeTask, columns_of
from gazezoo.io.files import StrPath
from gazezoo.models.assembly import build, for_evaluator, try_out

#: No pixel in [0, 1] comes near this, even with noise added.
_NOT_A_SHARE = 16


class GazeModel(nn.Module):
    """A plain module from a batch of views to a `Gaze`. Make one with `create_model`, or take `Model.network`.

    It zooms, standardizes and decodes by itself. It changes no device, precision or layout, so it trains in
    any loop, and under your own autocast only its backbone runs in reduced precision.

    Args:
        task: Holds its parts, and the two hooks that it calls.
        anchored_at: The patches that anchored its training examples, for a sampler that would take any.

    Example:
        >>> model = gazezoo.create_model("shufflenet", "two-eyes", image_size="60x36")
        >>> model.roles
        [(0, 'left'), (0, 'right')]
        >>> model(torch.rand(5, 2, 3, 36, 60)).yaw_deg.shape
        torch.Size([5])
    """

    def __init__(self, task: GazeTask, anchored_at: Sequence[str] = EYES) -> None:
        super().__init__()
        self.task = task
        self.anchored_at = anchored_at
        self.training = task.training

    def forward(self, views: Tensor | Batch, **columns: Any) -> Gaze:
        """Estimate gaze.

        Args:
            views: Unzoomed crops, as uint8 or as floats in [0, 1]: [B, V, C, H, W] in the order of `roles`, or
                [B, C, H, W] where one crop serves for every view. They are resized and made grey as the model
                needs. A `Batch` is taken as it is.
            **columns: The model's input columns, such as `head_yaw_deg`, as tensors [B] or [B, V].

        Returns:
            `direction` [B, 3], `yaw_deg` and `pitch_deg` [B], and `uncertainty_deg` [B] if the head has one.
        """
        batch = views if isinstance(views, Batch) else self.batch(views, **columns)
        return self.decode(self.outputs(self.maps(batch), batch.plan))

    def loss(self, views: Tensor, labels: Tensor, **columns: Any) -> Tensor:
        """The method's own training loss, a scalar, for `labels` [B, 3] and the arguments of `forward`."""
        labels = torch.as_tensor(labels, dtype=torch.float32, device=views.device)
        if labels.shape != (len(views), 3):
            raise GazezooError(
                f"Labels are unit vectors [{len(views)}, 3], not {list(labels.shape)}. "
                "gazezoo.geometry.to_vector makes them from angles."
            )
        loss: Tensor = self.task(self.batch(views, labels, **columns)).loss
        return loss

    def maps(self, batch: Batch) -> Tensor:
        """The task's first hook: images to maps [B, V, C, h, w]."""
        return self.task.maps(batch)

    def outputs(self, maps: Tensor, plan: Plan) -> Outputs:
        """The task's second hook: maps and plan to outputs, always in float32."""
        device = maps.device.type
        with torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext():
            return self.task.outputs(maps, plan)

    def decode(self, outputs: Outputs) -> Gaze:
        """Outputs [B, 1, ...] to one gaze for each example."""
        gaze = self.task.head.decode(outputs)
        return Gaze(
            direction=gaze.direction[:, 0],
            uncertainty_deg=None if gaze.uncertainty_deg is None else gaze.uncertainty_deg[:, 0],
            details={name: values[:, 0] for name, values in gaze.details.items()},
        )

    @property
    def roles(self) -> list[tuple[int, str]]:
        """For each view, its frame counted from the one that is answered, and its patch, or "" for any crop."""
        return list(zip(self.pattern.offsets, self._patches(self.pattern), strict=True))

    @cached_property
    def pattern(self) -> Pattern:
        with torch.inference_mode(False):
            return Pattern.of(self.task.sampler, self.anchored_at)

    @cached_property
    def one_crop_pattern(self) -> Pattern:
        with torch.inference_mode(False):
            return self.pattern.from_one_crop()

    def batch(
        self, views: Tensor, labels: Tensor | None = None, patches: Sequence[str] | None = None, **columns: Any
    ) -> Batch:
        """The `Batch` for the arguments of `forward` and `loss`. `patches` [V] may say what each view shows."""
        if views.ndim not in (4, 5) or views.shape[-3] not in (1, 3):
            raise GazezooError(f"Views are [B, C, H, W] or [B, V, C, H, W], not {list(views.shape)}.")
        if views.is_floating_point() and not torch.compiler.is_compiling() and views.max() > _NOT_A_SHARE:
            raise GazezooError("Float views are in [0, 1]. Divide these by 255, or pass them as uint8.")
        pattern = self.one_crop_pattern if views.ndim == 4 else self.pattern
        pattern.require_reach()
        count = views.shape[0]
        images, index = self._zoomed(views, pattern)
        plan = pattern.repeated(count, tuple(patches or self._patches(pattern))).to(views.device)
        height, width = views.shape[-2:]
        values = self.column_values(columns, plan, np.array([width, height]))
        if labels is None:
            labels = images.new_full((count, 3), torch.nan)
        return Batch(self.with_inputs(plan, values), images, index, labels, lambda: images, values)

    def _zoomed(self, views: Tensor, pattern: Pattern) -> tuple[Tensor, Tensor]:
        """A batch's distinct `images`, and its `index`."""
        spec = self.task.spec.input
        if views.ndim == 4:
            crops = preprocess_tensor(views, spec)
            distinct = list(dict.fromkeys(pattern.zooms))
            zoomed = [zoom(crops, share) for share in distinct]
            places = [distinct.index(share) for share in pattern.zooms]
        elif views.shape[1] == len(pattern.zooms):
            crops = preprocess_tensor(views.flatten(0, 1), spec).unflatten(0, views.shape[:2])
            zoomed = [zoom(crops[:, view], share) for view, share in enumerate(pattern.zooms)]
            places = list(range(len(zoomed)))
        else:
            raise GazezooError(
                f"{self.task.spec.method} takes {len(pattern.zooms)} views, not {views.shape[1]}. "
                f"Their frames and patches are {self.roles}."
            )
        first_of_example = len(zoomed) * torch.arange(views.shape[0], device=views.device)
        index = first_of_example[:, None] + torch.tensor(places, device=views.device)
        return torch.stack(zoomed, 1).flatten(0, 1), index

    def column_values(self, cells: Mapping[str, Any], plan: Plan, sizes: np.ndarray) -> dict[str, Tensor]:
        """Table `cells`, [B] or [B, V] each, as typed columns. `sizes` [..., 2] is a crop's width and height."""
        columns = columns_of(self.task)
        known = [name for column in columns.values() for name in column.names]
        for name in cells.keys() - known:
            raise GazezooError(unknown(f"column of {self.task.spec.method}:", name, known))
        device = plan.valid.device
        values = {}
        for name, column in columns.items():
            lacking = [cell for cell in column.names if cell not in cells]
            if lacking and column.is_input and not column.optional:
                raise GazezooError(
                    f"This model needs {' and '.join(lacking)} beside its pictures. Give it a table of crops with "
                    "those columns, or in Python pass them by name."
                )
            given = [torch.as_tensor(cells.get(cell, torch.nan), device=device).float() for cell in column.names]
            by_view = [cell[..., None] if cell.ndim < 2 else cell for cell in given]
            stacked = torch.stack([cell.expand_as(plan.valid) for cell in by_view], -1)
            unzoomed = to_values(column, stacked, stacked.new_tensor(sizes.tolist()))
            values[name] = follow(column, unzoomed, zoom_matrices(plan.zoom, self.task.spec.input))
        return values

    def with_inputs(self, plan: Plan, values: Mapping[str, Tensor]) -> Plan:
        """The plan, with those of the typed columns that are inputs."""
        inputs = {name: values[name] for name, column in columns_of(self.task).items() if column.is_input}
        return replace(plan, inputs=inputs)

    @staticmethod
    def _patches(pattern: Pattern) -> tuple[str, ...]:
        """Each view's patch, or "" where it depends on which patch the anchor is."""
        if pattern.patches or len(pattern.roles) == 1:
            return next(iter(pattern.roles.values()))
        return ("",) * len(pattern.offsets)


def create_model(
    backbone: str,
    method: StrPath,
    *,
    pretrained: bool | StrPath = False,
    image_size: int | str | tuple[int, int] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> GazeModel:
    """Make a model as a plain `nn.Module`, to train in your own loop.

    For a method that pretrains without labels, it is the gaze model that `fewshot` would fit.

    Args:
        backbone: See `gazezoo list backbones`.
        method: See `gazezoo list methods`, or give a YAML file.
        pretrained: True starts the backbone from ImageNet weights, and a path from that file.
        image_size: A square's side, or width and height as "60x36". By default, the method's default recipe's.
        settings: Settings of its parts and input, by the keys that `--set` takes.

    Returns:
        The model on the CPU, in training mode, with weights drawn from torch's own random numbers.

    Example:
        >>> model = gazezoo.create_model("shufflenet", "msa", image_size=32)
        >>> optimizer = torch.optim.Adam(model.parameters())
        >>> crops, labels = torch.rand(4, 3, 32, 32), torch.tensor([[0.0, 0.0, -1.0]] * 4)
        >>> model.loss(crops, labels).backward()
        >>> optimizer.step()
        >>> model.eval()(crops).direction.shape
        torch.Size([4, 3])
    """
    resolved = resolve(
        Part(name=backbone), method, "default", flatten({"image_size": image_size, "settings": settings})
    )
    start = pretrained if isinstance(pretrained, bool) else Path(pretrained)
    task = build(resolved.model, pretrained=resolved.weights or start, seed=None)
    try_out(task)
    evaluator, _ = create(Evaluator, resolved.evaluator.part(task.default_evaluator))
    return GazeModel(for_evaluator(task, evaluator)).train()


def require_finite(answers: Tensor) -> None:
    if not answers.isfinite().all():
        raise GazezooError("The model gives NaN for some images. Try --precision fp32, or check its weights.")
