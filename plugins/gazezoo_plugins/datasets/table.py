"""The `table` dataset: a user's own images, listed in a `labels.csv`."""

import difflib
import posixpath
import unicodedata
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo import Crop, Dataset, DatasetInfo, GazezooError, LabelFrame
from gazezoo.geometry import vectors_from_degrees
from gazezoo_plugins.datasets.sheet import Sheet, column_name, read_header, read_sheet

_DEGREES = ("yaw_deg", "pitch_deg")
_RADIANS = ("yaw_rad", "pitch_rad")
_VECTOR = ("gaze_x", "gaze_y", "gaze_z")
_HEAD = ("head_yaw_deg", "head_pitch_deg")
_NAMES = ("subject", "clip", "camera")
_COLUMNS = ("image", *_DEGREES, *_RADIANS, *_VECTOR, *_HEAD, *_NAMES, "split", "frame", "patch")
_CHOICES = {
    "split": {
        **dict.fromkeys(["train", "training"], "train"),
        **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
        **dict.fromkeys(["test", "testing"], "test"),
        "unused": "unused",
    },
    "patch": {name: name for name in ("left", "right", "face")},
}


class Table(Dataset):
    """Settings: what the `crop`s are and the `label_frame`, both unknown unless given, and the data's `licence`."""

    table_settings = ("crop", "label_frame", "licence")

    def __init__(
        self, data: Path, crop: Crop | None = None, label_frame: LabelFrame | None = None, licence: str = "not stated"
    ) -> None:
        self.path = data / "labels.csv" if data.is_dir() else data
        self.root = self.path.parent
        self.info = DatasetInfo(crop=crop, label_frame=label_frame, licence=licence, split="the table's own")

    def rows(self) -> pd.DataFrame:
        sheet = read_sheet(self.path, "image", _COLUMNS)
        cells = sheet.cells
        _refuse_misnamed(sheet)
        for column in {"image", "split", "frame", "patch", *_NAMES} & set(cells):
            if column == "image" or (cells[column] != "").any():
                sheet.refuse(cells[column] == "", column, "is empty. Fill it in on every row.")
        rows = pd.DataFrame({"image": cells["image"].map(lambda path: posixpath.normpath(path.replace("\\", "/")))})
        for column in set(_NAMES) & set(cells):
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
            whole = cells["frame"].str.fullmatch(r"(\d{1,15}([.,]0{1,2})?)?")
            sheet.refuse(~whole, "frame", "is not a whole number from 0, written without separators.")
            rows["frame"] = sheet.numbers("frame").fillna(-1).astype(np.int64)
        if set(_HEAD) & set(cells):
            rows[list(_HEAD)] = _angles(sheet, _HEAD, 1)
        rows[list(_VECTOR)] = _gaze(sheet)
        return rows[sorted(rows)].assign(file=str(self.path), line=cells.index)

    def further_columns(self, names: Collection[str] | None) -> pd.DataFrame:
        """A column is numbers if all of its filled cells are, and otherwise text."""
        header = read_header(self.path, "image")
        own = [name for name in header if name and name not in _COLUMNS and header.count(name) == 1]
        # The header's case and punctuation do not matter, so a model's spelling of a name need not be the file's.
        wanted = {name: column_name(name) for name in (own if names is None else names) if column_name(name) in own}
        if not wanted:
            return pd.DataFrame()
        sheet = read_sheet(self.path, "image", set(wanted.values()))
        return pd.DataFrame({name: sheet.numbers_or_text(column) for name, column in wanted.items()})


def _refuse_misnamed(sheet: Sheet) -> None:
    """A column that is silently ignored could be the split, or the labels."""
    absent = [name for name in _COLUMNS if name not in sheet.header]
    labelled = any(name in sheet.header for name in (*_DEGREES, *_RADIANS, *_VECTOR))
    for name in sheet.header:
        if name in ("yaw", "pitch") and not labelled:
            raise GazezooError(f"{sheet.path}: {name!r} has no unit. Call it {name}_deg or {name}_rad.")
        near = difflib.get_close_matches(name, absent, 1, 0.8) if name not in _COLUMNS else []
        if near and (near[0] in ("subject", "split") or (not labelled and near[0] in (*_DEGREES, *_RADIANS))):
            raise GazezooError(f"{sheet.path}: is the column {name!r} meant as {near[0]!r}? Rename it either way.")


def _together(sheet: Sheet, columns: tuple[str, ...]) -> pd.DataFrame:
    """Numbers that each row has all or none of."""
    if lacking := [name for name in columns if name not in sheet.cells]:
        raise GazezooError(f"{sheet.path} has no {lacking[0]!r} column; {', '.join(columns)} go together.")
    values = pd.DataFrame({name: sheet.numbers(name) for name in columns})
    for name in columns:
        sheet.refuse(
            values[name].isna() & values.notna().any(axis=1), name, "is empty, but the rest of the label is not."
        )
    return values


def _angles(sheet: Sheet, columns: tuple[str, str], degrees_a_unit: float) -> np.ndarray:
    degrees = _together(sheet, columns) * degrees_a_unit
    for name, limit in zip(columns, (360, 90), strict=True):
        sheet.refuse(degrees[name].abs() > limit + 0.01, name, f"is beyond ±{limit}°. Check its unit and its column.")
    return degrees.to_numpy()


def _gaze(sheet: Sheet) -> np.ndarray:
    forms = [form for form in (_DEGREES, _RADIANS, _VECTOR) if set(form) & set(sheet.cells)]
    if len(forms) > 1:
        raise GazezooError(
            f"{sheet.path} gives its labels twice, as {forms[0][0]} and as {forms[1][0]}. Keep one form."
        )
    if not forms:
        return np.full((len(sheet.cells), 3), np.nan)
    if forms[0] is _VECTOR:
        vectors = _together(sheet, _VECTOR)
        lengths = (vectors**2).sum(axis=1, skipna=False) ** 0.5
        sheet.refuse(
            lengths == 0, "gaze_z", "makes a vector of length zero. Leave all three empty if there is no label."
        )
        return vectors.div(lengths, axis=0).to_numpy()
    yaw, pitch = (_angles(sheet, _DEGREES, 1) if forms[0] is _DEGREES else _angles(sheet, _RADIANS, 180 / np.pi)).T
    return vectors_from_degrees(yaw_deg=yaw, pitch_deg=pitch)
