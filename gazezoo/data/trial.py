"""A made-up recording, for trying a model without data."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from gazezoo.config.specs import Input, RuntimeSpec
from gazezoo.data.examples import Examples
from gazezoo.errors import GazezooError
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.chance import Chance
from gazezoo.interfaces.sampler import Sampler
from gazezoo.interfaces.samples import Samples
from gazezoo.interfaces.task import Task, columns_of
from gazezoo.runtime.device import Runtime

_CAMERAS = "012345"
_PATCHES = ("left", "right", "face")
_LABELS = {"gaze_x": 0.6, "gaze_y": 0.0, "gaze_z": -0.8, "head_yaw_deg": 10.0, "head_pitch_deg": 5.0}


class TrialSamples(Samples):
    """One complete clip. Each of the `made_up` columns is 1, and counts as any value that `having` asks for."""

    def __init__(self, frames: int = 16, made_up: tuple[str, ...] = ()) -> None:
        self.made_up = tuple(name for name in made_up if name not in _recording(frames))
        super().__init__(_recording(frames).assign(**dict.fromkeys(self.made_up, 1.0)))

    def column(self, name: str) -> pd.Series:
        return self.rows[name]

    def having(self, column: str, *values: object) -> np.ndarray:
        return np.ones(len(self), dtype=bool) if column in self.made_up else super().having(column, *values)


@cache
def _recording(frames: int) -> pd.DataFrame:
    rows = pd.DataFrame(product(range(frames), _CAMERAS, _PATCHES), columns=["frame", "camera", "patch"])
    return rows.assign(image=rows.index.astype(str), clip="0", **_LABELS)


def trial_anchors(sampler: Sampler, frames: int = 16, columns: tuple[str, ...] = ()) -> tuple[TrialSamples, np.ndarray]:
    """The recording, with any column that the sampler turns out to read, and the rows that anchor its examples."""
    while True:
        samples = TrialSamples(frames, columns)
        try:
            anchors = np.flatnonzero(_as_mask(sampler.anchors(samples), len(samples)))
            if not anchors.size:  # It picks rows by values that only real data has.
                anchors = np.flatnonzero(samples.main)
            sampler.plan(samples, anchors[:1], Chance(samples.keys[anchors[:1]]))
        except KeyError as error:
            (name,) = error.args
            if not isinstance(name, str) or name in columns:
                raise
            columns += (name,)
        else:
            return samples, anchors


def _as_mask(marks: np.ndarray, rows: int) -> np.ndarray:
    if np.shape(marks) != (rows,) or not np.isin(marks, (0, 1)).all():
        raise GazezooError("A sampler's `anchors` must give True or False for each row of the table, not row numbers.")
    return marks


class Noise:
    """Seeded pixels for any row."""

    def __init__(self, spec: Input) -> None:
        self._spec = spec

    def read(self, rows: np.ndarray) -> np.ndarray:
        return np.stack([np.random.default_rng(row).integers(0, 256, self._spec.shape, np.uint8) for row in rows])

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        return np.tile([self._spec.width, self._spec.height], (len(rows), 1))


def trial_examples(task: Task, frames: int = 16) -> Examples:
    """A model's examples in the made-up recording, on its own device."""
    names = tuple(name for column in columns_of(task).values() for name in column.names)
    samples, anchors = trial_anchors(task.sampler, frames, names)
    runtime = Runtime(RuntimeSpec(), task.backbone.mean.device, "fp32", kernels=())
    return Examples(task, samples, anchors, samples.gaze, Noise(task.spec.input), runtime)


def trial_batch(task: Task, count: int = 1) -> Batch:
    """Examples of noise from the middle of the made-up recording."""
    examples = trial_examples(task)
    middle = len(examples.rows) // 2
    return examples.batch(examples.rows[middle : middle + count])
