"""Plain scoring."""

import pandas as pd

from gazezoo import EvaluationContext, Evaluator, GazeTask


class Score(Evaluator):
    """The model as it is, on every labelled example of the split."""

    def evaluate(self, task: GazeTask, context: EvaluationContext) -> pd.DataFrame:
        return context.predict(task, context.feed(task, context.split))

    def notes(self, task: GazeTask) -> list[str]:
        return [] if task.predicts == "gaze" else [f"The errors are of {task.predicts}."]
