"""The Importer interface: someone else's checkpoint, as a model made of registered parts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gazezoo.config import Crop, LabelFrame
from gazezoo.interfaces.task import Task


@dataclass(frozen=True, kw_only=True)
class Layout:
    backbone: str
    #: The methods that these tensors could be for. The user has to choose among several.
    methods: tuple[str, ...]
    #: The method that the file's name tells, if it does.
    named: str | None = None
    image_size: int = 224
    crop: Crop
    label_frame: LabelFrame
    dataset: str
    licence: str


class Importer(ABC):
    kind: ClassVar[str] = "importer"

    @abstractmethod
    def recognize(self, state: Mapping[str, Tensor], file_name: str) -> Layout | None:
        """None for a checkpoint of another family. Keys have lost any `module.` prefix."""

    @abstractmethod
    def convert(self, state: Mapping[str, Tensor], model: Task) -> dict[str, Tensor]:
        """The same tensors under `model`'s names. The core refuses a result that does not fit it exactly."""
