"""Finds parts by kind and name. Listing them imports no plugin; loading one imports only that one."""

import importlib.metadata as metadata
import importlib.util
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from packaging.requirements import Requirement

from gazezoo.errors import GazezooError, install_command, unknown

T = TypeVar("T")

#: Each kind, and its entry-point group after `gazezoo.`.
KINDS = {
    "backbone": "backbones",
    "aggregator": "aggregators",
    "head": "heads",
    "loss": "losses",
    "sampler": "samplers",
    "task": "tasks",
    "dataset": "datasets",
    "method": "methods",
    "recipe": "recipes",
    "suite": "suites",
    "model": "models",
    "importer": "importers",
    "detector": "detectors",
}
#: The provider of parts that `register` adds.
PYTHON = "python"


@dataclass(frozen=True)
class Entry:
    """One registered part. A name that ends in `/*` stands for a family, such as `timm/*`."""

    kind: str
    name: str
    provider: str
    source: Any = field(repr=False, compare=False)

    @property
    def missing_extra(self) -> str | None:
        """The extra that this part declares and that is not installed, as pip spells it."""
        point = self.source
        if not isinstance(point, metadata.EntryPoint) or not point.extras or point.dist is None:
            return None
        requirements = [Requirement(line) for line in point.dist.requires or []]
        for extra in point.extras:
            wanted = (r.name for r in requirements if r.marker and r.marker.evaluate({"extra": extra}))
            if not all(any(True for _ in metadata.distributions(name=name)) for name in wanted):
                return f"{self.provider}[{extra}]"
        return None

    def document(self) -> Any:
        """The content of a method, recipe, suite or model. No plugin code runs."""
        from gazezoo.yaml_files import read_yaml

        if not isinstance(self.source, metadata.EntryPoint):
            return self.source
        top, *below = self.source.module.split(".")
        spec = importlib.util.find_spec(top)
        for folder in (spec and spec.submodule_search_locations) or []:
            if (path := Path(folder, *below, f"{self.name}.yaml")).is_file():
                return read_yaml(path)
        raise GazezooError(f"The distribution {self.provider!r} has no {self.name}.yaml in {self.source.module}.")

    def load(self) -> Any:
        if not isinstance(self.source, metadata.EntryPoint):
            return self.source
        part = f"The {self.kind} {self.name!r}"
        try:
            with _time_limit(float(os.environ.get("GAZEZOO_IMPORT_SECONDS", "120"))):
                return self.source.load()
        except (Exception, SystemExit, _ImportHungError) as error:
            if extra := self.missing_extra:
                raise GazezooError(f"{part} needs an extra. Run: {install_command(extra)}") from error
            raise GazezooError(
                f"{part} from the distribution {self.provider!r} failed to import "
                f"({type(error).__name__}: {error}). Mend or uninstall that distribution."
            ) from error


class _ImportHungError(BaseException):
    """Not an Exception, so that a plugin's retry loop cannot swallow it."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise _ImportHungError(f"still running after {seconds:g} s; GAZEZOO_IMPORT_SECONDS sets that limit")

    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and hasattr(signal, "setitimer")) or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


_registered: dict[tuple[str, str], Entry] = {}


@cache
def _installed() -> list[Entry]:
    kinds = {f"gazezoo.{group}": kind for kind, group in KINDS.items()}
    points = metadata.entry_points()
    name_of = cache(lambda dist: dist.name)
    return [
        Entry(kind, point.name, name_of(point.dist), point)
        for group, kind in kinds.items()
        for point in points.select(group=group)
    ]


def kind_named(word: str) -> str:
    """Accept a kind in the singular or the plural."""
    for kind, plural in KINDS.items():
        if word in (kind, plural):
            return kind
    raise GazezooError(unknown("kind", word, KINDS.values()))


def list_parts(kind: str | None = None) -> list[Entry]:
    """Every registered part, or those of one kind."""
    kinds = [kind_named(kind)] if kind else list(KINDS)
    entries = [entry for entry in (*_installed(), *_registered.values()) if entry.kind in kinds]
    return sorted(entries, key=lambda entry: (kinds.index(entry.kind), entry.name, entry.provider))


def register(kind: str, name: str) -> Callable[[T], T]:
    """Register a class (or, for a method, recipe or suite, a dict) in this process, without packaging.

    Registering a name again replaces the earlier call's part, so a notebook cell can be rerun.
    """
    kind = kind_named(kind)

    def add(part: T) -> T:
        _registered[kind, name] = Entry(kind, name, PYTHON, part)
        return part

    return add


def find(kind: str, name: str, provider: str | None = None) -> Entry:
    """The one entry for `name`. `provider:name` chooses between providers."""
    if provider is None and ":" in name.partition("/")[0]:
        provider, name = name.split(":", 1)
    entries = list_parts(kind)
    names = {name, name.partition("/")[0] + "/*"} if "/" in name else {name}
    matches = [entry for entry in entries if entry.name in names and provider in (None, entry.provider)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = " or ".join(f"{entry.provider}:{name}" for entry in matches)
        how = f"--set {kind}=" if kind in ("task", "sampler", "aggregator", "head", "loss") else ""
        raise GazezooError(
            f"The {kind} {name!r} has {len(matches)} providers, {' and '.join(e.provider for e in matches)}. "
            f"Choose one by writing {how}{choices}."
        )
    if provider == PYTHON:
        raise GazezooError(f"The {kind} {name!r} was registered from Python. Call gazezoo.register for it first.")
    if provider and not any(entry.provider == provider for entry in _installed()):
        raise GazezooError(
            f"The {kind} {name!r} comes from the package {provider!r}, which is not installed. "
            f"If you trust it, run: {install_command(provider)}"
        )
    raise GazezooError(unknown(kind, name, (e.name for e in entries if provider in (None, e.provider))))
