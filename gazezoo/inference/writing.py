"""Predictions as JSON Lines or CSV."""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TextIO

from gazezoo.errors import GazezooError
from gazezoo.inference.prediction import Prediction
from gazezoo.io.files import atomic
from gazezoo.reports.escape import inert

Write = Callable[[Prediction], object]

_VECTORS = {"box": ["box_left", "box_top", "box_right", "box_bottom"], "gaze": ["gaze_x", "gaze_y", "gaze_z"]}


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_rounded(item) for item in value]
    return round(value, 5) if isinstance(value, float) else value


def _record(prediction: Prediction) -> dict[str, Any]:
    return {key: _rounded(value) for key, value in asdict(prediction).items()}


def _json_lines(file: TextIO) -> Write:
    return lambda prediction: print(json.dumps(_record(prediction)), file=file, flush=True)


def _csv(file: TextIO) -> Write:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(name for field in fields(Prediction) for name in _VECTORS.get(field.name, [field.name]))

    def write(prediction: Prediction) -> None:
        cells: list[Any] = []
        for key, value in _record(prediction).items():
            cells += value if key in _VECTORS else [value]
        writer.writerow(map(inert, cells))

    return write


@contextmanager
def row_writer(path: Path | None, failed: Callable[[], bool]) -> Iterator[Write]:
    """Rows go to `path`, or to standard output. Those written are kept however the run ends, but
    a run that `failed` without any leaves an older file alone."""
    if path is None:
        yield _json_lines(sys.stdout)
        return
    start = {".jsonl": _json_lines, ".csv": _csv}.get(path.suffix.lower())
    if start is None or path.is_dir():
        raise GazezooError(f"--out must be a file that ends in .jsonl or .csv, not {path}.")
    stack = ExitStack()
    writers: list[Write] = []

    def writer() -> Write:
        if not writers:
            scratch = stack.enter_context(atomic(path))
            writers.append(start(stack.enter_context(scratch.open("w", encoding="utf-8", errors="backslashreplace"))))
        return writers[0]

    try:
        yield lambda prediction: writer()(prediction)
        if not failed():
            writer()
    except OSError:
        # Passed to `atomic`, which drops the half-written file and names the cause.
        with stack:
            raise
    finally:
        stack.close()
