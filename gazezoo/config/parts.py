"""Makes a part from its name and settings. A part's settings are its constructor's parameters."""

import inspect
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar, get_type_hints

import torch
from pydantic import ConfigDict, TypeAdapter, ValidationError

from gazezoo import registry
from gazezoo.config.document import explain
from gazezoo.config.specs import Part, Settings
from gazezoo.errors import GazezooError, unknown

T = TypeVar("T")

_STRICT = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True)


class _Parameter(NamedTuple):
    signature: inspect.Parameter
    #: The globals that its annotation was written in.
    namespace: dict[str, Any]

    def adapter(self) -> TypeAdapter[Any]:
        """Checks a one-item tuple, because pydantic takes no `config` for some bare types."""
        written = self.signature.annotation
        holder = SimpleNamespace(__annotations__={"it": Any if written is inspect.Parameter.empty else written})
        annotation = get_type_hints(holder, self.namespace, include_extras=True)["it"]
        return TypeAdapter(tuple[annotation], config=_STRICT)  # type: ignore[valid-type]


def _parameters(cls: type) -> dict[str, _Parameter]:
    """The constructor's parameters. `**settings` adds the keyword-only ones of the base class."""
    found: dict[str, _Parameter] = {}
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    for constructor in constructors:
        _self, *parameters = inspect.signature(constructor).parameters.values()
        for parameter in parameters:
            keyword_only = parameter.kind is parameter.KEYWORD_ONLY
            own = constructor is constructors[0] and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            if keyword_only or own:
                found.setdefault(parameter.name, _Parameter(parameter, getattr(constructor, "__globals__", {})))
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return found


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


def refuse_unknown_settings(cls: type, what: str, keys: Iterable[str], context: Iterable[str] = ()) -> None:
    known = _parameters(cls).keys() - context
    for key in keys:
        if key not in known:
            raise GazezooError(unknown(f"setting of the {what}:", key, known))


def create(interface: type[T], part: Part | str, **context: Any) -> tuple[T, Part]:
    """Make a part, and return it with its provider and every setting written out.

    `context` is what the caller knows and the user does not set, such as `in_width`. Each item goes
    to the constructor only if that names it.
    """
    part = Part(name=part) if isinstance(part, str) else part
    cls, entry = part_class(interface, part)
    name = entry.name
    if entry.is_family:
        context["variant"] = part.name.partition("/")[2]
        name = name.removesuffix("*") + context["variant"]
    what = f"{entry.kind} {name!r}"
    if not getattr(cls, "passes_settings_on", False):
        refuse_unknown_settings(cls, what, part.settings, context)

    parameters = _parameters(cls)
    settings: Settings = {key: value for key, value in part.settings.items() if key not in parameters}
    arguments: dict[str, Any] = dict(settings)
    for key, parameter in parameters.items():
        if key in context:
            arguments[key] = context[key]
            continue
        value = part.settings.get(key, parameter.signature.default)
        if value is inspect.Parameter.empty:
            raise GazezooError(f"The {what} needs {key!r}. Give it with --set {entry.kind}.{key}=VALUE.")
        adapter = parameter.adapter()
        try:
            (arguments[key],) = adapter.validate_python((value,))
        except ValidationError as error:
            raise GazezooError(f"{entry.kind}.{key}{explain(error).removeprefix('0')}") from error
        (settings[key],) = adapter.dump_python((arguments[key],), mode="json")

    # A part comes out trainable, whatever mode its caller is in.
    with torch.inference_mode(False), torch.enable_grad():
        made = cls(**arguments)
    return made, Part(name=name, provider=entry.provider, settings=settings)


def create_part(interface: type[T], name: str, **settings: Any) -> T:
    """Make a registered part. This is how one plugin uses another's without importing it.

    Args:
        interface: The part's base class, which tells its kind.
        name: The name that it is registered under, or `provider:name`.
        **settings: Its constructor's arguments, `in_width` and the like included.

    Returns:
        A new instance.

    Example:
        >>> head = gazezoo.create_part(gazezoo.Head, "raw", in_width=8)
        >>> sorted(head(torch.zeros(8)))
        ['sigma', 'values']
    """
    # Unchecked here, since an argument such as a path is no JSON value. The constructor's annotations check it.
    return create(interface, Part(name=name).replace(settings=settings))[0]
