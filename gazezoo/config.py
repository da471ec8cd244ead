"""The documents that describe a model and its training: parts, methods and recipes."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt, ValidationError, model_validator

from gazezoo import registry
from gazezoo.errors import GazezooError, unknown
from gazezoo.files import StrPath
from gazezoo.yaml_files import read_yaml

Settings = dict[str, JsonValue]
Crop = Literal["head", "face", "normalized-face", "eye"]
LabelFrame = Literal["camera-ray", "camera", "normalized", "z-scaled", "head"]
ImageSize = Annotated[int, Field(ge=8, le=1024)]
Share = Annotated[float, Field(ge=0, lt=1)]
#: The parts that a method names. The backbone is chosen apart from it.
METHOD_PARTS = ("task", "sampler", "aggregator", "head", "loss")

D = TypeVar("D", bound="Document")


class Document(BaseModel):
    """Immutable settings that refuse an unknown key by suggesting the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        value = cls.expand(value)
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("setting", str(key), cls.model_fields))
        return value

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Write out any shorthand."""
        return value

    @classmethod
    def parse(cls, value: Any, source: str) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise GazezooError(f"{source}: {explain(error)}") from error

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def explain(error: ValidationError) -> str:
    """The first problem that pydantic found, in one line."""
    problem = error.errors()[0]
    where = ".".join(str(step) for step in problem["loc"] if "[" not in str(step))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {repr(problem['input'])[:80]}."
    return f"{where}: {message}" if where else message


class Part(Document):
    """A registered part and its settings. In YAML: `raw`, or `{name: raw, relu: true}`."""

    name: str
    provider: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")] | None = None
    settings: Settings = {}

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"name": value}
        if isinstance(value, dict) and "settings" not in value:
            own = {key: value[key] for key in ("name", "provider") if key in value}
            return {**own, "settings": {key: item for key, item in value.items() if key not in own}}
        return value

    def given(self, settings: Settings) -> "Part":
        return self.replace(settings={**self.settings, **settings})


class Input(Document):
    """How a crop becomes pixels: resized to a square (bilinear), then made grey and equalized if asked."""

    size: ImageSize = 224
    grey: bool = False
    equalize: bool = False

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3


class _Assembly(Document):
    task: Part
    sampler: Part
    aggregator: Part
    head: Part
    loss: Part
    input: Input = Input()


class Method(_Assembly):
    """One of each part but the backbone, for which it may give settings."""

    description: str = ""
    backbone: Settings = {}
    #: Recipes that stand in for `default`, `paper` and so on when this method trains.
    recipes: dict[str, str] = {}


class ModelSpec(_Assembly):
    """All that it takes to build a model."""

    method: str
    backbone: Part


class Recipe(Document):
    """How to train. Each default here is the neutral choice; the `default` recipe holds the good ones."""

    description: str = ""
    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    #: An epoch takes every example, or one random example from each clip and camera.
    epoch: Literal["examples", "clips"] = "examples"
    batch_size: PositiveInt = 64
    #: If given, `batch_size` holds for examples of this many views, and is scaled to keep a batch's views the same.
    batch_views: PositiveInt | None = None
    #: Split each batch into this many passes and add up their gradients.
    accumulate: PositiveInt = 1
    image_size: ImageSize = 224
    #: Left open, backbones start from ImageNet weights unless the data is synthetic.
    pretrained: bool | None = None
    lr: Annotated[float, Field(gt=0)] = 1e-4
    betas: tuple[Share, Share] = (0.9, 0.999)
    weight_decay: Annotated[float, Field(ge=0)] = 0
    schedule: Literal["constant", "cosine"] = "constant"
    warmup: Share = 0
    #: Validate and keep a moving average of the weights, which reaches back about this share of the steps so far.
    average: Share = 0
    flip: bool = False
    jitter: Share = 0
    shift: Annotated[float, Field(ge=0, lt=0.5)] = 0
    #: Random vertical stretch and shear. It bends angles, so it suits pretraining better than labelled gaze.
    stretch: Share = 0
    #: Paint over a random rectangle, each of whose sides is up to this share of the image's.
    erase: Share = 0
    #: Steps between validations. Left open, each epoch ends with one.
    validate_every: PositiveInt | None = None
    #: Only checkpoints from this share of the training on can be chosen. Under a decaying schedule, an early
    #: one that happens to suit a few validation people is rarely the better model.
    choose_from: Share = 0
    val_samples: PositiveInt | None = None
    #: Stop after this many validations without a lower validation loss.
    patience: PositiveInt | None = None
    #: Settings of parts that belong to this recipe, such as `backbone.norm`.
    set: Settings = {}
    #: Settings that apply only where the method has that part, under keys such as `head image-decoder`.
    parts: dict[str, Settings] = {}

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if (self.epochs is None) == (self.steps is None):
            raise ValueError("Give either epochs or steps.")
        if self.patience and self.choose_from:
            raise ValueError("patience may stop before any checkpoint can be chosen. Set choose_from=0 with it.")
        return self


def load_document(schema: type[D], kind: str, name: StrPath) -> D:
    """Read a method, recipe or suite by its registered name, or from a `.yaml` file."""
    name = str(name)
    if name.lower().endswith((".yaml", ".yml")):
        return schema.parse(read_yaml(Path(name)), name)
    entry = registry.find(kind, name)
    return schema.parse(entry.document(), f"The {kind} {name!r} from {entry.provider}")
