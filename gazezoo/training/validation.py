"""A model's loss and measure on its validation examples."""

import numpy as np

from gazezoo.data.examples import Examples
from gazezoo.geometry import angular_error_deg
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.task import GazeTask, Step, Task, overrides
from gazezoo.io.messages import log
from gazezoo.models.gaze_model import GazeModel
from gazezoo.training.trainer import Validation

_SAME_DEG = 0.1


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
        measures_gaze = isinstance(task, GazeTask) and task.measure == GazeTask.measure
        step = self._gaze_step(task, batch) if measures_gaze else task(batch)  # type: ignore[arg-type]
        return step.loss.item() * len(rows), step.score.sum().item()

    def _gaze_step(self, task: GazeTask, batch: Batch) -> Step:
        """The error is that of the module which `eval` and `predict` run, whatever the task's own step says."""
        model = GazeModel(task)
        outputs = model.outputs(model.maps(batch), batch.plan)
        errors = angular_error_deg(model.decode(outputs).direction, batch.labels)
        own = task(batch) if overrides(task, GazeTask, "forward") else task.step_on(outputs, batch)
        if not self._warned and (own.score.mean() - errors.mean()).abs() > _SAME_DEG:
            self._warned = True
            log.warning(
                f"The task {task.spec.task.name!r} answers otherwise in `forward` than through `maps` and `outputs`, "
                "which are all that validation, eval and predict run. Move the difference into one of those two."
            )
        return Step(own.loss, errors)
