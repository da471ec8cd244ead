"""Everything that decides a training's result, and so whether an earlier one can be reused."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from gazezoo.assembly import build, for_selection, trial_batch, try_out
from gazezoo.config import Document, ModelSpec, Recipe
from gazezoo.data.source import DataSpec, Source
from gazezoo.files import digest, reading
from gazezoo.interfaces.task import Task
from gazezoo.settings import Resolved


class Training(Document):
    model: ModelSpec
    recipe: Recipe
    seed: NonNegativeInt = 0
    data: DataSpec
    data_id: str
    fold: str = ""
    weights: Path | None = None
    weights_id: str = ""
    precision: str

    @property
    def start(self) -> bool | Path:
        """The starting weights, as a backbone takes them."""
        return self.weights or bool(self.recipe.pretrained)

    @property
    def start_name(self) -> str:
        return f"file {self.weights.name}" if self.weights else "imagenet" if self.recipe.pretrained else "scratch"

    def identity(self) -> dict[str, Any]:
        """What the trained weights depend on: not paths, the method's name, or the head's decoding."""
        return {
            **for_selection(self.model).model_dump(mode="json", exclude={"method"}),
            **self.recipe.model_dump(mode="json", exclude_defaults=True),
            **self.model_dump(include={"seed", "fold", "precision"}),
            "data": self.data_id,
            "weights": self.weights_id,
        }

    @property
    def key(self) -> str:
        return digest(self.identity())


def plan_training(resolved: Resolved, source: Source, precision: str) -> tuple[Training, Task]:
    """Write out every setting, and try the parts together. Also gives the model, with random weights."""
    model = build(resolved.model)
    try_out(model)
    weights, weights_id = resolved.weights, ""
    if weights:
        with reading(weights), weights.open("rb") as file:
            weights_id = hashlib.file_digest(file, "sha256").hexdigest()
    pretrained = resolved.recipe.pretrained
    pretrained = bool(weights) or (not source.info.synthetic if pretrained is None else pretrained)
    recipe = resolved.recipe.replace(pretrained=pretrained, batch_views=None)
    if views := resolved.recipe.batch_views:
        recipe = recipe.replace(batch_size=recipe.batch_size * views // trial_batch(model).index.shape[1])
    training = Training(
        model=model.spec,
        recipe=recipe,
        data=source.spec,
        data_id=source.content_id,
        weights=weights and weights.absolute(),
        weights_id=weights_id,
        precision=precision,
    )
    return training, model
