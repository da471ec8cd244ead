"""Opens the model that a user names: a folder, a published model, or a folder on the hub."""

from pathlib import Path

from gazezoo import registry
from gazezoo.config.document import Document, load_document
from gazezoo.config.specs import Crop
from gazezoo.errors import GazezooError, unknown
from gazezoo.io.files import StrPath
from gazezoo.io.hub import download
from gazezoo.io.messages import log
from gazezoo.models.assembly import copy_of
from gazezoo.models.gaze_model import GazeModel
from gazezoo.models.importing import read_checkpoint
from gazezoo.models.model_folder import CONFIG, WEIGHTS, Model, read_model

#: Anything that names a model, or is one.
AnyModel = StrPath | Model | GazeModel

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
    #: For a model that ships in its plugin: its model folder and its card, beside this document.
    folder: str | None = None
    card: str | None = None


def load_model(model: AnyModel) -> Model:
    """Open a model. It logs a warning if the code of a part has changed since the model was trained.

    Args:
        model: A model folder, a published model's name, or `hf:owner/name` with an optional `@revision`.
            A `Model` is returned as it is, and a `GazeModel` is wrapped in one.

    Returns:
        The model, on the CPU and in eval mode if it was read from files.

    Example:
        >>> gazezoo.load_model("run/model").config.model.method
        'static-wavg'
    """
    if isinstance(model, Model):
        return model
    if isinstance(model, GazeModel):
        return Model.of(model)
    loaded = _open(str(model))
    for change in loaded.code_changes():
        log.warning(change)
    return loaded


def private_copy(model: AnyModel) -> Model:
    """`load_model`, in eval mode, for work that may change the model. The caller's own stays as it is."""
    loaded = load_model(model)
    if isinstance(model, Model | GazeModel):
        return Model(copy_of(loaded.task).eval(), loaded.config)
    return loaded


def _open(name: str) -> Model:
    if Path(name).is_file():
        raise GazezooError(f"{name} is a file, not a model folder. For a checkpoint, run gazezoo import first.")
    if Path(name).exists():
        return read_model(Path(name))
    published = [entry.name for entry in registry.list_parts("model")]
    if name.startswith(_HUB):
        loaded = _from_hub(*name.removeprefix(_HUB).split("@", 1))
    elif name.rpartition(":")[2] in published:
        listed = load_document(PublishedModel, "model", name)
        if listed.folder:
            return read_model(registry.find("model", name).file(listed.folder))
        loaded = _published(name, listed)
    else:
        raise GazezooError(f"There is no folder {name}. {unknown('published model', name, published)}")
    # A warning, so that it is seen in a program that has not set logging up.
    log.warning(f"Licence of {name}: {loaded.config.licence}")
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
