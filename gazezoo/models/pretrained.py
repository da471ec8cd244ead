"""Starting weights. A backbone gets the ones that were asked for, or the run stops."""

import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path

from torch import Tensor, nn

from gazezoo.errors import GazezooError, first
from gazezoo.models.weight_files import State, below, read_weights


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


def misfit(network: nn.Module, state: Mapping[str, Tensor]) -> str | None:
    """What `state` lacks to fill `network`, if anything."""
    wrong = [
        key
        for key, tensor in network.state_dict().items()
        if (key not in state or state[key].shape != tensor.shape) and not key.endswith("num_batches_tracked")
    ]
    return f"{len(wrong)} tensors are missing or of another shape: {first(wrong, 3)}" if wrong else None


def load_pretrained(
    network: nn.Module,
    pretrained: bool | Path,
    download: Callable[[], Mapping[str, Tensor]],
    convert: Callable[[State], Mapping[str, Tensor]] = dict,
) -> None:
    """Give a backbone the starting weights that were asked for, or raise a `GazezooError`.

    Args:
        network: The module to fill, in place.
        pretrained: The backbone's own argument: the user's file, True for `download()`, or False to do nothing.
        download: Fetches the ImageNet state dict.
        convert: Applied to the tensors of the user's file, for a library that renames or resizes them.

    Example:
        >>> trunk = nn.Conv2d(3, 8, 3)
        >>> gazezoo.load_pretrained(trunk, True, lambda: {"weight": torch.ones(8, 3, 3, 3), "bias": torch.ones(8)})
    """
    if isinstance(pretrained, Path):
        state: Mapping[str, Tensor] = convert(_own_part(network, read_weights(pretrained), pretrained))
    elif pretrained:
        try:
            with redirect_stdout(sys.stderr):
                state = download()
        except Exception as error:  # Each library's downloader has its own error types.
            cause = str(error).strip().partition("\n")[0][:200]
            raise no_weights(f"The download failed ({type(error).__name__}: {cause})") from error
    else:
        return
    if problem := misfit(network, state) or _surplus(network, state):
        raise GazezooError(f"The weights {pretrained} are not for this backbone: {problem}.")
    network.load_state_dict(state, strict=False)


def _own_part(network: nn.Module, state: State, path: Path) -> State:
    """A trainer's file has the backbone under a name of its own, such as `model.backbone.`."""
    names = [name for name, _ in network.named_parameters()]
    if not names or names[0] in state:
        return state
    prefixes = [key.removesuffix(names[0]) for key in state if key.endswith(f".{names[0]}")]
    prefixes = [prefix for prefix in prefixes if prefix + names[-1] in state]
    if len(prefixes) > 1:
        raise GazezooError(f"{path} holds this backbone several times: {first(prefixes)}. Save one by itself.")
    return below(state, prefixes[0]) if prefixes else state


def _surplus(network: nn.Module, state: Mapping[str, Tensor]) -> str | None:
    """A deeper network's file fills a shallower one, with layers left over. Only a classifier may be."""
    own = network.state_dict().keys()
    stages = {key.partition(".")[0] for key in own}
    removed = tuple(f"{name}." for name, module in network.named_modules() if isinstance(module, nn.Identity))
    learnt = (key for key in state if key.endswith(".weight") and key not in own)
    extra = [key for key in learnt if key.partition(".")[0] in stages and not key.startswith(removed)]
    return f"there is no place for {len(extra)} of its layers: {first(extra, 3)}" if extra else None
