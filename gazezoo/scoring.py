"""Runs a gaze model over a feed, and tabulates each example's prediction beside its label."""

import hashlib
from functools import reduce

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gazezoo.console import Progress
from gazezoo.data.feed import Feed
from gazezoo.errors import GazezooError
from gazezoo.files import digest
from gazezoo.geometry import angular_error_deg, to_angles, vectors_from_degrees
from gazezoo.interfaces.head import GazeHead
from gazezoo.interfaces.task import GazeTask, Task


class Features:
    """What heads read, remembered for models that share all their other weights."""

    def __init__(self) -> None:
        self._known: dict[str, Tensor] = {}

    @torch.no_grad()
    def of(self, task: Task, feed: Feed, rows: np.ndarray) -> Tensor:
        """[N, 1, width] on the device. Each example is computed by exactly one process."""
        ignored = {"method", "head", "loss"} | ({"task"} if type(task).features is Task.features else set())
        key = digest(task.spec.model_dump(exclude=ignored), hashlib.sha256(rows.tobytes()).hexdigest())
        if key not in self._known:
            runtime, found = feed.runtime, None
            progress = Progress(len(rows) / runtime.world, "scoring")
            for places in feed.chunks(np.arange(len(rows)))[runtime.rank :: runtime.world]:
                batch = feed.batch(rows[places])
                features = task.features(task.maps(batch), batch.plan).cpu()
                # One tensor for all. Small ones, kept among the activations, would make the heap grow without end.
                found = features.new_zeros(len(rows), *features.shape[1:]) if found is None else found
                found[places] = features
                progress.advance(len(places))
            self._known[key] = reduce(torch.add, (share for share in runtime.gather(found) if share is not None))
        return self._known[key].to(feed.runtime.device)


@torch.no_grad()
def tabulate(head: GazeHead, features: Tensor, feed: Feed) -> pd.DataFrame:
    """One row for each of the feed's examples, given their `features`."""
    truth = torch.from_numpy(feed.labels[feed.rows])[:, None].to(features.device)
    outputs = head(features)
    gaze = head.decode(outputs)
    if not gaze.direction.isfinite().all():
        raise GazezooError("The model gives NaN for some images. Try --precision fp32, or check its weights.")
    label, guess = to_angles(truth), to_angles(gaze.direction)
    columns = {
        "yaw_deg": label.yaw_deg,
        "pitch_deg": label.pitch_deg,
        "pred_yaw_deg": guess.yaw_deg,
        "pred_pitch_deg": guess.pitch_deg,
        "error_deg": angular_error_deg(gaze.direction, truth),
        **gaze.details,
    }
    if gaze.uncertainty_deg is not None:
        columns["uncertainty_deg"] = gaze.uncertainty_deg
    if "sigma" in outputs:
        # The share of the head's outputs whose target lies in their band.
        columns["inside_band"] = ((head.encode(truth) - outputs["values"]).abs() <= outputs["sigma"]).float().mean(-1)
    names = feed.samples.rows.iloc[feed.rows][["image", "subject"]].astype(str).reset_index(names="row")
    return names.assign(repeat=0, **{name: value[:, 0].cpu().double().numpy() for name, value in columns.items()})


def predict_feed(task: GazeTask, feed: Feed, features: Features) -> pd.DataFrame:
    return tabulate(task.head, features.of(task, feed, feed.rows), feed)


def true_vectors(predictions: pd.DataFrame) -> np.ndarray:
    return vectors_from_degrees(yaw_deg=predictions["yaw_deg"], pitch_deg=predictions["pitch_deg"])


def mean_direction(vectors: np.ndarray) -> list[float]:
    mean = vectors.mean(0, dtype=float)
    # Labels that cancel exactly have no mean direction; eye contact is then as good as any.
    return list((mean / norm).tolist()) if (norm := np.linalg.norm(mean)) > 0 else [0.0, 0.0, -1.0]


def constant(predictions: pd.DataFrame, direction: list[float]) -> pd.DataFrame:
    """The same examples, as scored by always answering `direction`."""
    examples = predictions.loc[
        predictions["repeat"] == 0, ["subject", "yaw_deg", "pitch_deg", "seed", "fold", "repeat"]
    ]
    errors = angular_error_deg(torch.tensor(direction, dtype=torch.float64), torch.from_numpy(true_vectors(examples)))
    return examples.assign(error_deg=errors.numpy())
