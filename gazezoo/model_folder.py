"""A model folder: `model.safetensors`, and a `config.json` with everything needed to use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue, PositiveFloat
from safetensors.torch import save
from torch import Tensor

from gazezoo.assembly import build
from gazezoo.config import Crop, Document, LabelFrame, ModelSpec, Settings
from gazezoo.errors import GazezooError, first
from gazezoo.files import StrPath, atomic, read_json, refuse_existing, write_bytes, write_json
from gazezoo.interfaces.task import Task
from gazezoo.pretrained import misfit, read_weights

FORMAT = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"


class TrainingData(Document):
    dataset: str
    settings: Settings = {}
    fold: str = ""
    synthetic: bool = False
    #: Marks by which `eval` knows the people that the model was trained or chosen on. They hold no name.
    subjects: list[str] = []


class ModelConfig(Document):
    format: int = FORMAT
    model: ModelSpec
    crop: Crop | None
    #: The training crops' width over their height. Eye crops are cut in this shape.
    aspect: PositiveFloat = 1
    label_frame: LabelFrame | None
    data: TrainingData
    licence: str
    #: How the weights came about: recipe, seed, starting weights, versions. Never read back.
    origin: dict[str, JsonValue] = {}


@dataclass(frozen=True)
class Model:
    task: Task
    config: ModelConfig

    def save(self, folder: StrPath) -> None:
        """Write a new model folder. One that exists is never replaced."""
        folder = Path(folder)
        refuse_existing(folder)
        tensors = {key: value.detach().cpu().contiguous().clone() for key, value in self.task.state_dict().items()}
        with atomic(folder) as scratch:
            write_bytes(scratch / WEIGHTS, save(tensors))
            write_json(scratch / CONFIG, self.config.model_dump(mode="json"))

    def rebuilt(self, spec: ModelSpec) -> "Model":
        """The same weights under other settings, such as another decoding."""
        task = build(spec)
        task.load_state_dict(self.task.state_dict())
        return Model(task, self.config.replace(model=task.spec))

    def described(self, crop: Crop | None, label_frame: LabelFrame | None) -> "Model":
        """Fill in a crop kind or label frame that the folder leaves unknown."""
        config = self.config
        for name, given in (("crop", crop), ("label_frame", label_frame)):
            if given and (known := getattr(config, name)) not in (None, given):
                raise GazezooError(f"The model's {name} is {known!r}; it cannot be made {given!r}.")
        fields = {**dict(config), "crop": config.crop or crop, "label_frame": config.label_frame or label_frame}
        return Model(self.task, ModelConfig.parse(fields, "The model"))


def read_config(folder: Path) -> ModelConfig:
    content = read_json(folder / CONFIG)
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise GazezooError(f"{folder / CONFIG} does not describe a gazezoo model.")
    if version > FORMAT:
        raise GazezooError(f"{folder} has format {version}, and this gazezoo reads up to {FORMAT}. Upgrade gazezoo.")
    return ModelConfig.parse(content, str(folder / CONFIG))


def read_model(folder: Path) -> Model:
    """Open a model folder, or a run that holds one. It names registered parts only, and nothing is unpickled."""
    if not (folder / CONFIG).is_file():
        if not (folder / "model" / CONFIG).is_file():
            raise GazezooError(f"{folder} is not a model folder: it has no {CONFIG}.")
        folder /= "model"
    config = read_config(folder)
    task = build(config.model)
    fill(task, read_weights(folder / WEIGHTS), f"{folder / WEIGHTS} does not fit the model that {CONFIG} describes")
    return Model(task, config)


def fill(task: Task, state: Mapping[str, Tensor], complaint: str) -> None:
    """Load every tensor, or none."""
    extra = state.keys() - task.state_dict().keys()
    if problem := misfit(task, state) or (extra and f"there is no place for {first(sorted(extra), 3)}"):
        raise GazezooError(f"{complaint}: {problem}.")
    task.load_state_dict(state, strict=False)
