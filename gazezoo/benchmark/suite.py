"""A suite: a dataset, a grid of backbones, methods and seeds, a recipe, and any published figures."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from gazezoo.config.document import Document
from gazezoo.config.specs import Part, Settings


def _listed(value: Any) -> Any:
    """Take `a, b` for `[a, b]`, as the command line does."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


class Entry(Document):
    """A backbone or method in the grid: a name, or `{name, label, set}`."""

    name: str
    label: str = ""
    set: Settings = {}

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def title(self) -> str:
        return self.label or self.name


class Variant(Document):
    """A column that runs every method under further settings."""

    label: str
    set: Settings = {}


class Published(Document):
    """A paper's figures, under the suite's own dataset, recipe and settings."""

    source: str
    #: Backbone, then method, then subset (or variant, if the suite has them): the error, or [error, deviation].
    figures: dict[str, dict[str, dict[str, float | tuple[float, float]]]]


class Suite(Document):
    title: str = ""
    notes: list[str] = []
    dataset: Part | None = None
    backbones: Annotated[list[Entry], BeforeValidator(_listed)] = []
    methods: Annotated[list[Entry], BeforeValidator(_listed)] = []
    variants: list[Variant] = []
    seeds: Annotated[PositiveInt, Field(le=1000)] = 3
    #: It belongs with `dataset`: on any other data, that data's default recipe is used.
    recipe: str | None = None
    set: Settings = {}
    #: The subset that tables of variants show.
    subset: Literal["all", "front180", "front40", "back"] = "all"
    published: Published | None = None


def chosen(entries: list[Entry], names: Sequence[str] | None) -> list[Entry]:
    """The suite's entries of these names or labels, and plain new ones for other names."""
    if names is None:
        return entries
    by_title = {}
    for name in names:
        matches = [entry for entry in entries if name in (entry.name, entry.label)]
        for entry in matches or [Entry(name=name)]:
            by_title[entry.title] = entry
    return list(by_title.values())
