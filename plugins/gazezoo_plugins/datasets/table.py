"""The `table` dataset: a user's own images, listed in a `labels.csv`."""

import logging
import os
import posixpath
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from gazezoo import Crop, Dataset, DatasetInfo, GazezooError, LabelFrame
from gazezoo_plugins.datasets.sheet import Sheet, SheetFile, column_name
from gazezoo_plugins.datasets.table_columns import COLUMNS, HEAD, NAMES, SPLIT_WORDS, VECTOR, other_names
from gazezoo_plugins.datasets.table_folds import folds_of_people
from gazezoo_plugins.datasets.table_labels import angles_deg, gaze_vectors

_CHOICES = {"split": SPLIT_WORDS, "patch": {name: name for name in ("left", "right", "face")}}
#: Cameras' own sizes, which a crop has only by chance.
_FRAME_HEIGHTS = (240, 360, 480, 540, 600, 720, 768, 960, 1080)
_FRAME_ASPECTS = (4 / 3, 3 / 2, 16 / 10, 16 / 9)
_log = logging.getLogger("gazezoo")


class Table(Dataset):
    """A CSV file of crops.

    Settings:
        crop, label_frame, frame_rate_hz: What the crops, the labels and any clips are. Unknown unless given.
        licence: The data's terms.
        folds: Cross-validation in this many folds of people, or `subjects` to leave one person out at a time.
    """

    table_settings = ("crop", "label_frame", "licence", "frame_rate_hz", "folds")

    def __init__(
        self,
        data: Path,
        trust: Collection[str] = (),
        crop: Crop | None = None,
        label_frame: LabelFrame | None = None,
        licence: str = "not stated",
        frame_rate_hz: Annotated[float, Field(ge=1, le=10_000)] | None = None,
        folds: Annotated[int, Field(ge=2)] | Literal["subjects"] | None = None,
    ) -> None:
        self._wanted_folds = folds
        self.path = data / "labels.csv" if data.is_dir() else data
        self.root = self.path.parent
        self.trust = trust
        self.info = DatasetInfo(
            crop=crop, label_frame=label_frame, licence=licence, split="the table's own", frame_rate_hz=frame_rate_hz
        )

    def rows(self) -> pd.DataFrame:
        file = SheetFile(self.path, "image", COLUMNS)
        sheet = self._read_known_columns(file)
        cells = sheet.cells
        for column in {"image", "split", "frame", "patch", *NAMES} & set(cells):
            if column == "image" or (cells[column] != "").any():
                sheet.refuse(cells[column] == "", column, "is empty. Fill it in on every row.")
        rows = pd.DataFrame({"image": cells["image"].map(self._path_on_disk)})
        for column in set(NAMES) & set(cells):
            # One name may be typed with composed or separate accents, and with any kind of space.
            spellings = {name: unicodedata.normalize("NFC", " ".join(name.split())) for name in cells[column].unique()}
            rows[column] = cells[column].map(spellings)
        for column, choices in _CHOICES.items():
            if column in cells:
                rows[column] = cells[column].str.lower().map({"": "", **choices})
                sheet.refuse(
                    rows[column].isna(), column, f"is not one of {', '.join(dict.fromkeys(choices.values()))}."
                )
        if "frame" in cells:
            whole = cells["frame"].str.fullmatch(r"([0-9]{1,15}([.,]0{1,2})?)?")
            sheet.refuse(~whole, "frame", "is not a whole number from 0, written without separators.")
            rows["frame"] = sheet.numbers("frame").fillna(-1).astype(np.int64)
        if set(HEAD) & set(cells):
            rows[list(HEAD)] = angles_deg(sheet, HEAD, "labels" in self.trust)
        rows[list(VECTOR)] = gaze_vectors(sheet, "labels" in self.trust)
        if self.info.crop and "crops" not in self.trust:
            self._refuse_whole_frames(rows["image"])
        self._find_folds(rows, file)
        return rows[sorted(rows)].assign(file=str(self.path), line=cells.index)

    def _find_folds(self, rows: pd.DataFrame, file: SheetFile) -> None:
        has_splits = "split" in rows and rows["split"].isin(["train", "test"]).any()
        if self._wanted_folds:
            fold_of_row = folds_of_people(rows, self._wanted_folds, self.path)
            rule = "leave one person out" if self._wanted_folds == "subjects" else "folds of people"
        elif not has_splits and "fold" in file.header:
            sheet = file.read(["fold"])
            fold_of_row = sheet.cells["fold"].str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
            sheet.refuse(fold_of_row == "", "fold", "is empty. Fill it in on every row.")
            rule = "the table's own folds"
        else:
            return
        self._fold_of_row = fold_of_row.to_numpy(str)
        self.folds = tuple(sorted(map(str, set(self._fold_of_row)), key=lambda name: (len(name), name)))
        self.info = replace(self.info, split=rule)

    def split(self, rows: pd.DataFrame, fold: str) -> pd.Series:
        split = np.where(self._fold_of_row == fold, "test", "train")
        return pd.Series(np.where(rows["split"] == "unused", "unused", split), index=rows.index)

    def further_columns(self, names: Collection[str] | None) -> pd.DataFrame:
        """A column is numbers if all of its filled cells are, and otherwise text."""
        file = SheetFile(self.path, "image", COLUMNS)
        own = _spare_columns(file)
        # The header's case and punctuation do not matter, so a model's spelling of a name need not be the file's.
        wanted = {name: column_name(name) for name in (own if names is None else names) if column_name(name) in own}
        if not wanted:
            return pd.DataFrame()
        sheet = file.read(set(wanted.values()))
        return pd.DataFrame({name: sheet.numbers_or_text(column) for name, column in wanted.items()})

    def _read_known_columns(self, file: SheetFile) -> Sheet:
        needs_a_look = not {"subject", "split"} <= set(file.header)
        spare = _spare_columns(file)
        # Only the people and the split are told by a column's content, and reading every column takes memory.
        sheet = file.read([*COLUMNS, *(name for name in spare if needs_a_look or "yaw" in name or "pitch" in name)])
        names = other_names(sheet, "columns" in self.trust)
        for meaning, name in names.items():
            _log.info(f"{self.path}: the column {name!r} is read as {meaning!r}.")
        cells = sheet.cells.rename(columns={name: meaning for meaning, name in names.items()})
        return Sheet(self.path, sheet.header, cells[[name for name in cells if name in COLUMNS]])

    def _path_on_disk(self, typed: str) -> str:
        """macOS stores accents apart from their letters, and most programs type them composed."""
        path = posixpath.normpath(typed.replace("\\", "/"))
        if path.isascii():
            return path
        spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        return next((spelling for spelling in spellings if os.path.exists(self.path.parent / spelling)), path)

    def _refuse_whole_frames(self, images: pd.Series) -> None:
        sizes = set()
        for image in images.iloc[:: max(1, len(images) // 3)]:
            with suppress(GazezooError):
                sizes.add(self.read(image, 1).size)
        if len(sizes) != 1:
            return
        ((width, height),) = sizes
        short, long = sorted((width, height))
        has_a_cameras_shape = any(abs(long / short - aspect) < 0.01 for aspect in _FRAME_ASPECTS)
        # An infrared camera beside the eye gives whole frames of one eye.
        if self.info.crop != "eye" and has_a_cameras_shape and (short in _FRAME_HEIGHTS or short > max(_FRAME_HEIGHTS)):
            raise GazezooError(
                f"{self.path}: the images are {width}×{height}. Are they whole frames, and not {self.info.crop} crops? "
                "A model that learns from them would be given true crops by predict. Crop them first, or if they "
                "are crops, go on with --set trust=crops."
            )


def _spare_columns(file: SheetFile) -> list[str]:
    return [name for name in file.header if name and name not in COLUMNS and file.header.count(name) == 1]
