"""Opens the model that a user names."""

from pathlib import Path

from gazezoo.errors import GazezooError
from gazezoo.files import StrPath
from gazezoo.interfaces.task import GazeTask
from gazezoo.model_folder import Model, read_model


def load_model(model: StrPath | Model) -> Model:
    """Open a model folder."""
    return model if isinstance(model, Model) else read_model(Path(model))


def gaze_task(model: Model) -> GazeTask:
    if not isinstance(model.task, GazeTask):
        raise GazezooError(
            f"This {model.config.model.method} model has learnt features, but no gaze. "
            "Make one that predicts it with: gazezoo fewshot MODEL --out DIR"
        )
    return model.task
