"""The base class of all settings files, and how one is read."""

from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gazezoo import registry
from gazezoo.errors import GazezooError, unknown
from gazezoo.io.files import StrPath
from gazezoo.io.yaml_files import read_yaml

D = TypeVar("D", bound="Document")


class Document(BaseModel):
    """Immutable settings that refuse an unknown key by suggesting the nearest. Its fields are its arguments.

    Example:
        >>> class Blur(gazezoo.Document):
        ...     radius: float = 1.0
        >>> Blur.parse({"radius": "2.5"}, "blur.yaml").radius
        2.5
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        value = cls.expand(value)
        if isinstance(value, dict):
            for key in value:
                if key not in cls.model_fields:
                    raise ValueError(unknown("setting", str(key), cls.model_fields))
        return value

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Write out any shorthand in `value`, before it is checked."""
        return value

    @classmethod
    def parse(cls, value: Any, source: str) -> Self:
        """Check `value`, or raise a `GazezooError` whose message starts with `source`."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise GazezooError(f"{source}: {explain(error)}") from error

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. They are not checked."""
        return self.model_copy(update=changes)


def explain(error: ValidationError) -> str:
    """The first problem that pydantic found, in one line."""
    problem = error.errors()[0]
    where = ".".join(str(step) for step in problem["loc"] if "[" not in str(step))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {repr(problem['input'])[:80]}."
    return f"{where}: {message}" if where else message


def names_a_file(name: StrPath) -> bool:
    return str(name).lower().endswith((".yaml", ".yml"))


def load_document(schema: type[D], kind: str, name: StrPath) -> D:
    """Read a method, recipe or suite by its registered name, or from a `.yaml` file."""
    name = str(name)
    if names_a_file(name):
        return schema.parse(read_yaml(Path(name)), name)
    entry = registry.find(kind, name)
    return schema.parse(entry.document(), f"The {kind} {name!r} from {entry.provider}")
