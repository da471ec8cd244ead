"""Errors that are the user's to mend, and the phrases that they share."""

import difflib
import importlib
import shlex
import sys
from collections.abc import Iterable
from types import ModuleType


class GazezooError(Exception):
    """A mistake in the input. The message names the cause and the way out."""


class UnsupportedError(GazezooError):
    """The data lacks what a method needs. A bench shows the reason in that cell and goes on."""


class TrainingError(GazezooError):
    """A training could not go on, although its input was accepted."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a `what`, with the nearest names or, failing that, the known ones."""
    names = sorted(set(known))
    if nearest := difflib.get_close_matches(name, names, n=3):
        return f"Unknown {what} {name!r}. Did you mean {' or '.join(map(repr, nearest))}?"
    return f"Unknown {what} {name!r}. Known: {first(names, 30) or 'none'}."


def first(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def install_command(requirement: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that one of gazezoo's extras installs, or name the command that does."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = install_command(f"gazezoo[{extra}]")
        raise GazezooError(f"This needs {error.name}, from the {extra!r} extra. Run: {command}") from error
