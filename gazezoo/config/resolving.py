"""Lays a method, its recipe and the user's settings over each other, to get one model and one recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gazezoo import registry
from gazezoo.config.document import load_document, names_a_file
from gazezoo.config.recipe import Recipe
from gazezoo.config.settings import take
from gazezoo.config.specs import METHOD_PARTS, MODEL_PARTS, Input, Method, ModelSpec, Part, RuntimeSpec, Settings
from gazezoo.errors import GazezooError, unknown
from gazezoo.io.files import StrPath

FINE_TUNING = "fine-tune"
_RECIPE_KEYS = Recipe.model_fields.keys() - {"description", "set", "parts"}


@dataclass
class EvaluatorChoice:
    """The settings `evaluator=NAME`, `evaluator.KEY`, and `NAME.KEY` for any registered evaluator."""

    #: None leaves the choice to the caller.
    chosen: Part | None = None
    #: `evaluator.KEY`, for whichever is used.
    settings: Settings = field(default_factory=dict)
    #: `NAME.KEY`, by NAME.
    by_name: dict[str, Settings] = field(default_factory=dict)

    def take_from(self, layer: dict[str, Any]) -> None:
        if "evaluator" in layer:
            self.chosen = Part.parse(layer.pop("evaluator"), "evaluator")
        self.settings |= take(layer, "evaluator")
        for entry in registry.list_parts("evaluator"):
            if settings := take(layer, entry.name):
                self.by_name[entry.name] = self.by_name.get(entry.name, {}) | settings

    def part(self, default: str) -> Part:
        """The chosen evaluator, or else `default`, with all the settings that are meant for it."""
        part = self.chosen or Part(name=default)
        return part.given(self.by_name.get(part.bare_name, {})).given(self.settings)


@dataclass(frozen=True)
class Resolved:
    model: ModelSpec
    recipe: Recipe
    weights: Path | None
    evaluator: EvaluatorChoice
    #: `eval.KEY`: what changes between training and scoring.
    at_evaluation: Settings
    #: The model to fine-tune, by folder or name.
    init: str = ""


def resolve(
    backbone: Part,
    method_name: StrPath,
    recipe_name: str,
    *layers: Mapping[str, Any],
    parts: Mapping[str, Settings] | None = None,
    start: ModelSpec | None = None,
) -> Resolved:
    """The method, then its recipe, then the dataset's settings for `parts`, then each layer in turn.

    A model to fine-tune, the `start`, brings its backbone and input, and under its own method all of its parts.
    """
    keeps_parts = start is not None and str(method_name) == start.method
    if start and keeps_parts and not any(entry.name == start.method for entry in registry.list_parts("method")):
        method = Method.parse({kind: start.parts[kind] for kind in METHOD_PARTS}, start.method)
    else:
        method = load_document(Method, "method", method_name)
    if start and not method.recipes:
        recipe_name = FINE_TUNING
    for given in layers:
        recipe_name = str(given.get("recipe", recipe_name))
    recipe = load_document(Recipe, "recipe", method.recipes.get(recipe_name, recipe_name))

    presets = _presets(recipe, parts or {})
    spec = _method_spec(method, method_name, backbone)
    spec = apply(spec, recipe.set)
    for kind, part in spec.parts.items():
        spec = spec.replace(**{kind: part.given(_preset_settings(presets, kind, part))})

    recipe_fields = recipe.model_dump(include=_RECIPE_KEYS)
    if start:
        spec = _started_from(start, spec, keeps_parts)
        recipe_fields |= {"image_size": start.input.size, "pretrained": False}
    weights = None
    evaluator = EvaluatorChoice(method.evaluator)
    at_evaluation: Settings = {}
    for layer in map(dict, layers):
        layer.pop("recipe", None)
        weights = layer.pop("weights", weights)
        if weights and layer.get("pretrained") is False:
            raise GazezooError("--weights and --no-pretrained contradict each other. Give one.")
        evaluator.take_from(layer)
        at_evaluation |= take(layer, "eval")
        recipe_fields |= _take_recipe_fields(layer)
        spec = apply(spec, layer, presets)

    recipe = Recipe.parse(recipe_fields, "Settings")
    spec = spec.replace(input=spec.input.replace(size=recipe.image_size))
    return Resolved(spec, recipe, Path(weights) if weights else None, evaluator, at_evaluation)


def apply(spec: ModelSpec, layer: Mapping[str, Any], presets: Sequence[tuple[str, Settings]] = ()) -> ModelSpec:
    """`head.relu=true` changes a setting. `head=raw` swaps a part, which then starts from its `presets`."""
    swaps_first = sorted(layer, key=lambda key: "." in key)
    for key in swaps_first:
        value = layer[key]
        kind, _, setting = key.partition(".")
        if kind == "input" and setting not in ("", "size"):
            spec = spec.replace(input=Input.parse({**dict(spec.input), setting: value}, "input"))
        elif kind in MODEL_PARTS and setting:
            spec = spec.replace(**{kind: spec.parts[kind].given({setting: value})})
        elif key in METHOD_PARTS:
            old = spec.parts[kind]
            new = Part.parse(value, key)
            start = old.settings if new.bare_name == old.bare_name else _preset_settings(presets, kind, new)
            spec = spec.replace(**{kind: new.replace(settings=start | new.settings)})
        else:
            raise GazezooError(unknown("setting", key, _known_keys(setting) - {key}))
    return spec


def _started_from(start: ModelSpec, spec: ModelSpec, keeps_parts: bool) -> ModelSpec:
    if not keeps_parts:
        return spec.replace(backbone=start.backbone, input=start.input)
    # What a model was told about errors outside its old training data does not hold for the new.
    settings = {key: value for key, value in start.task.settings.items() if key != "added_uncertainty_deg"}
    return start.replace(task=start.task.replace(settings=settings))


def _method_spec(method: Method, name: StrPath, backbone: Part) -> ModelSpec:
    return ModelSpec(
        method=Path(name).stem if names_a_file(name) else str(name),
        backbone=backbone.given(method.backbone),
        input=method.input,
        **{kind: getattr(method, kind) for kind in METHOD_PARTS},
    )


def _presets(recipe: Recipe, of_dataset: Mapping[str, Settings]) -> list[tuple[str, Settings]]:
    """What the recipe and the dataset set for a kind (`head`) or for one part (`head raw`). Later ones win."""
    for_kinds = [(kind, take(dict(recipe.set), kind)) for kind in MODEL_PARTS]
    return [*for_kinds, *recipe.parts.items(), *of_dataset.items()]


def _preset_settings(presets: Sequence[tuple[str, Settings]], kind: str, part: Part) -> Settings:
    settings: Settings = {}
    for meant_for, values in presets:
        if meant_for in (kind, f"{kind} {part.bare_name}"):
            settings |= values
    return settings


def _take_recipe_fields(layer: dict[str, Any]) -> dict[str, Any]:
    fields = {key: layer.pop(key) for key in _RECIPE_KEYS & layer.keys()}
    if "epochs" in fields or "steps" in fields:
        # One kind of budget replaces the other.
        fields = {"epochs": None, "steps": None} | fields
    if "batch_size" in fields:
        fields = {"batch_views": None} | fields
    return fields


def _known_keys(setting: str) -> set[str]:
    """What a mistyped key that ends in `setting` may have meant."""
    evaluators = [entry.name for entry in registry.list_parts("evaluator")]
    groups = [*MODEL_PARTS, "input", "dataset", "eval", "evaluator", *evaluators]
    dotted = [f"{group}.{setting or '*'}" for group in groups]
    return {*_RECIPE_KEYS, *RuntimeSpec.model_fields, *METHOD_PARTS, "evaluator", "init", *dotted}
