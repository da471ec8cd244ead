"""The same work through gazezoo, with its default settings."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import gazezoo
from gazezoo.models.assembly import build
from gazezoo.config.specs import Part
from gazezoo.config.specs import DataSpec
from gazezoo.data.source import Source
from gazezoo.probing import fit_heads
from gazezoo.probing import plan_probe
from gazezoo.runtime.device import Runtime
from gazezoo.config.resolving import resolve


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
    feed = gazezoo.Feed(
        Source(DataSpec(dataset=Part(name="table"), path=Path(table))), build(resolved.model), "train", Runtime.alone()
    )
    rows = np.random.default_rng(0).choice(feed.rows, (steps + 1, batch))

    def epoch(some: np.ndarray) -> None:
        for anchors in some:
            feed.batch(anchors, (resolved.recipe, 0, 1))

    epoch(rows[:1])
    return batch * steps / seconds(lambda: epoch(rows[1:]))


def probes(count: int, shots: int) -> float:
    runtime = Runtime.alone()
    probe, task = plan_probe(build(resolve(Part(name="shufflenet"), "basis-mean", "default").model), {"shots": shots})
    train, val = (
        (
            torch.randn(count, n, 1, 152).to(runtime.device),
            torch.nn.functional.normalize(torch.randn(count, n, 3), dim=2).to(runtime.device),
        )
        for n in (shots, 64)
    )
    fit_heads(runtime.place(task), probe.replace(steps=2), train, val, runtime)
    return count / seconds(lambda: fit_heads(task, probe, train, val, runtime))


def predict(model: str, source: str, count: int, warm: int) -> float:
    predictor = gazezoo.Predictor(model, cropped=True)
    if source.endswith(".mp4"):
        predictor.batch([np.zeros((9, 9), np.uint8)] * warm)
        rows: list[gazezoo.Prediction] = []
        elapsed = seconds(lambda: rows.extend(predictor.video(source)))
        return len(rows) / elapsed
    times = [seconds(lambda: predictor(source)) for _ in range(warm + count)]
    return count / sum(times[warm:])
