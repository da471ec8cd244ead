"""A model folder: `model.safetensors`, and a `config.json` with everything needed to use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue
from safetensors.torch import save
from torch import Tensor, nn

from gazezoo.config.document import Document
from gazezoo.config.fingerprint import Fingerprint
from gazezoo.config.specs import Crop, LabelFrame, ModelSpec, RuntimeSpec, Settings
from gazezoo.data import leaks
from gazezoo.data.pattern import EYES
from gazezoo.data.trial import trial_batch
from gazezoo.errors import GazezooError, first
from gazezoo.interfaces.dataset import LICENCE_NOT_STATED
from gazezoo.interfaces.task import Task
from gazezoo.io.files import StrPath, atomic, read_json, refuse_existing, write_bytes, write_json
from gazezoo.models.assembly import build, copy_of, require_gaze
from gazezoo.models.budget import no_larger_than
from gazezoo.models.gaze_model import GazeModel
from gazezoo.models.pretrained import misfit
from gazezoo.models.weight_files import read_weights
from gazezoo.runtime.device import CPU, Runtime, seeded

#: Format 1 has no `code` or `anchors`, and no `mean` or `std` in its input.
FORMAT = 2
CONFIG = "config.json"
WEIGHTS = "model.safetensors"


def _unpackable(text: str) -> str:
    leaks.unpack(text)
    return text


class TrainingData(Document):
    dataset: str
    settings: Settings = {}
    fold: str = ""
    synthetic: bool = False
    lifelike: bool = False
    #: Marks by which `eval` knows the pictures, and so the people, that the model was trained or chosen on.
    pictures: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/]*={0,2}$"), AfterValidator(_unpackable)] = ""
    #: In format 1, one mark for each person instead.
    subjects: list[str] = []

    def after(self, earlier: "TrainingData") -> "TrainingData":
        """For a model that started from another, and so has seen that one's people too."""
        return self.replace(pictures=leaks.joined(self.pictures, earlier.pictures), subjects=earlier.subjects)


class ModelConfig(Document):
    format: int = FORMAT
    model: ModelSpec
    #: The code that each part had in training, by its kind.
    code: dict[str, Fingerprint] = {}
    crop: Crop | None
    #: The training crops' width over their height. Eye crops are cut in this shape.
    aspect: Annotated[float, Field(ge=1 / 64, le=64)] = 1
    #: The patches that anchored its training examples, where the table named them.
    anchors: list[str] = []
    #: The frames a second of its training clips, where the dataset knew it.
    frame_rate_hz: Annotated[float, Field(ge=1, le=10_000)] | None = None
    label_frame: LabelFrame | None
    data: TrainingData
    licence: str
    #: How the weights came about: recipe, seed, starting weights, versions. It changes nothing that the model does.
    origin: dict[str, JsonValue] = {}


@dataclass(frozen=True)
class Model:
    """Weights, with all that is known about them. `load_model` opens one, and `Model.of` makes one.

    Args:
        task: A torch module with the parts, whose `forward` is the training step.
        config: The content of `config.json`.

    Example:
        >>> network = gazezoo.create_model("shufflenet", "msa", image_size=32)
        >>> gazezoo.Model.of(network, crop="face", label_frame="camera-ray").save("mine")
        >>> gazezoo.load_model("mine").network(torch.rand(1, 3, 32, 32)).direction.shape
        torch.Size([1, 3])
    """

    task: Task
    config: ModelConfig

    @classmethod
    def of(
        cls,
        network: GazeModel,
        *,
        crop: Crop | None = None,
        label_frame: LabelFrame | None = None,
        aspect: float | None = None,
        licence: str = LICENCE_NOT_STATED,
    ) -> "Model":
        """Describe a module that you trained yourself. Like a model from a `table`, it knows only what you say.

        Args:
            network: From `create_model`.
            crop: What its training pictures were.
            label_frame: What their labels were measured against.
            aspect: Their width over their height. By default, that of its input.
            licence: The terms of its data and its starting weights.

        Returns:
            A model that shares the module's weights. `eval` cannot know which people it has seen.
        """
        spec = network.task.spec
        fields = {
            "model": spec,
            "crop": crop,
            "aspect": aspect or round(spec.input.width / spec.input.height, 3),
            "label_frame": label_frame,
            "data": TrainingData(dataset="table"),
            "licence": licence,
        }
        return cls(network.task, ModelConfig.parse(fields, "The model"))

    @property
    def network(self) -> GazeModel:
        """The module from views to gaze. It shares this model's weights."""
        anchors = self.config.anchors or (EYES if self.config.crop in ("eye", None) else ["face"])
        return GazeModel(require_gaze(self.task), anchors)

    def save(self, folder: StrPath) -> None:
        """Write a new model folder, unless it would open as another model. One that exists is never replaced."""
        if problem := self._difference_when_opened():
            raise GazezooError(
                f"This model was changed after it was made, so its folder would open as another one: {problem}. "
                "Make the change in a registered part, or keep these weights with torch.save(model.state_dict())."
            )
        self.write(Path(folder))

    def _difference_when_opened(self) -> str | None:
        """A folder holds parts' names, settings and tensors, and nothing else that was done to a module."""
        exact = Runtime(RuntimeSpec(), CPU, "fp32", kernels=(), channels_last=False)
        task = exact.place(copy_of(self.task)).float().eval()
        opened = build(self.config.model)
        if problem := mismatch(opened, task.state_dict()):
            return problem
        opened.load_state_dict(task.state_dict())
        answers = []
        for one in (task, opened):
            with exact.running(one), seeded(0):
                batch = trial_batch(one, 2)
                answers.append([one.maps(batch), *one(batch)])
        # An untrained network's maps may all be tiny, so the tolerance follows their size.
        for ours, theirs in zip(*answers, strict=True):
            if (ours - theirs).abs().max() > 1e-4 * ours.abs().max():
                return "it answers otherwise"
        return None

    def write(self, folder: Path) -> None:
        """`save` without its check, for a model that gazezoo itself has just made."""
        refuse_existing(folder)
        with atomic(folder) as scratch:
            write_bytes(scratch / WEIGHTS, weights_file(self.task))
            self._write_config(scratch)

    def _write_config(self, folder: Path) -> None:
        config = self.config.replace(format=FORMAT, code=self.config.code or self.task.fingerprints)
        content = config.model_dump(mode="json")
        content["code"] = {kind: code.model_dump(exclude_unset=True) for kind, code in config.code.items()}
        write_json(folder / CONFIG, content)

    def code_changes(self) -> list[str]:
        """A sentence for each part whose code is not what the model was trained with."""
        return [
            f"The code of the {kind} {self.config.model.parts[kind].name!r} has changed since this model was "
            "trained, so its answers may mean nothing. Train it again, or restore that code."
            for kind, now in self.task.fingerprints.items()
            if kind in self.config.code and now.differs_from(self.config.code[kind])
        ]

    def rebuilt(self, spec: ModelSpec) -> "Model":
        """The same weights under other settings, such as another decoding."""
        task = build(spec)
        task.load_state_dict(self.task.state_dict())
        return Model(task, self.config.replace(model=task.spec, code=task.fingerprints))

    def described(self, crop: Crop | None, label_frame: LabelFrame | None) -> "Model":
        """Fill in a crop kind or label frame that the folder leaves unknown."""
        fields = dict(self.config)
        for name, given in (("crop", crop), ("label_frame", label_frame)):
            if given and fields[name] not in (None, given):
                raise GazezooError(f"The model's {name} is {fields[name]!r}; it cannot be made {given!r}.")
            fields[name] = fields[name] or given
        return Model(self.task, ModelConfig.parse(fields, "The model"))


def weights_file(task: Task) -> bytes:
    return save({key: value.detach().cpu().contiguous().clone() for key, value in task.state_dict().items()})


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
    state = read_weights(folder / WEIGHTS)
    complaint = f"{folder / WEIGHTS} does not fit the model that {CONFIG} describes"
    with no_larger_than(state, complaint):
        task = build(config.model)
    model = Model(task, config.replace(model=task.spec))
    fill(task, state, " ".join([*model.code_changes(), complaint]))
    return model


def fill(task: Task, state: Mapping[str, Tensor], complaint: str) -> None:
    """Load every tensor, or none."""
    if problem := mismatch(task, state):
        raise GazezooError(f"{complaint}: {problem}.")
    task.load_state_dict(state, strict=False)


def mismatch(task: nn.Module, state: Mapping[str, Tensor]) -> str | None:
    """Why `state` is not exactly the tensors of `task`, if it is not."""
    extra = state.keys() - task.state_dict().keys()
    return misfit(task, state) or (f"there is no place for {first(sorted(extra), 3)}" if extra else None)
