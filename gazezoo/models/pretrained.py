"""Starting weights. A backbone gets the ones that were asked for, or the run stops."""

import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from gazezoo.errors import GazezooError, first


def no_weights(cause: str) -> GazezooError:
    """Word the error for ImageNet weights that cannot be had.

    Args:
        cause: Why not, without a full stop.

    Returns:
        An error to raise. It names `--weights` and `--no-pretrained` as the ways out.

    Example:
        >>> str(gazezoo.no_weights("This network has none"))[:54]
        'ImageNet weights cannot be had. This network has none.'
    """
    return GazezooError(
        f"ImageNet weights cannot be had. {cause}. Give a file with --weights FILE, "
        "or train from scratch with --no-pretrained."
    )


def read_weights(path: Path) -> dict[str, Tensor]:
    """The tensors in a safetensors or PyTorch file. Nothing in the file is ever run."""
    if not path.is_file():
        raise GazezooError(f"{path} is not a file.")
    try:
        content: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # Both readers raise many types for a damaged file.
        raise GazezooError(
            f"{path} cannot be read as weights ({type(error).__name__}). It is cut short, is another kind of "
            "file, or holds Python objects besides tensors, which gazezoo never loads."
        ) from error
    if isinstance(content, Mapping):
        content = content.get("state_dict", content)
    if not (isinstance(content, Mapping) and content and all(isinstance(v, Tensor) for v in content.values())):
        raise GazezooError(f"{path} holds no state dict.")
    return {str(key).removeprefix("module."): value for key, value in content.items()}


def misfit(network: nn.Module, state: Mapping[str, Tensor]) -> str | None:
    """What `state` lacks to fill `network`, if anything."""
    wrong = [
        key
        for key, tensor in network.state_dict().items()
        if (key not in state or state[key].shape != tensor.shape) and not key.endswith("num_batches_tracked")
    ]
    return f"{len(wrong)} tensors are missing or of another shape: {first(wrong, 3)}" if wrong else None


def load_pretrained(network: nn.Module, pretrained: bool | Path, download: Callable[[], Mapping[str, Tensor]]) -> None:
    """Give a backbone the starting weights that were asked for, or raise a `GazezooError`.

    Args:
        network: The module to fill, in place.
        pretrained: The backbone's own argument: the user's file, True for `download()`, or False to do nothing.
        download: Fetches the ImageNet state dict.

    Example:
        >>> trunk = nn.Conv2d(3, 8, 3)
        >>> gazezoo.load_pretrained(trunk, True, lambda: {"weight": torch.ones(8, 3, 3, 3), "bias": torch.ones(8)})
    """
    if isinstance(pretrained, Path):
        state: Mapping[str, Tensor] = read_weights(pretrained)
    elif pretrained:
        try:
            with redirect_stdout(sys.stderr):
                state = download()
        except Exception as error:  # Each library's downloader has its own error types.
            cause = str(error).strip().partition("\n")[0][:200]
            raise no_weights(f"The download failed ({type(error).__name__}: {cause})") from error
    else:
        return
    if problem := misfit(network, state):
        raise GazezooError(f"The weights {pretrained} are not for this backbone: {problem}.")
    network.load_state_dict(state, strict=False)
