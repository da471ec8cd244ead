"""Writes a bench's reports. Those of a different earlier bench move aside first."""

import shutil
import time
from pathlib import Path
from typing import Any

from gazezoo.benchmark.grid import Grid
from gazezoo.benchmark.jobs import Evaluation, Job, read_predictions
from gazezoo.errors import GazezooError
from gazezoo.io.files import atomic, digest, read_json, write_json, write_text
from gazezoo.models.provenance import versions
from gazezoo.reports import formats
from gazezoo.reports.html import RunPredictions, html_report
from gazezoo.reports.results import Results
from gazezoo.reports.tables import make_report

_RECORD = "bench.json"
_RESULTS = ("results.json", "results.csv", "results.md", "results.tex", "report.html")
REPORT_FILES = (*_RESULTS, _RECORD)


def refuse_foreign_files(out: Path) -> None:
    found = [name for name in REPORT_FILES if (out / name).exists()]
    if found and _RECORD not in found:
        raise GazezooError(f"{out / found[0]} is not from a gazezoo bench, and is kept. Choose another --out.")


def write_reports(results: Results, grid: Grid) -> None:
    """The caller holds the folder's lock."""
    out = grid.out
    identity = digest([(cell.headings, [_file_name(*pair, out) for pair in cell.evaluations]) for cell in grid.cells])
    _keep_other_reports(out, identity)
    record = {
        "id": identity,
        "versions": versions(job.training.model for job in grid.jobs),
        "runtime": grid.runtime.describe(),
        "seeds": list(grid.seeds),
        "suite": grid.suite.model_dump(mode="json", exclude={"published"}),
        "jobs": [_describe(job, out) for job in grid.jobs],
    }
    write_json(out / _RECORD, record)
    report = make_report(results)
    write_json(out / "results.json", results.model_dump(mode="json"))
    write_text(out / "results.csv", formats.csv(results))
    write_text(out / "results.md", formats.markdown(report))
    write_text(out / "results.tex", formats.latex(report))
    write_text(out / "report.html", html_report(report, results, _first_runs(grid), grid.source))


def _file_name(job: Job, evaluation: Evaluation, out: Path) -> str:
    """The name that an evaluation's predictions have, or will have."""
    record = job.record(evaluation, out)
    return Path(record.predictions).stem if record else evaluation.name


def _keep_other_reports(out: Path, identity: str) -> None:
    try:
        earlier = read_json(out / _RECORD)["id"] if (out / _RECORD).exists() else identity
    except (GazezooError, KeyError, TypeError):
        earlier = f"damaged at {time.time()}"
    if earlier == identity:
        return
    for name in REPORT_FILES:
        if (out / name).exists():
            with atomic(out / "earlier" / digest(earlier) / name) as scratch:
                shutil.copyfile(out / name, scratch)
    for name in _RESULTS:
        (out / name).unlink(missing_ok=True)


def _describe(job: Job, out: Path) -> dict[str, Any]:
    cells = []
    for evaluation in job.evaluations:
        record = job.record(evaluation, out)
        cell = evaluation.model_dump(mode="json", exclude={"format1_name"})
        cells.append({**cell, "outcome": record.model_dump() if record else None})
    folder = job.folder(out).relative_to(out).as_posix()
    return {"folder": folder, **job.training.model_dump(mode="json"), "cells": cells}


def _first_runs(grid: Grid) -> list[RunPredictions]:
    """Each cell's first seed, fold and repeat, which the report's pictures show."""
    runs = []
    for cell in grid.cells:
        if records := cell.records(grid.out):
            predictions = read_predictions(grid.out / records[0].predictions)
            figures = [(title, caption, grid.out / path) for title, caption, path in records[0].figures]
            figures = [figure for figure in figures if figure[2].is_file()]
            runs.append(RunPredictions(*cell.headings, predictions[predictions["repeat"] == 0], figures))
    return runs
