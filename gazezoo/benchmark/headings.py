"""What a number in a bench's table stands under. A heading never hides a setting that contradicts it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gazezoo.benchmark.suite import Entry, Variant
from gazezoo.config.naming import departures, inherited_departures, with_departures
from gazezoo.config.resolving import Resolved, apply
from gazezoo.errors import GazezooError
from gazezoo.training.fine_tuning import starting_model


class Headings(NamedTuple):
    """The row, column and table that a number stands under."""

    backbone: str
    method: str
    variant: str


def true_headings(
    backbone: Entry, method: Entry, variant: Variant, layer: Mapping[str, Any], resolve: Callable[..., Resolved]
) -> Headings:
    """`layer` holds the user's settings, and `resolve` applies layers on top of the suite's own."""
    resolved = resolve(layer)
    if variant.set and resolve(layer, variant.set) != resolved:
        settings = ", ".join(f"{key}={value}" for key, value in variant.set.items())
        raise GazezooError(
            f"The variant {variant.label!r} stands for {settings}, which your own settings override, so its heading "
            "would be false. Leave that setting out, or change the variants in a copy of the suite."
        )
    explained = {key.removeprefix("eval.") for key in variant.set}
    of_method = _departures(resolved, method, explained)
    if method.label:
        # A label stands for whatever the suite itself sets.
        of_suite = _departures(resolve(), method, explained)
        of_method = [change for change in of_method if change not in of_suite] + _overridden(method, layer)
    of_backbone = _overridden(backbone, layer)
    return Headings(
        with_departures(backbone.title, of_backbone),
        with_departures(method.title, list(dict.fromkeys(of_method))),
        variant.label,
    )


def _departures(resolved: Resolved, method: Entry, explained: set[str]) -> list[str]:
    decoding = {key: value for key, value in resolved.at_evaluation.items() if key not in ("split", "fold")}
    scored = apply(resolved.model, decoding)
    if resolved.init and method.name == starting_model(resolved.init).config.model.method:
        return inherited_departures(scored, explained)
    return departures(scored, method.name, explained)


def _overridden(entry: Entry, layer: Mapping[str, Any]) -> list[str]:
    """The user's settings that contradict those which a label stands for."""
    own = entry.set if entry.label else {}
    return [f"{key}={layer[key]}" for key, value in own.items() if str(layer.get(key, value)) != str(value)]
