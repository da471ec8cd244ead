"""A heading that is true: a method whose parts were changed does not go under its plain name."""

from collections.abc import Collection

from gazezoo.config.document import load_document
from gazezoo.config.specs import METHOD_PARTS, Method, ModelSpec
from gazezoo.errors import GazezooError
from gazezoo.io.files import StrPath


def departures(spec: ModelSpec, method_name: StrPath, explained: Collection[str] = ()) -> list[str]:
    """Each swapped part, and each setting that contradicts the method's own, as `--set` would give it.

    The `explained` keys are left out, since another heading stands for them.
    """
    method = load_document(Method, "method", method_name)
    changes = {}
    for kind in METHOD_PARTS:
        stated = getattr(method, kind)
        used = spec.parts[kind]
        if used.bare_name != stated.bare_name:
            changes[kind] = used.bare_name
            continue
        for key, value in stated.settings.items():
            if used.settings.get(key, value) != value:
                changes[f"{kind}.{key}"] = str(used.settings[key])
    return [f"{key}={value}" for key, value in changes.items() if not {key, key.partition(".")[0]} & set(explained)]


def with_departures(title: str, changes: list[str]) -> str:
    return f"{title} ({', '.join(changes)})" if changes else title


def inherited_departures(spec: ModelSpec, explained: Collection[str] = ()) -> list[str]:
    """`departures` of a trained model. A method that is not registered, such as one from a file, has none."""
    try:
        return departures(spec, spec.method, explained)
    except GazezooError:
        return []


def true_name(spec: ModelSpec) -> str:
    """A trained model's heading."""
    return with_departures(spec.method, inherited_departures(spec))
