"""A suite: a dataset, a grid of backbones, methods and seeds, a recipe, and any published figures."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from gazezoo.config import Document, Part, Settings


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
    backbones: Annotated[list[Entry], BeforeValidator(_listed), Field(min_length=1)]
    methods: Annotated[list[Entry], BeforeValidator(_listed), Field(min_length=1)]
    variants: list[Variant] = []
    seeds: Annotated[PositiveInt, Field(le=1000)] = 3
    #: It belongs with `dataset`: on any other data, that data's default recipe is used.
    recipe: str | None = None
    set: Settings = {}
    #: The subset that tables of variants show.
    subset: Literal["all", "front180", "front40", "back"] = "all"
    published: Published | None = None
