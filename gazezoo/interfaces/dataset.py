"""The Dataset interface: one table of samples, and their images."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import pandas as pd
from PIL import Image

from gazezoo.config import Crop, LabelFrame, Settings
from gazezoo.data.images import read_image


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    crop: Crop | None
    label_frame: LabelFrame | None
    licence: str
    #: Whose split this is, for the protocol that each result names.
    split: str
    synthetic: bool = False
    #: The patches that `crop` describes and that supervised methods use. Left open, all rows.
    patches: tuple[str, ...] | None = None
    #: Splits that the dataset's own protocol lets share subjects with others.
    overlapping_splits: tuple[str, ...] = ()
    #: Official sample counts by split and subset, for `gazezoo data check`.
    official: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    #: The recipe to use when none is named.
    recipe: str = "default"
    #: Settings that a part needs on this data, under keys such as `sampler basis`. Users can override them.
    parts: Mapping[str, Settings] = field(default_factory=dict)
    #: Whether a clip's frames follow each other in time, as frame windows need.
    video: bool = True


class Dataset(ABC):
    """Its constructor takes `data: Path`, if it reads files, and sets `info`."""

    kind: ClassVar[str] = "dataset"
    #: Raise it whenever `read` comes to give other pixels, so that caches and results are not reused.
    revision: ClassVar[int] = 1
    info: DatasetInfo
    #: The folder that `image` paths are relative to.
    root: Path | None = None
    #: The names of the folds, under cross-validation.
    folds: tuple[str, ...] = ()

    @abstractmethod
    def rows(self) -> pd.DataFrame:
        """The sample table. Only `image` is required; `gazezoo.Samples` lists the other columns."""

    def split(self, rows: pd.DataFrame, fold: str) -> pd.Series:
        """Each row's split in one of `folds`."""
        raise NotImplementedError

    def file(self, image: str) -> str | None:
        """The file that holds an image. Its size and time tell when the data has changed."""
        return None if self.root is None else os.path.join(self.root, image)

    def read(self, image: str, size: int) -> Image.Image:
        """One upright RGB crop, of any size: `size` is only a hint. It is called from several threads."""
        return read_image(self.file(image) or image)
