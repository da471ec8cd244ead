"""Finds parts by kind and name. Listing them imports no plugin; loading one imports only that one."""

import importlib.metadata as metadata
import importlib.util
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from packaging.requirements import Requirement

from gazezoo.errors import GazezooError, UnavailableError, install_command, unknown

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
    "evaluator": "evaluators",
    "method": "methods",
    "recipe": "recipes",
    "suite": "suites",
    "model": "models",
    "importer": "importers",
    "detector": "detectors",
    "locator": "locators",
}
#: The provider of parts that `register` adds.
PYTHON = "python"
#: The provider of the parts that come with gazezoo.
BUILT_IN = "gazezoo"


@dataclass(frozen=True)
class Entry:
    """One registered part. A name that ends in `/*` stands for a family, such as `timm/*`."""

    kind: str
    name: str
    provider: str
    source: Any = field(repr=False, compare=False)

    @property
    def is_family(self) -> bool:
        return self.name.endswith("/*")

    @property
    def missing_extra(self) -> str | None:
        """The extra that this part declares and that is not installed, as pip spells it."""
        point = self.source
        if not isinstance(point, metadata.EntryPoint) or not point.extras or point.dist is None:
            return None
        requirements = [Requirement(line) for line in point.dist.requires or []]
        for extra in point.extras:
            wanted = [r.name for r in requirements if r.marker and r.marker.evaluate({"extra": extra})]
            if not all(map(_is_installed, wanted)):
                return f"{self.provider}[{extra}]"
        return None

    def document(self) -> Any:
        """The content of a method, recipe, suite or model. No plugin code runs."""
        from gazezoo.io.yaml_files import read_yaml

        if not isinstance(self.source, metadata.EntryPoint):
            return self.source
        return read_yaml(self.file(f"{self.name}.yaml"))

    def file(self, name: str) -> Path:
        """A file or folder in the package that holds a method, recipe, suite or model."""
        if not isinstance(self.source, metadata.EntryPoint):
            raise GazezooError(f"The {self.kind} {self.name!r} was registered from Python, so it has no {name}.")
        top, *below = self.source.module.split(".")
        spec = importlib.util.find_spec(top)
        folders = spec.submodule_search_locations if spec else None
        for folder in folders or []:
            path = Path(folder, *below, name)
            if path.exists():
                return path
        raise GazezooError(f"The distribution {self.provider!r} has no {name} in {self.source.module}.")

    def load(self) -> Any:
        if not isinstance(self.source, metadata.EntryPoint):
            return self.source
        part = f"The {self.kind} {self.name!r}"
        try:
            if self.source.module in sys.modules:
                return self.source.load()
            # The libraries that a plugin imports may add warning filters, which are the host's to set.
            with warnings.catch_warnings():
                return self.source.load()
        except (Exception, SystemExit) as error:
            if extra := self.missing_extra:
                raise UnavailableError(f"{part} needs an extra. Run: {install_command(extra)}") from error
            raise GazezooError(
                f"{part} from the distribution {self.provider!r} failed to import "
                f"({type(error).__name__}: {error}). Mend or uninstall that distribution."
            ) from error


def _is_installed(distribution: str) -> bool:
    return next(iter(metadata.distributions(name=distribution)), None) is not None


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


def built_in_packages() -> set[str]:
    """The top-level packages of gazezoo itself: the core's, and those that hold its built-in parts."""
    modules = [entry.source.module for entry in _installed() if entry.provider == BUILT_IN]
    return {module.partition(".")[0] for module in [__name__, *modules]}


def kind_named(word: str) -> str:
    """Accept a kind in the singular or the plural."""
    for kind, plural in KINDS.items():
        if word in (kind, plural):
            return kind
    raise GazezooError(unknown("kind", word, KINDS.values()))


def list_parts(kind: str | None = None) -> list[Entry]:
    """List registered parts, without importing any of them.

    Args:
        kind: Only this kind, in the singular or the plural.

    Returns:
        Entries with `kind`, `name`, `provider` and `missing_extra`, by kind and then by name.

    Example:
        >>> [entry.name for entry in gazezoo.list_parts("evaluators")]
        ['probe', 'score']
    """
    kinds = [kind_named(kind)] if kind else list(KINDS)
    entries = [entry for entry in (*_installed(), *_registered.values()) if entry.kind in kinds]
    return sorted(entries, key=lambda entry: (kinds.index(entry.kind), entry.name, entry.provider))


def register(kind: str, name: str) -> Callable[[T], T]:
    """Register a part in this process, without packaging it.

    Registering a name again replaces the earlier part, so a notebook cell can be run again.

    Args:
        kind: Such as `backbone` or `method`.
        name: What commands and methods will call it.

    Returns:
        A decorator for the part's class. For a method, recipe or suite, call it with a dict.

    Example:
        >>> @gazezoo.register("loss", "cubed")
        ... class Cubed(gazezoo.Loss):
        ...     def each(self, outputs, targets):
        ...         return (outputs["values"] - targets["values"]).abs() ** 3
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
    names = {name}
    if "/" in name:
        names.add(name.partition("/")[0] + "/*")
    matches = [entry for entry in entries if entry.name in names and provider in (None, entry.provider)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = " or ".join(f"{entry.provider}:{name}" for entry in matches)
        how = f"--set {kind}=" if kind in ("task", "sampler", "aggregator", "head", "loss", "evaluator") else ""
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
