"""Datasets that keep BGR pixels inside HDF5 files. An image's name is `file#row`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from gazezoo import Dataset, GazezooError, first


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path) as file:
            yield file
    except OSError as error:
        raise GazezooError(f"{path} cannot be read as HDF5: {error}.") from error


def field(file: Any, key: str, count: int | None = None, columns: int = 0) -> Any:
    """An array that must be there, with `count` rows of at least `columns` values."""
    if key not in file:
        raise GazezooError(f"{file.filename} has no {key!r}. It has: {first(file, 12) or 'nothing'}.")
    shape = file[key].shape
    if not shape or count not in (None, shape[0]) or (columns and (len(shape) != 2 or shape[1] < columns)):
        raise GazezooError(f"{file.filename}: {key} has the shape {shape}, not ({count or 'n'}, {columns or '...'}).")
    return file[key]


class InHDF5(Dataset):
    root: Path
    #: The pixels' array, and its colour axis within one image.
    pixels: str
    colour_axis: int

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        return {}

    def count(self, file: Any) -> int:
        shape = field(file, self.pixels).shape
        if len(shape) != 4 or shape[1 + self.colour_axis] != 3:
            raise GazezooError(f"{file.filename}: {self.pixels} has the shape {shape}, which is not colour images.")
        return int(shape[0])

    def file(self, image: str) -> str:
        return f"{self.root}/{image.rpartition('#')[0]}"

    def read(self, image: str, size: int) -> Image.Image:
        path = self.file(image)
        try:
            if path not in self._arrays:
                self._arrays[path] = h5py.File(path)[self.pixels]
            pixels = self._arrays[path][int(image.rpartition("#")[2])]
        except OSError as error:
            raise GazezooError(f"{self.root / image}: {error}") from error
        return Image.fromarray(np.moveaxis(pixels, self.colour_axis, 2)[..., ::-1].astype(np.uint8))
