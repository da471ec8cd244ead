"""Writes a bench's reports. Those of a different earlier bench move aside first."""

import shutil
from pathlib import Path

from gazezoo.benchmark.collect import outcomes
from gazezoo.benchmark.grid import Grid
from gazezoo.benchmark.jobs import read_predictions
from gazezoo.errors import GazezooError
from gazezoo.files import atomic, digest, read_json, write_json, write_text
from gazezoo.provenance import versions
from gazezoo.reports import formats
from gazezoo.reports.html import Exhibit, html_report
from gazezoo.reports.tables import make_report
from gazezoo.results import Results

_RECORD = "bench.json"
_FILES = ("results.json", "results.csv", "results.md", "results.tex", "report.html", _RECORD)


def refuse_foreign_files(out: Path) -> None:
    if not (out / _RECORD).exists() and (found := [name for name in _FILES if (out / name).exists()]):
        raise GazezooError(f"{out / found[0]} is not from a gazezoo bench, and is kept. Choose another --out.")


def write_reports(results: Results, grid: Grid, out: Path) -> None:
    """The caller holds the folder's lock."""
    identity = digest([(square.place, [cell.name for _, cell in square.cells]) for square in grid.squares])
    if (out / _RECORD).exists() and (earlier := read_json(out / _RECORD)["id"]) != identity:
        for name in _FILES:
            if (out / name).exists():
                with atomic(out / "earlier" / digest(earlier) / name) as scratch:
                    shutil.copyfile(out / name, scratch)
        for name in _FILES[:-1]:
            (out / name).unlink(missing_ok=True)
    record = {
        "id": identity,
        "versions": versions(job.training.model for job in grid.jobs),
        "runtime": grid.runtime.describe(),
        "seeds": list(grid.seeds),
        "suite": grid.suite.model_dump(mode="json", exclude={"published"}),
        "jobs": [
            {
                "folder": job.folder(out).relative_to(out).as_posix(),
                **job.training.model_dump(mode="json"),
                "cells": [
                    cell.model_dump(mode="json") | {"outcome": (done := job.outcome(cell, out)) and done.model_dump()}
                    for cell in job.cells
                ],
            }
            for job in grid.jobs
        ],
    }
    write_json(out / _RECORD, record)
    report = make_report(results)
    write_json(out / "results.json", results.model_dump(mode="json"))
    write_text(out / "results.csv", formats.csv(results))
    write_text(out / "results.md", formats.markdown(report))
    write_text(out / "results.tex", formats.latex(report))
    exhibits = []
    for square in grid.squares:
        if found := outcomes(square, out):
            predictions = read_predictions(out / found[0].predictions)
            figures = [(title, caption, out / path) for title, caption, path in found[0].figures]
            exhibits.append(Exhibit(*square.place, predictions[predictions["repeat"] == 0], figures))
    write_text(out / "report.html", html_report(report, results, exhibits, grid.source))
