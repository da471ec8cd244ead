"""The tensors in a checkpoint, however its trainer wrapped them. Nothing in a file is ever run."""

import pickle
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from gazezoo.errors import GazezooError, first

State = dict[str, Tensor]

#: Where trainers put the model's own tensors, when a file has several sets.
_WRAPPERS = ("state_dict", "model", "model_state_dict", "model_state", "net", "network", "weights")
#: What DataParallel and torch.compile put before each name.
_WRAPPING_MODULES = re.compile(r"^(?:module\.|_orig_mod\.)+|(?<=\.)_orig_mod\.")
#: The libraries of the scores and options that trainers save beside their tensors.
_BESIDE_TENSORS = ("numpy", "argparse", "pathlib", "datetime", "types")
_MOST_KINDS = 32


class _Ignored:
    """Stands in for such an object while a file is read."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def read_weights(path: Path) -> State:
    """The model's tensors in a safetensors or PyTorch file."""
    if not path.is_file():
        raise GazezooError(f"{path} is not a file.")
    try:
        content = load_file(path) if path.suffix == ".safetensors" else _unpickled(path)
    except GazezooError:
        raise
    except Exception as error:  # Both readers raise many types for a damaged file.
        raise GazezooError(
            f"{path} cannot be read as weights ({type(error).__name__}). It is cut short, or is another kind of file."
        ) from error
    state = _unwrapped(content, path)
    return {_WRAPPING_MODULES.sub("", key): tensor for key, tensor in state.items()}


def _unpickled(path: Path) -> Any:
    stand_ins: list[Any] = []
    while True:
        try:
            with torch.serialization.safe_globals(stand_ins):
                return torch.load(path, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            refused = re.search(r"GLOBAL ([\w.]+)", str(error))
            if not refused:
                raise
            name = refused[1]
            if name.partition(".")[0] not in _BESIDE_TENSORS or len(stand_ins) == _MOST_KINDS:
                raise GazezooError(
                    f"{path} holds Python objects besides tensors ({name}), which gazezoo never loads. Where that "
                    "code is installed, save the tensors alone: torch.save(model.state_dict(), FILE)."
                ) from error
            stand_ins.append((type("Ignored", (_Ignored,), {}), name))


def _unwrapped(content: Any, path: Path) -> Mapping[str, Tensor]:
    found = dict(_state_dicts(content, ()))
    if len(found) > 1:
        found = {place: state for place, state in found.items() if set(place) <= set(_WRAPPERS)} or found
    if not found:
        raise GazezooError(f"{path} holds no state dict.")
    if len(found) > 1:
        places = first(".".join(place) for place in found)
        raise GazezooError(f"{path} holds several state dicts: {places}. Save the one that you mean by itself.")
    return next(iter(found.values()))


def _state_dicts(content: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Mapping[str, Tensor]]]:
    """Each mapping of names to tensors, with the keys that lead to it, down to two levels."""
    if not isinstance(content, Mapping) or not content:
        return
    if all(isinstance(key, str) and isinstance(value, Tensor) for key, value in content.items()):
        yield place, content
    elif len(place) < 2:
        for key, value in content.items():
            yield from _state_dicts(value, (*place, str(key)))


def below(state: Mapping[str, Tensor], prefix: str) -> State:
    """The tensors whose names start with `prefix`, without it."""
    return {key.removeprefix(prefix): tensor for key, tensor in state.items() if key.startswith(prefix)}


def without_shared_prefixes(state: State) -> Iterator[State]:
    """`state`, and then what is left after each word that all its names start with, such as Lightning's `model.`."""
    while True:
        yield state
        words = {key.partition(".")[:2] for key in state}
        word, dot = words.pop()
        if words or not dot:
            return
        state = below(state, f"{word}.")
