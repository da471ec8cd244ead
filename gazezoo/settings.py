"""Layers of flat settings, as `--set key=value` gives them, and what they resolve to."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from gazezoo.config import METHOD_PARTS, Input, Method, ModelSpec, Part, Recipe, Settings, load_document
from gazezoo.data.source import DataSpec
from gazezoo.errors import GazezooError, unknown
from gazezoo.files import StrPath
from gazezoo.runtime import RuntimeSpec

_PARTS = ("backbone", *METHOD_PARTS)
_GROUPS = (*_PARTS, "input", "dataset", "probe", "eval")
_RECIPE_KEYS = Recipe.model_fields.keys() - {"description", "set", "parts"}


class RunOptions(TypedDict, total=False):
    """Keyword arguments of every function that runs a model on a dataset. None means "not given"."""

    device: str | None
    precision: str | None
    cache: bool | None
    skip_unreadable: bool | None
    #: Any other setting, by the key that `--set` takes.
    settings: Mapping[str, Any] | None


class TrainOptions(RunOptions, total=False):
    """Further keyword arguments of the functions that train."""

    recipe: StrPath | None
    epochs: int | None
    batch_size: int | None
    image_size: int | None
    pretrained: bool | None
    weights: StrPath | None
    tensorboard: bool | None


def flatten(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments and their `settings` as one layer."""
    given = {key: value for key, value in options.items() if value is not None}
    settings = dict(given.pop("settings", {}))
    for key in settings.keys() & given.keys():
        if settings[key] != given[key]:
            raise GazezooError(f"{key} is given twice, as {given[key]!r} and as {settings[key]!r}.")
    return settings | given


def take(layer: dict[str, Any], group: str) -> dict[str, Any]:
    """Remove the keys `group.*` from a layer, and return them without that prefix."""
    return {key.partition(".")[2]: layer.pop(key) for key in list(layer) if key.startswith(group + ".")}


def take_runtime(layer: dict[str, Any]) -> RuntimeSpec:
    return RuntimeSpec.parse({key: layer.pop(key) for key in RuntimeSpec.model_fields if key in layer}, "Settings")


def take_data(layer: dict[str, Any], dataset: Part, path: StrPath | None) -> DataSpec:
    skip = layer.pop("skip_unreadable", False)
    fields = {"dataset": dataset.given(take(layer, "dataset")), "path": path, "skip_unreadable": skip}
    return DataSpec.parse(fields, "Settings")


def take_description(layer: dict[str, Any]) -> tuple[Any, Any]:
    """The crop kind and label frame that a user gives for a model which does not know its own."""
    return layer.pop("model.crop", None), layer.pop("model.label_frame", None)


def refuse_rest(layer: Mapping[str, Any], command: str) -> None:
    if layer:
        raise GazezooError(
            f"{command} does not take the setting {next(iter(layer))!r}: a model folder fixes its parts and input."
        )


def apply(spec: ModelSpec, layer: Mapping[str, Any]) -> ModelSpec:
    """`head=raw` swaps a part, and drops the old one's settings. `head.relu=true` changes a setting."""
    for key, value in sorted(layer.items(), key=lambda item: "." in item[0]):
        group, _, name = key.partition(".")
        if group == "input" and name and name != "size":
            spec = spec.replace(input=Input.parse({**dict(spec.input), name: value}, "input"))
        elif group not in _PARTS or key == "backbone":
            known = [*_RECIPE_KEYS, *RuntimeSpec.model_fields, *METHOD_PARTS, *(f"{g}.{name or '*'}" for g in _GROUPS)]
            raise GazezooError(unknown("setting", key, set(known) - {key}))
        elif name:
            spec = spec.replace(**{group: getattr(spec, group).given({name: value})})
        else:
            old, new = getattr(spec, group), Part.parse(value, key)
            kept = old.settings if new.name.rpartition(":")[2] == old.name else {}
            spec = spec.replace(**{group: new.replace(settings={**kept, **new.settings})})
    return spec


@dataclass(frozen=True)
class Resolved:
    model: ModelSpec
    recipe: Recipe
    weights: Path | None
    probe: Settings
    evaluation: Settings


def resolve(
    backbone: Part,
    method_name: StrPath,
    recipe_name: str,
    *layers: Mapping[str, Any],
    parts: Mapping[str, Settings] | None = None,
) -> Resolved:
    """The method, then its recipe, then the dataset's settings for `parts`, then each layer in turn."""
    method = load_document(Method, "method", method_name)
    recipe_name = str(next((layer["recipe"] for layer in reversed(layers) if "recipe" in layer), recipe_name))
    recipe = load_document(Recipe, "recipe", method.recipes.get(recipe_name, recipe_name))
    spec = ModelSpec(
        method=Path(method_name).stem if Path(method_name).suffix in (".yaml", ".yml") else str(method_name),
        backbone=backbone,
        **{name: getattr(method, name) for name in (*METHOD_PARTS, "input")},
    )
    spec = apply(spec, {f"backbone.{key}": value for key, value in method.backbone.items()} | recipe.set)
    for part, settings in [*recipe.parts.items(), *(parts or {}).items()]:
        kind, _, name = part.partition(" ")
        if kind in _PARTS and getattr(spec, kind).name == name:
            spec = apply(spec, {f"{kind}.{key}": value for key, value in settings.items()})
    fields, weights = recipe.model_dump(include=_RECIPE_KEYS), None
    probe: Settings = {}
    evaluation: Settings = {}
    for layer in map(dict, layers):
        layer.pop("recipe", None)
        weights = layer.pop("weights", weights)
        probe |= take(layer, "probe")
        evaluation |= take(layer, "eval")
        if layer.keys() & {"epochs", "steps"}:
            fields |= {"epochs": None, "steps": None}
        if "batch_size" in layer:
            fields["batch_views"] = None
        if weights and layer.get("pretrained") is False:
            raise GazezooError("--weights and --no-pretrained contradict each other. Give one.")
        fields |= {key: layer.pop(key) for key in _RECIPE_KEYS & layer.keys()}
        spec = apply(spec, layer)
    recipe = Recipe.parse(fields, "Settings")
    spec = spec.replace(input=spec.input.replace(size=recipe.image_size))
    return Resolved(spec, recipe, Path(weights) if weights else None, probe, evaluation)
