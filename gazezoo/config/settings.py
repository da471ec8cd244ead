"""A layer of flat settings, as `--set key=value` gives them, and the groups that commands take out of it."""

from collections.abc import Mapping
from typing import Any, TypedDict

from gazezoo.config.specs import DataSpec, Part, RuntimeSpec
from gazezoo.errors import GazezooError
from gazezoo.io.files import StrPath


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
    #: A square's side, or width and height as "60x36" or (60, 36).
    image_size: int | str | tuple[int, int] | None
    pretrained: bool | None
    weights: StrPath | None
    #: A model to fine-tune.
    init: StrPath | None
    tensorboard: bool | None


def flatten(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments and their `settings` as one layer."""
    given = {key: value for key, value in options.items() if value is not None}
    settings = dict(given.pop("settings", {}))
    for key in settings.keys() & given.keys():
        if str(settings[key]) != str(given[key]):
            raise GazezooError(f"{key} is given twice, as {given[key]!r} and as {settings[key]!r}.")
    return settings | given


def take(layer: dict[str, Any], group: str) -> dict[str, Any]:
    """Remove the keys `group.*` from a layer, and return them without that prefix."""
    prefix = f"{group}."
    keys = [key for key in layer if key.startswith(prefix)]
    return {key.removeprefix(prefix): layer.pop(key) for key in keys}


def take_runtime(layer: dict[str, Any]) -> RuntimeSpec:
    fields = {key: layer.pop(key) for key in RuntimeSpec.model_fields if key in layer}
    return RuntimeSpec.parse(fields, "Settings")


def take_data(layer: dict[str, Any], dataset: Part, path: StrPath | None) -> DataSpec:
    fields = {
        "dataset": dataset.given(take(layer, "dataset")),
        "path": path,
        "skip_unreadable": layer.pop("skip_unreadable", False),
        "trust": layer.pop("trust", ()),
    }
    return DataSpec.parse(fields, "Settings")


def take_description(layer: dict[str, Any]) -> tuple[Any, Any]:
    """The crop kind and label frame that a user gives for a model which does not know its own."""
    return layer.pop("model.crop", None), layer.pop("model.label_frame", None)


def refuse_rest(layer: Mapping[str, Any], command: str) -> None:
    if layer:
        raise GazezooError(
            f"{command} does not take the setting {next(iter(layer))!r}: a model folder fixes its parts and input."
        )
