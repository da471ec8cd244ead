"""What a training has reached, and its files: a checkpoint to resume from, and curves."""

import shutil
import zipfile
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from gazezoo.errors import TrainingError, import_extra
from gazezoo.io.files import atomic, write_text

CHECKPOINT = "checkpoint.pt"
CURVES = "curves.csv"
TENSORBOARD = "tensorboard"
_FORMAT = 1


@dataclass
class State:
    """Data order and random numbers follow from the seed and `step`, so they need no place here."""

    step: int = 0
    best_step: int = 0
    best_score: float = float("inf")
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    best_loss: float = float("inf")
    #: Validations since `best_loss`.
    stale: int = 0
    seconds: float = 0.0
    curves: list[dict[str, float]] = field(default_factory=list)


def save_checkpoint(folder: Path, state: State, parts: dict[str, Any]) -> None:
    """`parts` are the model, optimizer, loss scaler and any weight average."""
    content = {"format": _FORMAT, **vars(state), **{name: part.state_dict() for name, part in parts.items()}}
    with atomic(folder / CHECKPOINT) as scratch, scratch.open("wb") as file:
        try:
            torch.save(content, file)
        except RuntimeError as error:
            # torch hides a failed write behind its complaint about the unfinished archive.
            raise error.__context__ or error from None


def load_checkpoint(folder: Path, parts: dict[str, Any]) -> State:
    """Fill `parts` from the folder's checkpoint, if it has one."""
    if not (folder / CHECKPOINT).exists():
        return State()
    content = read_checkpoint(folder / CHECKPOINT)
    for name, part in parts.items():
        if content[name]:
            part.load_state_dict(content[name])
    return State(**{item.name: content[item.name] for item in fields(State)})


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        # torch.load does not verify the archive's checksums.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile("a checksum is wrong")
        content = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # A damaged archive raises many types.
        raise TrainingError(
            f"The checkpoint {path} is damaged or cut short ({type(error).__name__}). It has been left as it is. "
            "Restore it from a copy, or delete it to start this training again."
        ) from error
    if content["format"] > _FORMAT:
        raise TrainingError(f"{path} was written by a newer gazezoo. Upgrade gazezoo to go on with it.")
    return dict(content)


class Curves:
    """Keeps `curves.csv`, and TensorBoard's files if asked, equal to a state's curves."""

    def __init__(self, folder: Path, tensorboard: bool) -> None:
        self.folder = folder
        self._written = 0
        self._board = None
        if tensorboard:
            writer = import_extra("tensorboard.summary", "tensorboard").Writer
            # A resumed run writes its whole history again, without the steps that a crash undid.
            shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
            self._board = writer(str(folder / TENSORBOARD))

    def write(self, state: State) -> None:
        write_text(self.folder / CURVES, pd.DataFrame(state.curves).to_csv(index=False, float_format="%.6g"))
        if self._board:
            for point in state.curves[self._written :]:
                for name in point.keys() - {"step"}:
                    self._board.add_scalar(name, point[name], step=int(point["step"]))
            self._board.flush()
        self._written = len(state.curves)

    def close(self) -> None:
        if self._board:
            self._board.close()
