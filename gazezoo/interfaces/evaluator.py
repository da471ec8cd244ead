"""The Evaluator interface: a model and a test set to predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
from torch import Tensor, nn

from gazezoo.config.specs import ModelSpec
from gazezoo.interfaces.batch import Feed
from gazezoo.interfaces.head import GazeHead
from gazezoo.interfaces.plugin import Plugin
from gazezoo.interfaces.task import GazeTask, Step, Task


class EvaluationContext(Protocol):
    """The data and the device of one evaluation. The core gives it to an evaluator.

    Attributes:
        split: The split to score.
        seed: In a bench, the training's seed. Elsewhere it is 0.

    Example:
        >>> def score(task: gazezoo.GazeTask, context: gazezoo.EvaluationContext):
        ...     return context.predict(task, context.feed(task, context.split))
    """

    split: str
    seed: int

    def feed(self, task: Task, split: str) -> Feed:
        """The task's examples in a split."""

    def predict(self, task: GazeTask, feed: Feed, heads: Sequence[GazeHead] = ()) -> pd.DataFrame:
        """Run the model, by the path that `gazezoo predict` takes too.

        Args:
            task: The model.
            feed: Its examples.
            heads: Heads to try in turn, in place of its own. The backbone runs only once.

        Returns:
            A row for each example and head: `image`, `subject`, `row`, `repeat` (the head's number),
            the label as `yaw_deg` and `pitch_deg`, `pred_yaw_deg`, `pred_pitch_deg` and `error_deg`.
        """

    def features(self, task: GazeTask, feed: Feed, rows: np.ndarray) -> Tensor:
        """What the head reads for the examples at `rows`, [N, 1, width], on the device."""

    def new_heads(self, task: GazeTask, count: int, seed: int) -> list[GazeHead]:
        """Untrained heads like the task's own, on the device."""

    def fit(
        self, module: nn.Module, batch: Any, validate: Callable[[], Step], recipe: Mapping[str, Any], seed: int
    ) -> None:
        """Train a small module with gazezoo's own loop, and leave it with its best weights.

        Args:
            module: Gives a `Step` when it is called with `batch`.
            batch: The same for every step.
            validate: Gives the `Step` by whose mean score the weights are chosen.
            recipe: A recipe's settings, such as `steps`, `lr` and `validate_every`.
            seed: For any dropout.
        """


class Evaluator(Plugin, ABC):
    """Turns a trained model and a test set into predictions.

    A subclass's constructor parameters are its settings. Users choose it with `--set evaluator=NAME`, and give
    them as `--set NAME.KEY=VALUE`.

    Attributes:
        fits_on: The splits, besides the scored one, whose labels it uses.
        constant_predictors: Baselines to show beside it: `mean` answers the training labels' mean direction,
            and `test-mean` the test labels'. A bench always shows `mean`.
        shots: How many labelled examples it fits on, for the results' `shots` column.
        passes_settings_on: Whether its constructor's `**settings` takes keys that it does not name.

    Example:
        >>> class FrontalOnly(gazezoo.Evaluator):
        ...     def evaluate(self, task, context):
        ...         predictions = context.predict(task, context.feed(task, context.split))
        ...         return predictions[predictions["pitch_deg"].abs() < 10]
    """

    kind: ClassVar[str] = "evaluator"
    passes_settings_on: ClassVar[bool] = False
    fits_on: tuple[str, ...] = ()
    constant_predictors: tuple[str, ...] = ()
    shots: int | None = None

    def model_spec(self, trained: Task) -> ModelSpec:
        """The gaze model to score. One that is not `trained` itself gets its backbone's and aggregator's weights."""
        return trained.spec

    def check(self, task: GazeTask, context: EvaluationContext) -> None:
        """Raise `UnsupportedError` if the data cannot serve. A bench asks before it trains, so read no image."""

    @abstractmethod
    def evaluate(self, task: GazeTask, context: EvaluationContext) -> pd.DataFrame:
        """Predict the examples of `context.split`.

        Args:
            task: A copy of the model, on the device and in eval mode. What it is left as is what `--out` saves.
            context: The data, and the way to run models on it.

        Returns:
            A table like `context.predict`'s. The core works `error_deg` out anew from its angles.
        """

    def notes(self, task: GazeTask) -> list[str]:
        """Sentences to print under the results of one model."""
        return []
