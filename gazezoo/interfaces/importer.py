"""The Importer interface: someone else's checkpoint, as a model made of registered parts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gazezoo.config.specs import Crop, LabelFrame
from gazezoo.interfaces.plugin import Plugin
from gazezoo.interfaces.task import Task


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What an importer recognized in a checkpoint.

    Args:
        backbone: The registered backbone that its tensors fit.
        methods: The methods that they could be for. The user has to choose among several.
        named: The method that the file's name tells, if it does.
        image_size: A square's side, or (width, height).
        crop, label_frame: What the model takes and gives.
        dataset, licence: What it was trained on, and its terms.
        frame_rate_hz: The frames a second of its training clips.
        doubt: Why other models may have these very tensors. The user then has to name the method.

    Example:
        >>> layout = gazezoo.Layout(
        ...     backbone="resnet18", methods=("linear",), crop="face", label_frame="camera-ray",
        ...     dataset="mine", licence="MIT",
        ... )
    """

    backbone: str
    methods: tuple[str, ...]
    named: str | None = None
    image_size: int | tuple[int, int] = 224
    crop: Crop
    label_frame: LabelFrame
    dataset: str
    licence: str
    frame_rate_hz: float | None = None
    doubt: str = ""


class Importer(Plugin, ABC):
    """Reads one family of checkpoints. It takes no arguments.

    Example:
        >>> class Mine(gazezoo.Importer):
        ...     def recognize(self, state, file_name):
        ...         if "gaze.weight" not in state:
        ...             return None
        ...         return gazezoo.Layout(
        ...             backbone="timm/resnet34", methods=("linear",), crop="face",
        ...             label_frame="camera-ray", dataset="mine", licence="MIT",
        ...         )
        ...
        ...     def convert(self, state, model):
        ...         return {key.replace("gaze.", "head.linear."): value for key, value in state.items()}
    """

    kind: ClassVar[str] = "importer"

    @abstractmethod
    def recognize(self, state: Mapping[str, Tensor], file_name: str) -> Layout | None:
        """Tell what a checkpoint holds.

        Args:
            state: Its tensors. Keys have lost any `module.` prefix.
            file_name: The file's name, without its folder.

        Returns:
            Its layout, or None for a checkpoint of another family.
        """

    @abstractmethod
    def convert(self, state: Mapping[str, Tensor], model: Task) -> dict[str, Tensor]:
        """Rename a checkpoint's tensors.

        Args:
            state: Its tensors.
            model: The untrained model that the layout describes.

        Returns:
            The same tensors under `model`'s names. The core refuses a result that does not fit it exactly.
        """
