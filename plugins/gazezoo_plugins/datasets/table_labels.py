"""A table's labels as vectors, unless they cannot be what was meant."""

import numpy as np
import pandas as pd

from gazezoo import GazezooError
from gazezoo.geometry import vectors_from_degrees
from gazezoo_plugins.datasets.sheet import Sheet
from gazezoo_plugins.datasets.table_columns import DEGREES, RADIANS, VECTOR

#: Fewer labels than this may look like anything by chance.
_ENOUGH = 8
_WAY_OUT = "If they are right, go on with --set trust=labels."


def gaze_vectors(sheet: Sheet, is_trusted: bool) -> np.ndarray:
    """[N, 3], with NaN for an unlabelled row."""
    forms = [form for form in (DEGREES, RADIANS, VECTOR) if set(form) & set(sheet.cells)]
    if len(forms) > 1:
        raise GazezooError(
            f"{sheet.path} gives its labels twice, as {forms[0][0]} and as {forms[1][0]}. Keep one form."
        )
    if not forms:
        return np.full((len(sheet.cells), 3), np.nan)
    if forms[0] is VECTOR:
        gaze = _unit_vectors(sheet, is_trusted)
    else:
        yaw, pitch = angles_deg(sheet, forms[0], is_trusted).T
        gaze = vectors_from_degrees(yaw_deg=yaw, pitch_deg=pitch)
    if not is_trusted:
        _refuse_implausible(sheet, gaze[np.isfinite(gaze).all(1)])
    return gaze


def angles_deg(sheet: Sheet, columns: tuple[str, ...], is_trusted: bool) -> np.ndarray:
    """[N, 2] yaw and pitch, from columns whose names end in their unit."""
    values = _together(sheet, columns)
    in_degrees = columns[0].endswith("_deg")
    degrees = values if in_degrees else np.degrees(values)
    for name, limit in zip(columns, (360, 90), strict=True):
        sheet.refuse(degrees[name].abs() > limit + 0.01, name, f"is beyond ±{limit}°. Check its unit and its column.")
    given = values.dropna().to_numpy()
    could_be_radians = (np.abs(given) <= [2 * np.pi + 0.01, np.pi / 2 + 0.01]).all() and (given % 1 != 0).any()
    if in_degrees and could_be_radians and len(given) >= _ENOUGH and not is_trusted:
        raise GazezooError(
            f"{sheet.path}: no {columns[0]} or {columns[1]} is beyond ±{np.abs(given).max():.2f}°. Are they radians? "
            f"Convert them, or for gaze, name the columns yaw_rad and pitch_rad. {_WAY_OUT}"
        )
    return np.asarray(degrees)


def _together(sheet: Sheet, columns: tuple[str, ...]) -> pd.DataFrame:
    """Numbers that each row has all or none of."""
    if lacking := [name for name in columns if name not in sheet.cells]:
        raise GazezooError(f"{sheet.path} has no {lacking[0]!r} column; {', '.join(columns)} go together.")
    values = pd.DataFrame({name: sheet.numbers(name) for name in columns})
    for name in columns:
        is_lacking = values[name].isna() & values.notna().any(axis=1)
        sheet.refuse(is_lacking, name, "is empty, but the rest of the label is not.")
    return values


def _unit_vectors(sheet: Sheet, is_trusted: bool) -> np.ndarray:
    vectors = _together(sheet, VECTOR)
    # Scaled first, since the square of a very large or small number is no float.
    largest = vectors.abs().max(axis=1)
    sheet.refuse(largest == 0, "gaze_z", "makes a vector of length zero. Leave all three empty if there is no label.")
    scaled = vectors.div(largest, axis=0)
    lengths = (scaled**2).sum(axis=1, skipna=False) ** 0.5
    if not is_trusted:
        is_long = largest * lengths > 1.05
        for name in VECTOR:
            in_doubt = is_long & sheet.cells[name].str.fullmatch(r"[-−+]?[1-9]\d{0,2}[,.]\d{3}")
            # A point is taken for a decimal one unless the vector's other numbers are whole.
            others_are_whole = (vectors.drop(columns=name) % 1 == 0).all(axis=1)
            in_doubt &= sheet.cells[name].str.contains(",") | (others_are_whole & (largest > 20))
            sheet.refuse(in_doubt, name, f"may separate thousands. Write it without the separator. {_WAY_OUT}")
    return np.asarray(scaled.div(lengths, axis=0))


def _refuse_implausible(sheet: Sheet, gaze: np.ndarray) -> None:
    if len(gaze) < _ENOUGH:
        return
    if (away := np.mean(gaze[:, 2] >= 0)) > 0.8:
        raise GazezooError(
            f"{sheet.path}: {away:.0%} of the labels look away from the camera. Is an axis the other way round? "
            f"Eye contact is yaw 0 and pitch 0, or the vector (0, 0, -1). {_WAY_OUT}"
        )
    if np.ptp(gaze, axis=0).max() == 0:
        raise GazezooError(
            f"{sheet.path}: every label is the same. Leave the cells empty if there are none. {_WAY_OUT}"
        )
