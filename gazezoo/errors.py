"""Errors that are the user's to mend, and the phrases that they share."""

import difflib
import importlib
import shlex
import sys
from collections.abc import Iterable
from types import ModuleType


class GazezooError(Exception):
    """A mistake in the input. Its one argument is a message that names the cause and the way out.

    Example:
        >>> try:
        ...     gazezoo.list_parts("backbnes")
        ... except gazezoo.GazezooError as error:
        ...     print(error)
        Unknown kind 'backbnes'. Did you mean 'backbones'?
    """


class UnsupportedError(GazezooError):
    """The data lacks what a method needs. A bench shows the message in that cell, and goes on.

    Example:
        >>> class NeedsCameras(gazezoo.Sampler):
        ...     def anchors(self, samples):
        ...         if samples.rows["camera"].nunique() < 2:
        ...             raise gazezoo.UnsupportedError("It needs two cameras.")
        ...         return samples.main
    """


class UnavailableError(GazezooError):
    """An extra is not installed, or a download failed."""


class TrainingError(GazezooError):
    """A training could not go on, although its input was accepted. A command then exits with 1, not 2.

    Example:
        >>> issubclass(gazezoo.TrainingError, gazezoo.GazezooError)
        True
    """


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word the message for a name that is not known.

    Args:
        what: What it should have named, such as "backbone".
        name: The name as it was typed.
        known: The names that there are.

    Returns:
        A sentence or two, with the nearest names or, failing that, the known ones.

    Example:
        >>> gazezoo.unknown("patch", "lfet", ["left", "right"])
        "Unknown patch 'lfet'. Did you mean 'left'?"
    """
    names = sorted(set(known))
    if nearest := difflib.get_close_matches(name, names, n=3):
        return f"Unknown {what} {name!r}. Did you mean {' or '.join(map(repr, nearest))}?"
    return f"Unknown {what} {name!r}. Known: {first(names, 30) or 'none'}."


def first(items: Iterable[object], limit: int = 5) -> str:
    """Shorten a list for a message.

    Args:
        items: Anything that prints.
        limit: How many to show.

    Returns:
        The first few, and a count of the rest.

    Example:
        >>> gazezoo.first("abcd", 2)
        'a, b and 2 more'
    """
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def install_command(requirement: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that one of gazezoo's extras installs.

    Args:
        module: The module's name.
        extra: The extra, which the `GazezooError` names in its install command if the module is missing.

    Returns:
        The module.

    Example:
        >>> av = gazezoo.import_extra("av", "video")
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = install_command(f"gazezoo[{extra}]")
        raise UnavailableError(f"This needs {error.name}, from the {extra!r} extra. Run: {command}") from error
