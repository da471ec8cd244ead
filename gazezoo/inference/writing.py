"""Predictions as JSON Lines or CSV."""

import csv
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from gazezoo.errors import GazezooError
from gazezoo.inference.prediction import EYE_FIELDS, Prediction
from gazezoo.io.output import growing, refuse_foreign
from gazezoo.reports.escape import inert

Write = Callable[[Prediction], object]

_LONGEST_LINE = 100_000
_VECTORS = {
    "box": ["box_left", "box_top", "box_right", "box_bottom"],
    "gaze": ["gaze_x", "gaze_y", "gaze_z"],
    "eyes": ["eye1_x", "eye1_y", "eye2_x", "eye2_y"],
    "origin_mm": ["origin_x_mm", "origin_y_mm", "origin_z_mm"],
}


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_rounded(item) for item in value]
    return round(value, 5) if isinstance(value, float) else value


def _record(prediction: Prediction, names: list[str]) -> dict[str, Any]:
    return {name: _rounded(getattr(prediction, name)) for name in names}


def _json_lines(file: TextIO, names: list[str]) -> Write:
    return lambda prediction: print(json.dumps(_record(prediction, names)), file=file, flush=True)


def _csv(file: TextIO, names: list[str]) -> Write:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_columns(names))

    def write(prediction: Prediction) -> None:
        cells: list[Any] = []
        for name, value in _record(prediction, names).items():
            if name not in _VECTORS:
                cells.append(value)
            elif value is None:
                cells += [None] * len(_VECTORS[name])
            else:
                cells += np.ravel(value).tolist()
        writer.writerow(map(inert, cells))

    return write


@contextmanager
def row_writer(path: Path | None, failed: Callable[[], bool], with_eyes: bool) -> Iterator[Write]:
    """Rows go to `path`, or to standard output. A run that `failed` replaces no file that has more rows."""
    names = _names(with_eyes)
    if path is None:
        yield _json_lines(sys.stdout, names)
        return
    start = {".jsonl": _json_lines, ".csv": _csv}[path.suffix.lower()]
    writers: list[Write] = []

    def falls_short(new: Path) -> bool:
        return failed() and (not new.exists() or _count_lines(new) < _count_lines(path))

    with growing(path, falls_short) as scratch, ExitStack() as stack:

        def writer() -> Write:
            """A run that ends before its first row leaves no file."""
            if not writers:
                file = stack.enter_context(scratch.open("w", encoding="utf-8", errors="backslashreplace"))
                writers.append(start(file, names))
            return writers[0]

        yield lambda prediction: writer()(prediction)
        if not failed():
            writer()


def check_rows_file(path: Path) -> None:
    if path.suffix.lower() not in (".jsonl", ".csv") or os.path.isdir(path):
        raise GazezooError(f"--out must be a file that ends in .jsonl or .csv, not {path}.")
    refuse_foreign(path, _holds_our_rows)


def _names(with_eyes: bool) -> list[str]:
    return [field.name for field in fields(Prediction) if with_eyes or field.name not in EYE_FIELDS]


def _columns(names: list[str]) -> list[str]:
    return [column for name in names for column in _VECTORS.get(name, [name])]


def _holds_our_rows(path: Path) -> bool:
    """Whether its first line has just the columns or keys that `predict` writes."""
    with path.open(encoding="utf-8", errors="replace") as file:
        line = file.readline(_LONGEST_LINE).rstrip("\n")
    ours = [_names(with_eyes) for with_eyes in (False, True)]
    try:
        return list(dict(json.loads(line))) in ours
    except (ValueError, TypeError, RecursionError):
        return line.split(",") in map(_columns, ours)


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)
