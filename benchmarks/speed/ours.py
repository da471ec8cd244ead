"""The same work through gazezoo, with its default settings, in a process that is tuned as the command's is."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import gazezoo
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import DataSpec, Part
from gazezoo.data.examples import Epoch
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.evaluation.context import Context
from gazezoo.models.assembly import build
from gazezoo.runtime.device import Runtime
from gazezoo_plugins.multiview.probe_evaluator import LabelProbe, Subsets

gazezoo.tune_process()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def train(
    table: str,
    backbone: str,
    method: str,
    size: int,
    batch: int,
    warm: int,
    steps: int,
    recipe: str = "default",
    precision: str = "auto",
) -> float:
    """From the training's own curves, so its validations and its keeping of the best weights count too."""
    settings = {
        "steps": warm + steps,
        "validate_every": warm,
        "val_samples": 1,
        "epoch": "examples",
        "batch_size": batch,
        "image_size": size,
    }
    with tempfile.TemporaryDirectory() as out:
        options = {"pretrained": False, "recipe": recipe, "precision": precision, "settings": settings}
        gazezoo.train(backbone=backbone, method=method, dataset="table", data=table, out=out, **options)
        times = pd.read_csv(Path(out, "curves.csv")).set_index("step")["seconds"]
    return batch * steps / (times[warm + steps] - times[warm])


def load(table: str, batch: int, steps: int) -> float:
    """From the cache to the backbone's input: mirrored, jittered and zoomed."""
    torch.set_num_threads(1)
    resolved = resolve(Part(name="shufflenet"), "msa", "default")
    feed = SplitFeed(
        Source(DataSpec(dataset=Part(name="table"), path=Path(table))), build(resolved.model), "train", Runtime.alone()
    )
    rows = np.random.default_rng(0).choice(feed.rows, (steps + 1, batch))

    def epoch(some: np.ndarray) -> None:
        for anchors in some:
            feed.batch(anchors, Epoch(resolved.recipe, 0, 1))

    epoch(rows[:1])
    return batch * steps / seconds(lambda: epoch(rows[1:]))


def probes(count: int, shots: int) -> float:
    runtime = Runtime.alone()
    task = runtime.place(gazezoo.create_model("shufflenet", "basis-mean").task.eval())
    # The features are given, so no data is read.
    context = Context(None, runtime, "", "test")

    def subsets(examples: int) -> Subsets:
        features = torch.randn(count, examples, 1, 152, device=runtime.device)
        labels = torch.nn.functional.normalize(torch.randn(count, examples, 3, device=runtime.device), dim=2)
        return Subsets(features, labels)

    train, val = subsets(shots), subsets(64)
    LabelProbe(steps=2).fit_heads(task, context, train, val)
    return count / seconds(lambda: LabelProbe().fit_heads(task, context, train, val))


def predict(model: str, source: str, count: int, warm: int) -> float:
    predictor = gazezoo.Predictor(model, cropped=True)
    if source.endswith(".mp4"):
        predictor.batch([np.zeros((9, 9), np.uint8)] * warm)
        rows: list[gazezoo.Prediction] = []
        elapsed = seconds(lambda: rows.extend(predictor.video(source)))
        return len(rows) / elapsed
    times = [seconds(lambda: predictor(source)) for _ in range(warm + count)]
    return count / sum(times[warm:])
