"""Few-shot probes: a new head on a frozen model, fitted on N labels, for many label subsets at once."""

import copy
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import Field, JsonValue, PositiveFloat, PositiveInt
from torch import Tensor, nn

from gazezoo import EvaluationContext, Evaluator, GazeHead, GazeTask, ModelSpec, Step, Task, UnsupportedError


class Subsets(NamedTuple):
    """K subsets of N labelled examples."""

    #: [K, N, 1, width]
    features: Tensor
    #: [K, N, 3]
    labels: Tensor


class LabelProbe(Evaluator):
    """Fits a head on each of `repeats` subsets of `shots` labels. The defaults are those of Gideon et al. (2022).

    Settings:
        shots, repeats, seed: The labelled examples in a subset, how many subsets, and what draws them.
        val_shots: The labelled validation examples on which each head is chosen.
        steps, lr, validate_every: Of the full-batch fit.
        features, target, cameras, instants, patches, among, hidden: What to probe. These, and any other setting,
            go to the pretrained task's `probe`.
    """

    passes_settings_on = True
    fits_on = ("train", "val")
    constant_predictors = ("mean", "test-mean")
    shots: int

    def __init__(
        self,
        shots: Annotated[int, Field(ge=2)] = 100,
        repeats: Annotated[int, Field(ge=1, le=1000)] = 8,
        seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
        val_shots: PositiveInt = 64,
        steps: PositiveInt = 2000,
        lr: PositiveFloat = 1e-4,
        validate_every: PositiveInt = 100,
        features: JsonValue = None,
        target: JsonValue = None,
        cameras: JsonValue = None,
        instants: JsonValue = None,
        patches: JsonValue = None,
        among: JsonValue = None,
        hidden: JsonValue = None,
        **further: Any,
    ) -> None:
        self.shots = shots
        self.repeats = repeats
        self.seed = seed
        self.val_shots = val_shots
        self.recipe = {"steps": steps, "lr": lr, "validate_every": validate_every}
        views = {"cameras": cameras, "instants": instants, "patches": patches, "among": among}
        request = {"features": features, "target": target, "hidden": hidden, **views, **further}
        self.request = {key: value for key, value in request.items() if value is not None}

    def model_spec(self, trained: Task) -> ModelSpec:
        return trained.probe(self.request)

    def check(self, task: GazeTask, context: EvaluationContext) -> None:
        labelled = len(context.feed(task, "train").rows)
        if labelled < self.shots:
            raise UnsupportedError(f"{self.shots} shots need as many labelled examples; there are {labelled}.")

    def evaluate(self, task: GazeTask, context: EvaluationContext) -> pd.DataFrame:
        self.check(task, context)
        train = self._subsets(task, context, "train", self.shots)
        val = self._subsets(task, context, "val", self.val_shots)
        heads = self.fit_heads(task, context, train, val)
        # The model that is kept is the first subset's. No score picks it.
        task.head = heads[0]
        return context.predict(task, context.feed(task, context.split), heads)

    def notes(self, task: GazeTask) -> list[str]:
        return [f"Errors of {task.predicts}, over {self.repeats} subsets of {self.shots} labels."]

    def _subsets(self, task: GazeTask, context: EvaluationContext, split: str, count: int) -> Subsets:
        feed = context.feed(task, split)
        # In an order that does not depend on the table's.
        pool = feed.rows[feed.samples.keys[feed.rows].argsort()]
        seed = self.seed + context.seed
        chosen = np.stack([np.random.default_rng([seed, k]).permutation(pool)[:count] for k in range(self.repeats)])
        rows, places = np.unique(chosen, return_inverse=True)
        features = context.features(task, feed, rows)[torch.from_numpy(places.reshape(chosen.shape))]
        return Subsets(features, torch.from_numpy(feed.labels[chosen]).to(features.device))

    def fit_heads(self, task: GazeTask, context: EvaluationContext, train: Subsets, val: Subsets) -> list[GazeHead]:
        """One head for each subset."""
        seed = self.seed + context.seed
        heads = context.new_heads(task, len(train.labels), seed)
        together = _HeadsTogether(task, heads)
        context.fit(together, train, lambda: together.keep_best(val), self.recipe, seed)
        return heads


class _HeadsTogether(nn.Module):
    """K copies of a task's head as one model. Each has its own labels, and its best weights go back to `heads`."""

    def __init__(self, task: GazeTask, heads: Sequence[GazeHead]) -> None:
        super().__init__()
        # In tuples, so that they are not submodules to train or copy.
        self._task = (task,)
        self._heads = tuple(heads)
        self._template = (copy.deepcopy(heads[0]),)
        weights, self._stacked_buffers = torch.func.stack_module_state(list(heads))
        self._names = list(weights)
        self.weights = nn.ParameterList(weights.values())
        self._best_scores = torch.full((len(heads),), torch.inf, device=self.weights[0].device)

    def forward(self, subsets: Subsets) -> Step:
        (task,) = self._task
        # Only its layers are used, with each head's weights in turn.
        template = self._template[0]
        if template.training != self.training:
            template.train(self.training)

        def one_head(state: dict[str, Tensor], features: Tensor) -> Any:
            return torch.func.functional_call(template, state, (features,))

        states = self._stacked_buffers | dict(zip(self._names, self.weights, strict=True))
        outputs = torch.vmap(one_head, randomness="different")(states, subsets.features)

        labels = subsets.labels.flatten(0, 1)
        counted = torch.ones_like(labels[:, :1], dtype=torch.bool)
        step = task.step({key: value.flatten(0, 1) for key, value in outputs.items()}, labels, counted)
        # The sum of the heads' mean losses gives each the gradient that it would have alone.
        count = len(self._heads)
        return Step(step.loss * count, step.score.view(count, -1).mean(1))

    def keep_best(self, subsets: Subsets) -> Step:
        step = self(subsets)
        for k in (step.score < self._best_scores).nonzero().flatten().tolist():
            state = {name: stacked[k] for name, stacked in zip(self._names, self.weights, strict=True)}
            self._heads[k].load_state_dict(state, strict=False)
        self._best_scores = self._best_scores.minimum(step.score)
        return Step(step.loss, self._best_scores)
