"""Runs a gaze model over a feed, and tabulates each example's prediction beside its label."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gazezoo.data.examples import Examples
from gazezoo.geometry import angular_error_deg, to_angles, vectors_from_degrees
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.head import GazeHead
from gazezoo.interfaces.task import GazeTask, Task, overrides
from gazezoo.io.files import digest
from gazezoo.io.progress import Progress
from gazezoo.models.gaze_model import GazeModel, require_finite


class MapsCache:
    """Feature maps, kept between evaluations whose models share a backbone. It holds at most `room` bytes."""

    def __init__(self, room: int = 0) -> None:
        self._room = room
        self._maps: dict[tuple[str, bytes], Tensor] = {}

    def for_model(self, model: GazeModel) -> Callable[[Batch, np.ndarray], Tensor]:
        """`model.maps` of the batch for some anchor rows."""
        task = model.task
        if not (self._room or self._maps) or overrides(task, Task, "maps"):
            return lambda batch, _: model.maps(batch)
        # The sums tell if an evaluator has changed the weights.
        weights = [tensor.cpu().double().sum().item() for tensor in task.backbone.state_dict().values()]
        name = digest(task.spec.model_dump(include={"sampler", "backbone", "input"}), weights)

        def maps(batch: Batch, rows: np.ndarray) -> Tensor:
            key = name, rows.tobytes()
            if key in self._maps:
                return self._maps[key].clone()
            found = model.maps(batch)
            if found.nbytes <= self._room:
                self._room -= found.nbytes
                self._maps[key] = found.clone()
            return found

        return maps


def over_examples(
    task: GazeTask,
    feed: Examples,
    rows: np.ndarray,
    cache: MapsCache,
    read: Callable[[Tensor, Batch], dict[str, Tensor]],
) -> dict[str, Tensor]:
    """Join what `read` makes of each batch's maps, [len(rows), ...] on the CPU. One process computes each example."""
    runtime = feed.runtime
    maps_of = cache.for_model(GazeModel(task))
    joined: dict[str, Tensor] = {}
    with runtime.running(task), Progress(len(rows) / runtime.world, "scoring") as progress:
        for places in runtime.own_share(feed.chunks(np.arange(len(rows)))):
            batch = feed.batch(rows[places])
            for name, values in read(maps_of(batch, rows[places]), batch).items():
                # One tensor for all. Small ones, kept among the activations, would make the heap grow without end.
                if name not in joined:
                    joined[name] = torch.zeros(len(rows), *values.shape[1:], dtype=values.dtype)
                joined[name][places] = values.cpu()
            progress.advance(len(places))
    shares = [share for share in runtime.gather(joined) if share]
    return {name: torch.stack([share[name] for share in shares]).sum(0) for name in shares[0]}


def predict_feed(
    task: GazeTask, feed: Examples, cache: MapsCache | None = None, heads: Sequence[GazeHead] = ()
) -> pd.DataFrame:
    """One row for each of the feed's examples and each of `heads`, which stand in turn for the task's own."""
    own_head = task.head
    heads = heads or [own_head]

    def read(maps: Tensor, batch: Batch) -> dict[str, Tensor]:
        by_head = []
        for head in heads:
            task.head = head
            # A hook may change its maps in place.
            by_head.append(_figures(GazeModel(task), maps.clone() if len(heads) > 1 else maps, batch))
        return {name: torch.stack([figures[name] for figures in by_head], 1) for name in by_head[0]}

    try:
        columns = over_examples(task, feed, feed.rows, cache or MapsCache(), read)
    finally:
        task.head = own_head
    require_finite(columns["error_deg"])
    for label in ("yaw_deg", "pitch_deg"):
        # A label of 10° comes back from its float32 vector as 10.000001°.
        columns[label] = columns[label].double().round(decimals=4)
    names = feed.samples.rows.iloc[feed.rows][["image", "subject"]].astype(str).reset_index(names="row")
    tables = [
        names.assign(repeat=number, **{name: values[:, number].double().numpy() for name, values in columns.items()})
        for number in range(len(heads))
    ]
    return pd.concat(tables, ignore_index=True)


def with_errors(predictions: pd.DataFrame) -> pd.DataFrame:
    """Work `error_deg` out from the angles, which an evaluator may have corrected."""
    truth = vectors_from_degrees(yaw_deg=predictions["yaw_deg"], pitch_deg=predictions["pitch_deg"])
    guess = vectors_from_degrees(yaw_deg=predictions["pred_yaw_deg"], pitch_deg=predictions["pred_pitch_deg"])
    errors = angular_error_deg(torch.from_numpy(guess), torch.from_numpy(truth)).numpy()
    if "error_deg" in predictions and not np.allclose(predictions["error_deg"], errors, atol=1e-2):
        # The head's band was around its own answers.
        predictions = predictions.drop(columns="inside_band", errors="ignore")
    return predictions.assign(error_deg=errors)


def _figures(model: GazeModel, maps: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The columns of a predictions file, [B] each."""
    outputs = model.outputs(maps, batch.plan)
    gaze = model.decode(outputs)
    label = to_angles(batch.labels)
    guess = to_angles(gaze.direction)
    figures = {
        "yaw_deg": label.yaw_deg,
        "pitch_deg": label.pitch_deg,
        "pred_yaw_deg": guess.yaw_deg,
        "pred_pitch_deg": guess.pitch_deg,
        "error_deg": angular_error_deg(gaze.direction, batch.labels),
        **gaze.details,
    }
    if gaze.uncertainty_deg is not None:
        figures["uncertainty_deg"] = gaze.uncertainty_deg
    if "sigma" in outputs:
        # The share of the head's outputs whose target lies in their band.
        misses = model.task.head.encode(batch.labels[:, None]) - outputs["values"]
        figures["inside_band"] = (misses.abs() <= outputs["sigma"]).float().mean(-1)[:, 0]
    return figures
