"""A model's loss and measure on its validation examples."""

import numpy as np
from torch import Tensor

from gazezoo.data.examples import Examples
from gazezoo.geometry import angular_error_deg
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.head import Gaze, Outputs
from gazezoo.interfaces.task import GazeTask, Step, Task, overrides
from gazezoo.io.messages import log
from gazezoo.models.gaze_model import GazeModel
from gazezoo.training.trainer import Validation

_SAME_DEG = 0.05
PREDICTS_OTHERWISE = (
    "answers otherwise in `forward` than through `maps` and `outputs`, which are all that validation, eval and "
    "predict run. Move the difference into one of those two."
)


class Validator:
    """Call it in eval mode and without gradients. It uses at most `count` examples, always the same ones."""

    def __init__(self, task: Task, feed: Examples, count: int | None) -> None:
        self._task = task
        self._feed = feed
        self._rows = feed.some(count)
        self._warned = False

    def __call__(self) -> Validation:
        sums = self._feed.runtime.share_out(self._sums, self._feed.chunks(self._rows))
        loss, score = np.sum(sums, axis=0) / len(self._rows)
        return Validation(float(loss), float(score))

    def _sums(self, rows: np.ndarray) -> tuple[float, float]:
        batch = self._feed.batch(rows)
        task = self._task
        step = self._gaze_step(task, batch) if isinstance(task, GazeTask) else task(batch)
        return step.loss.item() * len(rows), step.score.sum().item()

    def _gaze_step(self, task: GazeTask, batch: Batch) -> Step:
        """The measure is of the module that `eval` and `predict` run, even if the task's own step is not."""
        model = GazeModel(task)
        outputs = model.outputs(model.maps(batch), batch.plan)
        if not overrides(task, GazeTask, "forward", "step", "step_on"):
            return task.step_on(outputs, batch)
        direction = model.decode(outputs).direction
        own, agrees = own_step(task, batch, direction)
        if agrees:
            return own
        if not self._warned:
            self._warned = True
            log.warning(f"The task {task.spec.task.name!r} {PREDICTS_OTHERWISE}")
        return Step(own.loss, angular_error_deg(direction, batch.labels))


def own_step(task: GazeTask, batch: Batch, direction: Tensor) -> tuple[Step, bool]:
    """A task's own step, which may measure in its own way, and whether it is about the predicted `direction` [B, 3]."""
    decode = task.head.decode
    decoded = []

    def watched(outputs: Outputs) -> Gaze:
        gaze = decode(outputs)
        decoded.append(gaze.direction.flatten(0, -2))
        return gaze

    vars(task.head)["decode"] = watched
    try:
        step = task(batch)
    finally:
        del vars(task.head)["decode"]
    alike = (angular_error_deg(one, direction).max() < _SAME_DEG for one in decoded if one.shape == direction.shape)
    return step, not decoded or any(alike)
