"""A model as the function that `export` writes: from uint8 crops to angles."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazezoo.data.columns import input_columns
from gazezoo.geometry import to_angles
from gazezoo.interfaces.columns import Direction
from gazezoo.interfaces.head import Gaze
from gazezoo.interfaces.task import columns_of
from gazezoo.models.gaze_model import GazeModel

OUTPUTS = ("yaw_deg", "pitch_deg", "gaze", "uncertainty_deg")
#: The input of a model that takes plain crops.
IMAGES = "images"


class Graph(nn.Module):
    """Takes a tensor for each of `shapes`, in that order, and gives those of `OUTPUTS` that the model has."""

    def __init__(self, model: GazeModel) -> None:
        super().__init__()
        self.model = model
        self.pattern = model.pattern
        self.pattern.require_reach()
        self.frames = self.pattern.behind + 1 + self.pattern.ahead
        self.takes_one_crop = self.frames == 1 and (self.pattern.views_are_optional or not self.pattern.patches)
        self.pictures = (IMAGES,) if self.takes_one_crop or not self.pattern.patches else self.pattern.patches
        self.columns = {
            name: column for column in input_columns(columns_of(model.task)).values() for name in column.names
        }

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each input's shape after the batch axis."""
        spec = self.model.task.spec.input
        frames = (self.frames,) if self.frames > 1 else ()
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
            self.pictures, (*frames, spec.height, spec.width, spec.channels)
        )
        for name, column in self.columns.items():
            # A direction belongs to a frame, and other columns to a view.
            shapes[name] = frames if isinstance(column, Direction) else (len(self.pattern.offsets),)
        return shapes

    def noise(self, count: int) -> dict[str, Tensor]:
        """Seeded inputs."""
        generator = torch.Generator().manual_seed(0)
        return {
            name: torch.randint(256, (count, *shape), dtype=torch.uint8, generator=generator)
            if name in self.pictures
            else torch.rand((count, *shape), generator=generator)
            for name, shape in self.shapes.items()
        }

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        given = dict(zip(self.shapes, inputs, strict=True))
        answers = self._answers(given)
        direction = answers[0].direction
        if len(answers) > 1:
            direction = functional.normalize(torch.stack([gaze.direction for gaze in answers]).sum(0), dim=-1)
        angles = to_angles(direction)
        uncertainties = [gaze.uncertainty_deg for gaze in answers if gaze.uncertainty_deg is not None]
        uncertainty = [torch.stack(uncertainties).mean(0)] if uncertainties else []
        return angles.yaw_deg, angles.pitch_deg, direction, *uncertainty

    def _answers(self, given: dict[str, Tensor]) -> list[Gaze]:
        """One for each patch that anchors an example."""
        columns = {
            name: self._by_view([given[name]] * len(self.pattern.offsets))
            if isinstance(column, Direction)
            else given[name]
            for name, column in self.columns.items()
        }
        if self.takes_one_crop:
            return [self.model(given[IMAGES].movedim(-1, -3), **columns)]
        if not self.pattern.patches:
            return [self.model(self._by_view([given[IMAGES]] * len(self.pattern.offsets)).movedim(-1, -3), **columns)]
        answers = []
        for patches in self.pattern.roles.values():
            views = self._by_view([given[patch] for patch in patches]).movedim(-1, -3)
            answers.append(self.model(self.model.batch(views, patches=patches, **columns)))
        return answers

    def _by_view(self, sources: list[Tensor]) -> Tensor:
        """[B, V, ...] each view's frame out of its own source."""
        if self.frames > 1:
            frames = [self.pattern.behind + offset for offset in self.pattern.offsets]
            sources = [source[:, frame] for source, frame in zip(sources, frames, strict=True)]
        return torch.stack(sources, 1)
