"""Few-shot probes: a new head on a frozen model, fitted on N labels, for many label subsets at once."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from gazezoo.assembly import Parts, build, try_out
from gazezoo.config import Document, ModelSpec, Part, Recipe
from gazezoo.console import say
from gazezoo.data.feed import Feed
from gazezoo.data.source import Source
from gazezoo.errors import UnsupportedError
from gazezoo.evaluation import check_unseen, own_fold
from gazezoo.files import StrPath, refuse_existing
from gazezoo.interfaces.head import GazeHead
from gazezoo.interfaces.task import GazeTask, Step, Task
from gazezoo.loading import gaze_task, load_model
from gazezoo.model_folder import Model
from gazezoo.provenance import aspect_of, crop_of, training_data
from gazezoo.results import MEAN, TEST_MEAN, Results, summarize
from gazezoo.runtime import Runtime, memory_errors, seeded
from gazezoo.scoring import Features, constant, mean_direction, tabulate, true_vectors
from gazezoo.settings import RunOptions, flatten, refuse_rest, take, take_data, take_runtime
from gazezoo.training.trainer import Course, Trainer, Validation


class Probe(Document):
    """The model to fit, and how. The defaults are those of Gideon et al. (2022)."""

    model: ModelSpec
    shots: Annotated[int, Field(ge=2)] = 100
    repeats: PositiveInt = 8
    val_shots: PositiveInt = 64
    steps: PositiveInt = 2000
    lr: Annotated[float, Field(gt=0)] = 1e-4
    validate_every: PositiveInt = 100
    seed: NonNegativeInt = 0


def plan_probe(base: Task, settings: dict[str, Any]) -> tuple[Probe, GazeTask]:
    """Settings that are not about the fitting go to the model's task. Also gives the untrained probe."""
    own = {key: value for key, value in settings.items() if key in Probe.model_fields.keys() - {"model"}}
    task = build(base.probe({key: value for key, value in settings.items() if key not in own}))
    try_out(task)
    assert isinstance(task, GazeTask)
    return Probe.parse({"model": task.spec, **own}, "probe"), task


class _Bank(nn.Module):
    """K copies of a task's head as one model. Each has its own labels and keeps its own best weights."""

    def __init__(self, task: GazeTask, heads: list[GazeHead]) -> None:
        super().__init__()
        # In a tuple, so that the frozen task is not a submodule to train or copy.
        self._task, self.heads = (task,), tuple(heads)
        stacked, self._buffers_of_heads = torch.func.stack_module_state(heads)
        self._names = list(stacked)
        self.weights = nn.ParameterList(stacked.values())
        self._best = torch.full((len(heads),), torch.inf, device=self.weights[0].device)

    def forward(self, batch: tuple[Tensor, Tensor]) -> Step:
        """Features [K, N, 1, width] and labels [K, N, 3]."""
        (task,), (features, labels) = self._task, batch
        head = task.head.train(self.training)
        run = torch.vmap(lambda state, x: torch.func.functional_call(head, state, (x,)), randomness="different")
        outputs = run({**self._buffers_of_heads, **dict(zip(self._names, self.weights, strict=True))}, features)
        counted = torch.ones_like(labels[..., :1], dtype=torch.bool).flatten(0, 1)
        step = task.step({key: value.flatten(0, 1) for key, value in outputs.items()}, labels.flatten(0, 1), counted)
        # The sum of the heads' mean losses gives each the gradient that it would have alone.
        return Step(step.loss * len(labels), step.score.view(len(labels), -1).mean(1))

    def keep_best(self, batch: tuple[Tensor, Tensor]) -> Validation:
        step = self(batch)
        for k in (step.score < self._best).nonzero().flatten().tolist():
            state = {name: stack[k] for name, stack in zip(self._names, self.weights, strict=True)}
            self.heads[k].load_state_dict(state, strict=False)
        self._best = self._best.minimum(step.score)
        return Validation(step.loss.item(), self._best.mean().item())


def fit_heads(
    task: GazeTask, probe: Probe, train: tuple[Tensor, Tensor], val: tuple[Tensor, Tensor], runtime: Runtime
) -> Sequence[GazeHead]:
    """One head for each of the K label subsets in `train` and `val`: features [K, N, 1, width], labels [K, N, 3]."""
    with seeded(probe.seed):
        heads = [Parts(task.spec, False).head(GazeHead, task.aggregator.width) for _ in train[0]]
    bank = _Bank(task, [head.to(runtime.device).eval() for head in heads])
    course = Course(lambda _: np.arange(probe.shots), lambda *_: train, lambda: bank.keep_best(val))
    recipe = Recipe(steps=probe.steps, batch_size=probe.shots, lr=probe.lr, validate_every=probe.validate_every)
    Trainer(bank, course, recipe, runtime.alone(), probe.seed).fit()
    return bank.heads


@dataclass(frozen=True)
class Probed:
    #: The probe of the first label subset. It is not picked by any score.
    model: Model
    predictions: pd.DataFrame
    train: Feed
    test: Feed


def run_probe(
    base: Model, probe: Probe, source: Source, runtime: Runtime, fold: str, split: str, features: Features
) -> Probed:
    model = Model(build(probe.model), base.config)
    task = runtime.place(gaze_task(model))
    task.backbone.load_state_dict(base.task.backbone.state_dict())
    task.aggregator.load_state_dict(base.task.aggregator.state_dict())
    train, val, test = (Feed(source, task, name, runtime, fold) for name in ("train", "val", split))
    if len(train.rows) < probe.shots:
        raise UnsupportedError(f"{probe.shots} shots need as many labelled examples; there are {len(train.rows)}.")

    def subsets(feed: Feed, count: int) -> tuple[Tensor, Tensor]:
        order = feed.rows[feed.samples.keys[feed.rows].argsort()]
        chosen = np.stack(
            [np.random.default_rng([probe.seed, k]).permutation(order)[:count] for k in range(probe.repeats)]
        )
        rows, index = np.unique(chosen, return_inverse=True)
        labels = torch.from_numpy(feed.labels[chosen]).to(runtime.device)
        return features.of(task, feed, rows)[torch.from_numpy(index.reshape(chosen.shape))], labels

    heads = fit_heads(task, probe, subsets(train, probe.shots), subsets(val, probe.val_shots), runtime)
    tested = features.of(task, test, test.rows)
    predictions = pd.concat([tabulate(head, tested, test).assign(repeat=k) for k, head in enumerate(heads)])
    task.head = copy.deepcopy(heads[0])
    data = training_data(train, val, fold)
    same_data = base.config.data.dataset == data.dataset
    config = base.config.replace(
        model=probe.model,
        crop=crop_of(train) or (base.config.crop if same_data else None),
        aspect=aspect_of(train),
        label_frame=source.info.label_frame or (base.config.label_frame if same_data else None),
        data=data.replace(subjects=sorted({*data.subjects, *base.config.data.subjects})),
        licence=base.config.licence + ("" if same_data else f" Labels: {source.info.licence}."),
        origin={"probe": probe.model_dump(exclude={"model"}), "pretraining": base.config.origin},
    )
    return Probed(Model(task, config), predictions, train, test)


def fewshot(
    model: StrPath | Model,
    *,
    dataset: str = "synthetic",
    data: StrPath | None = None,
    shots: int | None = None,
    repeats: int | None = None,
    features: Sequence[str] | None = None,
    target: str | None = None,
    cameras: int | None = None,
    instants: int | None = None,
    patches: int | None = None,
    seed: int | None = None,
    split: str = "test",
    fold: str = "",
    out: StrPath | None = None,
    **options: Unpack[RunOptions],
) -> Results:
    """Fit a probe on each of `repeats` subsets of `shots` labels, and score them. `out/model` gets the first."""
    layer = flatten(options)
    runtime, data_spec = Runtime(take_runtime(layer)), take_data(layer, Part(name=dataset), data)
    given = {"shots": shots, "repeats": repeats, "features": features and list(features), "target": target}
    given |= {"cameras": cameras, "instants": instants, "patches": patches, "seed": seed}
    settings = flatten({**given, "settings": take(layer, "probe")})
    refuse_rest(layer, "fewshot")
    if out is not None:
        refuse_existing(Path(out) / "model")
    base, source = load_model(model), Source(data_spec)
    (probe, task), fold = plan_probe(base.task, settings), fold or own_fold(base.config, source)
    with memory_errors():
        notes = check_unseen(base.config, Feed(source, task, split, runtime, fold), split)
        probed = run_probe(base, probe, source, runtime, fold, split, Features())
    if out is not None and runtime.leads:
        probed.model.save(Path(out) / "model")
        say(f"The probe of the first label subset is in {Path(out) / 'model'}.")
    predictions, backbone = probed.predictions.assign(seed=0, fold=""), base.config.model.backbone.name
    rows = summarize(predictions, backbone=backbone, method=base.config.model.method, shots=probe.shots)
    for name, labels in ((MEAN, probed.train.labels[probed.train.rows]), (TEST_MEAN, true_vectors(predictions))):
        rows += summarize(constant(predictions, mean_direction(labels)), backbone=backbone, method=name)
    notes.append(f"Errors of {task.predicts}, over {probe.repeats} subsets of {probe.shots} labels.")
    return Results.on(source, rows, crop=crop_of(probed.test), split=split, notes=notes)
