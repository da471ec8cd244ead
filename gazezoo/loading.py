"""Opens the model that a user names: a folder, a published model, or a folder on the hub."""

from pathlib import Path

from gazezoo import registry
from gazezoo.config import Crop, Document, load_document
from gazezoo.console import say
from gazezoo.errors import GazezooError, unknown
from gazezoo.files import StrPath
from gazezoo.hub import download
from gazezoo.importing import read_checkpoint
from gazezoo.interfaces.task import GazeTask
from gazezoo.model_folder import CONFIG, WEIGHTS, Model, read_model

_HUB = "hf:"


class PublishedModel(Document):
    source: str
    training_data: str
    crop: Crop
    licence: str
    #: Its hub repository, if it has one, and the checkpoint there. Without `file`, that is a model folder.
    repo: str | None = None
    file: str | None = None
    method: str | None = None


def load_model(model: StrPath | Model) -> Model:
    """Open a model folder, a published model by its name, or `hf:owner/name`, with an optional `@revision`."""
    if isinstance(model, Model):
        return model
    name, published = str(model), [entry.name for entry in registry.list_parts("model")]
    if Path(model).is_file():
        raise GazezooError(f"{name} is a file, not a model folder. For a checkpoint, run gazezoo import first.")
    if Path(model).exists():
        return read_model(Path(model))
    if name.startswith(_HUB):
        loaded = _from_hub(*name.removeprefix(_HUB).split("@", 1))
    elif name.rpartition(":")[2] in published:
        loaded = _published(name, load_document(PublishedModel, "model", name))
    else:
        raise GazezooError(f"There is no folder {name}. {unknown('published model', name, published)}")
    say(f"Licence of {name}: {loaded.config.licence}")
    return loaded


def _from_hub(repo: str, revision: str | None = None) -> Model:
    way_out = f"It must be a gazezoo model folder, with {CONFIG} and {WEIGHTS}."
    folder = download(repo, CONFIG, way_out, revision).parent
    # The cache names that folder after its commit, so both files are of one revision.
    download(repo, WEIGHTS, way_out, folder.name)
    return read_model(folder)


def _published(name: str, card: PublishedModel) -> Model:
    by_hand = f"Download it from {card.source}, then run: gazezoo import FILE --out MODEL"
    if card.repo is None:
        raise GazezooError(f"{name} is not on a hub ({card.licence}). {by_hand}")
    model = read_checkpoint(download(card.repo, card.file, by_hand), card.method) if card.file else _from_hub(card.repo)
    return Model(model.task, model.config.replace(licence=card.licence))


def gaze_task(model: Model) -> GazeTask:
    if not isinstance(model.task, GazeTask):
        raise GazezooError(
            f"This {model.config.model.method} model has learnt features, but no gaze. "
            "Make one that predicts it with: gazezoo fewshot MODEL --out DIR"
        )
    return model.task
