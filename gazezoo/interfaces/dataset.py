"""The Dataset interface: one table of samples, and their images."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import pandas as pd
from PIL import Image

from gazezoo.config.specs import Crop, LabelFrame, Settings
from gazezoo.interfaces.plugin import Plugin
from gazezoo.io.images import read_image

LICENCE_NOT_STATED = "not stated"


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    """What a dataset is.

    Args:
        crop: `head`, `face`, `normalized-face` or `eye`. None if it is unknown.
        label_frame: What its labels are measured against. None if that is unknown.
        licence: Its terms, which go into model folders and reports.
        split: Whose split this is, for the protocol that each result names.
        synthetic: Whether its pictures are drawn. Every result on it then says so.
        lifelike: Whether drawn pictures are meant to teach a model about real faces.
        patches: The patches that `crop` describes and that supervised methods use. Left open, all rows.
        overlapping_splits: Splits that the dataset's own protocol lets share subjects with others.
        official: Official sample counts by split and subset, for `gazezoo data check`.
        recipe: The recipe to use when none is named.
        parts: Settings that a part needs on this data, under keys such as `sampler basis`. Users can override them.
        video: Whether a clip's frames follow each other in time, as frame windows need.
        frame_rate_hz: Its frames a second. `predict` then gives a model windows of the same length in time.

    Example:
        >>> info = gazezoo.DatasetInfo(crop="eye", label_frame="head", licence="CC0", split="by person")
    """

    #: Editing it trains nothing again, unless that changes the examples or their settings.
    is_description: ClassVar[bool] = True
    crop: Crop | None
    label_frame: LabelFrame | None
    licence: str = LICENCE_NOT_STATED
    split: str
    synthetic: bool = False
    lifelike: bool = False
    patches: tuple[str, ...] | None = None
    overlapping_splits: tuple[str, ...] = ()
    official: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    recipe: str = "default"
    parts: Mapping[str, Settings] = field(default_factory=dict)
    video: bool = True
    frame_rate_hz: float | None = None


class Dataset(Plugin, ABC):
    """One table of samples, and their images. A subclass sets `info`, and writes `rows`.

    Args:
        data: A subclass that reads files takes this `Path`, which is `--data`. Its other parameters are settings.

    Example:
        >>> class Folder(gazezoo.Dataset):
        ...     info = gazezoo.DatasetInfo(crop="face", label_frame="camera-ray", split="drawn")
        ...
        ...     def __init__(self, data: Path):
        ...         self.root = data
        ...
        ...     def rows(self):
        ...         return pd.read_csv(self.root / "index.csv")  # image, subject, gaze_x, gaze_y, gaze_z
    """

    kind: ClassVar[str] = "dataset"
    #: Settings that make no difference to what `read` gives. Changing one keeps the cache, and trains
    #: again only if the training or validation rows change.
    table_settings: ClassVar[tuple[str, ...]] = ("licence",)
    info: DatasetInfo
    #: The folder that `image` paths are relative to.
    root: Path | None = None
    #: The names of the folds, under cross-validation.
    folds: tuple[str, ...] = ()

    @abstractmethod
    def rows(self) -> pd.DataFrame:
        """The sample table. Only `image` is required; `gazezoo.Samples` lists the other columns."""

    def further_columns(self, names: Collection[str] | None) -> pd.DataFrame:
        """Columns that `rows` leaves out until a model asks for them.

        Args:
            names: The ones that are wanted, or None for all. Pass over any that the data lacks.

        Returns:
            A row for each of `rows`, in the same order, or no columns at all.
        """
        return pd.DataFrame()

    def split(self, rows: pd.DataFrame, fold: str) -> pd.Series:
        """Each row's split in one of `folds`."""
        raise NotImplementedError

    def file(self, image: str) -> str | None:
        """The file that holds an image. Its content tells when the data has changed."""
        return None if self.root is None else os.path.join(self.root, image)

    def read(self, image: str, size: int) -> Image.Image:
        """One upright RGB crop, of any size: `size` is only a hint. It is called from several threads."""
        return read_image(self.file(image) or image)
