"""An opened dataset: its checked table, and what identifies its content."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo.config import Document, Part
from gazezoo.data import splits
from gazezoo.data.samples import Samples
from gazezoo.errors import GazezooError, unknown
from gazezoo.files import digest
from gazezoo.interfaces.dataset import Dataset
from gazezoo.parts import create, part_class, takes


class DataSpec(Document):
    dataset: Part
    path: Path | None = None
    #: Leave out images that cannot be read, instead of stopping. Results record which.
    skip_unreadable: bool = False


class Source:
    def __init__(self, spec: DataSpec) -> None:
        name, reads_files = spec.dataset.name, takes(part_class(Dataset, spec.dataset)[0], "data")
        if reads_files and spec.path is None:
            raise GazezooError(f"The dataset {name!r} reads your files. Say where they are with --data PATH.")
        if spec.path is not None and not reads_files:
            raise GazezooError(f"The dataset {name!r} takes no --data. Name the format of your files with --dataset.")
        if spec.path is not None and not spec.path.exists():
            raise GazezooError(f"{spec.path} does not exist. Check --data.")
        self.dataset, part = create(Dataset, spec.dataset, data=spec.path)
        self.spec = spec.replace(dataset=part, path=spec.path and spec.path.absolute())
        self.name, self.info = part.name, self.dataset.info
        #: Every row, before any split is drawn.
        self.samples = Samples(self.dataset.rows(), self.info.patches, self.info.video)
        if not len(self.samples):
            raise GazezooError(f"{spec.path or name} has no samples.")
        splits.refuse_duplicates(self.samples)
        #: For each fold that has been opened, the subjects or clips that were drawn for a lacking split.
        self.set_aside: dict[str, dict[str, list[str]]] = {}
        #: The images that `skip_unreadable` has left out, with the reasons.
        self.skipped: dict[int, str] = {}
        #: Marks the images that have been read without a cache, so that they are checked only once.
        self.readable = np.zeros(len(self.samples), dtype=bool)
        self._folds: dict[str, Samples] = {}

    @property
    def folds(self) -> tuple[str, ...]:
        """The folds' names; a dataset with one fixed split has the single fold ""."""
        return self.dataset.folds or ("",)

    @property
    def skipped_images(self) -> list[str]:
        return sorted(self.samples.images[list(self.skipped)])

    def fold(self, name: str = "", *, check: bool = True) -> Samples:
        """The table with every row in a split."""
        if name not in self._folds:
            if not name and self.dataset.folds:
                raise GazezooError(f"{self.name} has folds. Choose one with --fold: {', '.join(self.folds)}.")
            if name not in self.folds:
                raise GazezooError(unknown(f"fold of {self.name}:", name, self.dataset.folds))
            samples = self.samples.assign(split=self.dataset.split(self.samples.rows, name)) if name else self.samples
            self._folds[name], self.set_aside[name] = splits.complete(samples)
        if check:
            splits.refuse_overlap(self._folds[name], self.info.overlapping_splits)
        return self._folds[name]

    @cached_property
    def pixels_id(self) -> str:
        """Changes when an image is added, removed, moved or written to."""
        state = hashlib.sha256(self.samples.keys.tobytes())
        for file in dict.fromkeys(map(self.dataset.file, self.samples.images)):
            if file is not None and os.path.exists(file):
                status = os.stat(file)
                state.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            state.update(b";")
        return digest(self.spec.dataset.model_dump(), self.dataset.revision, state.hexdigest())

    @cached_property
    def content_id(self) -> str:
        """Changes when an image, a label or a split does."""
        rows = pd.util.hash_pandas_object(self.samples.rows.drop(columns=["image", "file", "line"]), index=False)
        return digest(self.pixels_id, self.spec.skip_unreadable, hashlib.sha256(rows.to_numpy().tobytes()).hexdigest())

    def subject_marks(self, samples: Samples, rows: np.ndarray) -> dict[str, str]:
        """A mark for each subject (or else clip) in `rows`, made from one of its images, and its name.

        A model folder keeps the marks, so that `eval` knows these people again without their names.
        """
        unit = splits.unit_of(samples)
        if unit is None:
            return {}
        chosen = samples.rows.iloc[rows].sort_values("image").drop_duplicates(unit)
        return {
            digest(name, hashlib.sha256(self.dataset.read(image, 1).tobytes()).hexdigest()): name
            for name, image in zip(chosen[unit], chosen["image"], strict=True)
        }
