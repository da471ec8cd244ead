"""Turns a published checkpoint into a model folder."""

from pathlib import Path

from gazezoo import registry
from gazezoo.assembly import build
from gazezoo.config import Part
from gazezoo.errors import GazezooError, first
from gazezoo.files import StrPath, refuse_existing
from gazezoo.interfaces.importer import Importer, Layout
from gazezoo.model_folder import Model, ModelConfig, TrainingData, fill
from gazezoo.parts import create
from gazezoo.pretrained import read_weights
from gazezoo.settings import resolve


def import_checkpoint(checkpoint: StrPath, out: StrPath, method: str | None = None) -> Path:
    """Write the model folder `out`. `method` settles what the tensors and the file's name leave in doubt."""
    refuse_existing(Path(out))
    read_checkpoint(Path(checkpoint), method).save(out)
    return Path(out)


def read_checkpoint(path: Path, method: str | None) -> Model:
    state, broken = read_weights(path), []
    for entry in registry.list_parts("importer"):
        try:
            importer = create(Importer, Part(name=entry.name, provider=entry.provider))[0]
        except GazezooError as error:
            broken.append(f" {error}")
            continue
        if layout := importer.recognize(state, path.name):
            break
    else:
        raise GazezooError(
            f"{path} has a layout that no importer knows. Its tensors include {first(state, 3)}. "
            f"The importers are: {first(e.name for e in registry.list_parts('importer'))}.{''.join(broken)}"
        )
    method = _choose(layout, method, path)
    task = build(resolve(Part(name=layout.backbone), method, "default", {"image_size": layout.image_size}).model)
    fill(task, importer.convert(state, task), f"{path} looks like {entry.name}'s layout, but does not fit {method}")
    config = ModelConfig(
        model=task.spec,
        crop=layout.crop,
        label_frame=layout.label_frame,
        data=TrainingData(dataset=layout.dataset),
        licence=layout.licence,
        origin={"imported": path.name, "importer": entry.name},
    )
    return Model(task, config)


def _choose(layout: Layout, method: str | None, path: Path) -> str:
    choices = " or ".join(layout.methods)
    if method is None and not layout.named and len(layout.methods) > 1:
        raise GazezooError(f"The tensors and name of {path} could be {choices}. Say which with --method.")
    if method is not None and method not in layout.methods:
        raise GazezooError(f"{path} cannot be {method!r}. It is {choices}.")
    return method or layout.named or layout.methods[0]
