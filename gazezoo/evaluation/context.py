"""The `EvaluationContext` that evaluators are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pandas as pd
from torch import Tensor, nn

from gazezoo.config.recipe import Recipe
from gazezoo.data.examples import Examples
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.evaluation.constants import mean_direction
from gazezoo.evaluation.scoring import MapsCache, over_examples, predict_feed, with_errors
from gazezoo.interfaces.batch import Batch, Feed
from gazezoo.interfaces.evaluator import Evaluator
from gazezoo.interfaces.head import GazeHead
from gazezoo.interfaces.task import GazeTask, Step, Task
from gazezoo.models.assembly import PartMaker
from gazezoo.runtime.device import Runtime, seeded
from gazezoo.training.trainer import Callbacks, Trainer, Validation

#: What results and reports read from an evaluator's table.
_NEEDED_COLUMNS = ("image", "subject", "repeat", "yaw_deg", "pitch_deg", "pred_yaw_deg", "pred_pitch_deg")


@dataclass
class Context:
    source: Source
    runtime: Runtime
    fold: str
    split: str
    seed: int = 0
    maps: MapsCache = field(default_factory=MapsCache)
    #: Off while a bench is planned, when no image is read yet.
    reads_images: bool = True
    _feeds: dict[tuple[Task, str], SplitFeed] = field(default_factory=dict)

    def feed(self, task: Task, split: str) -> SplitFeed:
        if (task, split) not in self._feeds:
            self._feeds[task, split] = SplitFeed(
                self.source, task, split, self.runtime, self.fold, read=self.reads_images
            )
        return self._feeds[task, split]

    def predict(self, task: GazeTask, feed: Feed, heads: Sequence[GazeHead] = ()) -> pd.DataFrame:
        return predict_feed(task, cast(Examples, feed), self.maps, heads)

    def features(self, task: GazeTask, feed: Feed, rows: np.ndarray) -> Tensor:
        def read(maps: Tensor, batch: Batch) -> dict[str, Tensor]:
            return {"features": task.features(maps, batch.plan)}

        return over_examples(task, cast(Examples, feed), rows, self.maps, read)["features"].to(self.runtime.device)

    def new_heads(self, task: GazeTask, count: int, seed: int) -> list[GazeHead]:
        with seeded(seed):
            heads = [PartMaker(task.spec).head(GazeHead, task.aggregator.width) for _ in range(count)]
        return [head.to(self.runtime.device).eval() for head in heads]

    def fit(
        self, module: nn.Module, batch: Any, validate: Callable[[], Step], recipe: Mapping[str, Any], seed: int
    ) -> None:
        def validation() -> Validation:
            step = validate()
            return Validation(step.loss.item(), step.score.mean().item())

        written_out = Recipe.parse(dict(recipe), "The evaluator's recipe")
        callbacks = Callbacks(
            epoch=lambda _: np.arange(written_out.batch_size), batch=lambda *_: batch, validate=validation
        )
        # Every process fits the whole of it, and gets the same weights.
        Trainer(module, callbacks, written_out, self.runtime.but(rank=0, world=1), seed).fit()

    def run(self, evaluator: Evaluator, task: GazeTask) -> pd.DataFrame:
        """The evaluator's predictions, with this run's seed and fold."""
        with self.runtime.exactly():
            predictions = evaluator.evaluate(task, self)
        what = f"The evaluator {type(evaluator).__name__}"
        if lacking := [name for name in _NEEDED_COLUMNS if name not in predictions]:
            raise GazezooError(f"{what} gives no {lacking[0]!r} column. Start from what context.predict gives.")
        predictions = with_errors(predictions.reset_index(drop=True))
        if predictions.empty or predictions["error_deg"].isna().any():
            raise GazezooError(f"{what} gives no predictions, or one that is NaN.")
        tested = self.feed(task, self.split)
        if not predictions["image"].isin(map(str, tested.samples.images[tested.rows])).all():
            raise GazezooError(f"{what} scores images that are not examples of the {self.split} split.")
        return predictions.assign(seed=self.seed, fold=self.fold)

    def train_mean(self, task: GazeTask) -> list[float]:
        """The training labels' mean direction."""
        train = self.feed(task, "train")
        return mean_direction(train.labels[train.rows])
