"""The documents that say what to build, on which data, and where to run it."""

import re
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, PositiveFloat

from gazezoo.config.document import Document
from gazezoo.errors import GazezooError

MOST_SEED = 2**32 - 1
#: Takes `a,b` for a list of words.
COMMAS = BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)
Settings = dict[str, JsonValue]
Crop = Literal["head", "face", "normalized-face", "eye"]
LabelFrame = Literal["camera-ray", "camera", "normalized", "z-scaled", "head"]
Kernel = Literal["batch-norm", "instance-norm", "centre-tap", "small-maps", "depthwise"]

#: The parts that a method names. The backbone is chosen apart from it.
METHOD_PARTS = ("task", "sampler", "aggregator", "head", "loss")
MODEL_PARTS = ("backbone", *METHOD_PARTS)

_SMALLEST_SIDE = 8
_LARGEST_SIDE = 1024


def _parse_image_size(value: Any) -> int | tuple[int, int]:
    """`64`, `60x36` or `[60, 36]`. A square is always one number, so that each size has one spelling."""
    if isinstance(value, list | tuple):
        text = "x".join(map(str, value))
    elif isinstance(value, Integral | float) and float(value).is_integer():
        text = str(int(value))
    else:
        text = str(value)
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×]\s*(\d{1,9})\s*)?", text)
    if match is None:
        raise ValueError(f"{value!r} is not a size. Give one number of pixels, or width x height as 60x36.")
    width = int(match[1])
    height = int(match[2] or width)
    if min(width, height) < _SMALLEST_SIDE or max(width, height) > _LARGEST_SIDE:
        raise ValueError(f"each side must be from {_SMALLEST_SIDE} to {_LARGEST_SIDE} pixels, not {value}.")
    return width if width == height else (width, height)


#: A square's side, or (width, height).
ImageSize = Annotated[int | tuple[int, int], BeforeValidator(_parse_image_size)]


class Part(Document):
    """A registered part and its settings. In YAML: `raw`, or `{name: raw, relu: true}`.

    Attributes:
        name: The name that it is registered under.
        provider: The distribution that registers it. Needed only where several use the name.
        settings: Its constructor's arguments.

    Example:
        >>> gazezoo.Part(name="raw").given({"relu": True}).settings
        {'relu': True}
    """

    name: str
    provider: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")] | None = None
    settings: Settings = {}

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"name": value}
        if isinstance(value, dict) and "settings" not in value:
            naming = {key: value[key] for key in ("name", "provider") if key in value}
            settings = {key: item for key, item in value.items() if key not in naming}
            return {**naming, "settings": settings}
        return value

    @property
    def bare_name(self) -> str:
        """The name without any `provider:` in front."""
        return self.name.rpartition(":")[2]

    def given(self, settings: Settings) -> "Part":
        """A copy with these settings on top of its own."""
        return self.replace(settings={**self.settings, **settings})


class Input(Document):
    """How a crop becomes pixels: resized (bilinear), made grey and equalized if asked, then standardized."""

    size: ImageSize = 224
    grey: bool = False
    equalize: bool = False
    #: Of each RGB channel, for pixels in [0, 1]. Left open, they are the backbone's own. A built model has them
    #: written out, so that no library upgrade can change a saved one.
    mean: tuple[float, float, float] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None

    @property
    def width(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[0]

    @property
    def height(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[1]

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width

    @property
    def size_text(self) -> str:
        """As `--image-size` takes it."""
        return str(self.size) if isinstance(self.size, int) else f"{self.width}x{self.height}"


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
    #: How a bench scores it. Left open, its task says.
    evaluator: Part | None = None
    #: Recipes that stand in for `default`, `paper` and so on when this method trains.
    recipes: dict[str, str] = {}


class ModelSpec(_Assembly):
    """All that it takes to build a model.

    Attributes:
        method: The method's name, for tables and messages.
        task, sampler, backbone, aggregator, head, loss: A `Part` each.
        input: The input's `size`, `grey`, `equalize`, `mean` and `std`.

    Example:
        >>> gazezoo.create_model("shufflenet", "msa").task.spec.aggregator.name
        'spatial-max'
    """

    method: str
    backbone: Part

    @property
    def parts(self) -> dict[str, Part]:
        """Each part, by its kind."""
        return {kind: getattr(self, kind) for kind in MODEL_PARTS}


class DataSpec(Document):
    dataset: Part
    path: Path | None = None
    #: Leave out images that cannot be read, instead of stopping. Results record which.
    skip_unreadable: bool = False
    #: The questions about the data that the user has answered with "it is meant so".
    trust: Annotated[tuple[Literal["labels", "crops", "columns", "repeats"], ...], COMMAS] = ()


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MOST_SEED:
        raise GazezooError(f"--seed is from 0 to {MOST_SEED:,}.")


class RuntimeSpec(Document):
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    #: All of our CPU kernels, none, or the ones named.
    kernels: tuple[Kernel, ...] | bool = True
    cache: bool = True
    tensorboard: bool = False
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
