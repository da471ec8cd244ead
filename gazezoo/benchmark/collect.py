"""Merges the files of a grid's jobs, wherever they ran, into results."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo.benchmark.grid import Grid, Square
from gazezoo.benchmark.jobs import Outcome, read_predictions
from gazezoo.benchmark.published import add_published
from gazezoo.metrics import SUBSETS
from gazezoo.results import MEAN, TEST_MEAN, Results, Row, summarize
from gazezoo.scoring import constant, mean_direction, true_vectors


def outcomes(square: Square, out: Path) -> list[Outcome]:
    """All of a square's outcomes, or none: a mean over the seeds that happened to survive would mislead."""
    found = [job.outcome(cell, out) for job, cell in square.cells]
    return [outcome for outcome in found if outcome and all(found)]


def collect(grid: Grid, out: Path, failures: Mapping[str, str]) -> Results:
    """`failures` gives the reason for each training key that failed."""
    rows: list[Row] = []
    floors: dict[tuple[str, str], list[Row]] = {}
    for square in grid.squares:
        place = square.place._asdict()
        if not (found := outcomes(square, out)):
            reasons = (failures[job.training.key] for job, _ in square.cells if job.training.key in failures)
            reason = square.unsupported or next(reasons, "Its job left no result.")
            status = "unsupported" if square.unsupported else "failed"
            rows += [Row.model_validate({**place, "subset": s, "status": status, "reason": reason}) for s in SUBSETS]
            continue
        job, cell = square.cells[0]
        tables = [read_predictions(out / outcome.predictions) for outcome in found]
        cost = found[0].cost.model_dump() | {"latency_ms": float(np.median([o.cost.latency_ms for o in found]))}
        shots = cell.probe and cell.probe.shots
        rows += summarize(
            pd.concat(tables, ignore_index=True), **place, **cost, shots=shots, start=job.training.start_name
        )
        if (key := (square.place.backbone, square.place.variant)) not in floors:
            floors[key] = list(_floors(square, found, tables))
    rows += [row for floor in floors.values() for row in floor]
    notes = [*grid.suite.notes, *add_published(rows, grid)]
    splits = sorted({cell.split for job in grid.jobs for cell in job.cells})
    crop = ", ".join(sorted(map(str, grid.crops))) if all(grid.crops) else None
    headings = {"title": grid.suite.title, "subset": grid.suite.subset, "notes": notes}
    return Results.on(grid.source, rows, crop=crop, split=", ".join(splits), **headings)


def _floors(square: Square, found: list[Outcome], tables: list[pd.DataFrame]) -> Iterator[Row]:
    """The constant predictors, on a square's own examples."""
    folds = {job.training.fold: index for index, (job, _) in enumerate(square.cells)}.values()
    place = square.place._asdict()
    floors = {MEAN: [constant(tables[i], found[i].train_mean) for i in folds]}
    if square.cells[0][1].probe:
        floors[TEST_MEAN] = [constant(tables[i], mean_direction(true_vectors(tables[i]))) for i in folds]
    for name, parts in floors.items():
        yield from summarize(pd.concat(parts, ignore_index=True), **(place | {"method": name}))
