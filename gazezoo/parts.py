"""Makes a part from its name and settings. A part's settings are its constructor's parameters."""

import inspect
from types import SimpleNamespace
from typing import Any, TypeVar, get_type_hints

import torch
from pydantic import ConfigDict, TypeAdapter, ValidationError

from gazezoo import registry
from gazezoo.config import Part, explain
from gazezoo.errors import GazezooError, unknown

T = TypeVar("T")

_STRICT = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True)


def _parameters(cls: type) -> dict[str, tuple[inspect.Parameter, dict[str, Any]]]:
    """Each parameter, with the globals that it was written in. `**settings` adds the base's keyword-only ones."""
    found: dict[str, tuple[inspect.Parameter, dict[str, Any]]] = {}
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    for depth, constructor in enumerate(constructors):
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        for p in parameters:
            if p.kind is p.KEYWORD_ONLY or (depth == 0 and p.kind is p.POSITIONAL_OR_KEYWORD):
                found.setdefault(p.name, (p, getattr(constructor, "__globals__", {})))
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
    return found


def _adapter(parameter: inspect.Parameter, namespace: dict[str, Any]) -> TypeAdapter[Any]:
    """Checks a one-item tuple, because pydantic takes no `config` for some bare types."""
    holder = SimpleNamespace(
        __annotations__={"it": Any if parameter.annotation is parameter.empty else parameter.annotation}
    )
    annotation = get_type_hints(holder, namespace, include_extras=True)["it"]
    return TypeAdapter(tuple[annotation], config=_STRICT)  # type: ignore[valid-type]


def part_class(interface: type[T], part: Part) -> tuple[type[T], registry.Entry]:
    kind: str = interface.kind  # type: ignore[attr-defined]
    entry = registry.find(kind, part.name, part.provider)
    cls = entry.load()
    what = f"The {kind} {part.name!r} from {entry.provider}"
    if not (isinstance(cls, type) and issubclass(cls, interface)):
        raise GazezooError(f"{what} is not a gazezoo.{interface.__name__}, which is what is needed here.")
    if inspect.isabstract(cls):
        raise GazezooError(f"{what} does not define {', '.join(sorted(vars(cls)['__abstractmethods__']))}.")
    return cls, entry


def takes(cls: type, parameter: str) -> bool:
    return parameter in _parameters(cls)


def create(interface: type[T], part: Part | str, **context: Any) -> tuple[T, Part]:
    """Make a part, and return it with its provider and every setting written out.

    `context` is what the caller knows and the user does not set, such as `in_width`. Each item goes
    to the constructor only if that names it.
    """
    part = Part(name=part) if isinstance(part, str) else part
    cls, entry = part_class(interface, part)
    name = entry.name
    if name.endswith("/*"):
        context["variant"] = part.name.partition("/")[2]
        name = name[:-1] + context["variant"]
    parameters = _parameters(cls)
    arguments = {key: value for key, value in context.items() if key in parameters}
    what = f"{entry.kind} {name!r}"
    for key in part.settings:
        if key not in parameters or key in context:
            raise GazezooError(unknown(f"setting of the {what}:", key, parameters.keys() - context.keys()))
    settings = {}
    for key, (parameter, namespace) in parameters.items():
        if key in context:
            continue
        value = part.settings.get(key, parameter.default)
        if value is inspect.Parameter.empty:
            raise GazezooError(f"The {what} needs {key!r}. Give it with --set {entry.kind}.{key}=VALUE.")
        adapter = _adapter(parameter, namespace)
        try:
            arguments[key] = adapter.validate_python((value,))[0]
        except ValidationError as error:
            raise GazezooError(f"{entry.kind}.{key}{explain(error).removeprefix('0')}") from error
        settings[key] = adapter.dump_python((arguments[key],), mode="json")[0]
    # A part comes out trainable, whatever mode its caller is in.
    with torch.inference_mode(False), torch.enable_grad():
        return cls(**arguments), Part(name=name, provider=entry.provider, settings=settings)
