"""Turns a published checkpoint into a model folder."""

from pathlib import Path

from gazezoo import registry
from gazezoo.config.parts import create
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import Part
from gazezoo.errors import GazezooError, first
from gazezoo.interfaces.importer import Importer, Layout
from gazezoo.io.files import StrPath, refuse_existing
from gazezoo.models.assembly import build
from gazezoo.models.model_folder import Model, ModelConfig, TrainingData, fill
from gazezoo.models.weight_files import State, read_weights, without_shared_prefixes


def import_checkpoint(checkpoint: StrPath, out: StrPath, method: str | None = None) -> Path:
    """Turn a published checkpoint into a model folder.

    Args:
        checkpoint: A PyTorch or safetensors file that a registered importer knows.
        out: The folder to write. It must not exist yet.
        method: Settles what the tensors and the file's name leave in doubt.

    Returns:
        The model folder.

    Example:
        >>> gazezoo.import_checkpoint("gaze360_model.pth.tar", "model")  # doctest: +SKIP
    """
    refuse_existing(Path(out))
    read_checkpoint(Path(checkpoint), method).write(Path(out))
    return Path(out)


def read_checkpoint(path: Path, method: str | None) -> Model:
    name, importer, layout, state = _recognize(read_weights(path), path)
    method = _choose(layout, method, path)
    task = build(resolve(Part(name=layout.backbone), method, "default", {"image_size": layout.image_size}).model)
    fill(task, importer.convert(state, task), f"{path} looks like {name}'s layout, but does not fit {method}")
    config = ModelConfig(
        model=task.spec,
        crop=layout.crop,
        frame_rate_hz=layout.frame_rate_hz,
        label_frame=layout.label_frame,
        data=TrainingData(dataset=layout.dataset),
        licence=layout.licence,
        origin={"imported": path.name, "importer": name},
    )
    return Model(task, config)


def _recognize(state: State, path: Path) -> tuple[str, Importer, Layout, State]:
    """The first importer that knows these tensors, with its name, what it makes of them, and them as it knows them."""
    entries = registry.list_parts("importer")
    broken = ""
    for entry in entries:
        try:
            importer, _ = create(Importer, Part(name=entry.name, provider=entry.provider))
        except GazezooError as error:
            broken += f" {error}"
            continue
        for named in without_shared_prefixes(state):
            if layout := importer.recognize(named, path.name):
                return entry.name, importer, layout, named
    raise GazezooError(
        f"{path} has a layout that no importer knows. Its tensors include {first(state, 3)}. "
        f"The importers are: {first(entry.name for entry in entries)}.{broken}"
    )


def _choose(layout: Layout, method: str | None, path: Path) -> str:
    choices = " or ".join(layout.methods)
    if method is None and layout.doubt:
        raise GazezooError(f"{path}: {layout.doubt} If it is that model, add --method {choices}.")
    if method is None and not layout.named and len(layout.methods) > 1:
        raise GazezooError(f"The tensors and name of {path} could be {choices}. Say which with --method.")
    if method is not None and method not in layout.methods:
        raise GazezooError(f"{path} cannot be {method!r}. It is {choices}.")
    return method or layout.named or layout.methods[0]
