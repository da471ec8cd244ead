"""Merges the files of a grid's jobs, wherever they ran, into results."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gazezoo.benchmark.grid import Grid, TableCell
from gazezoo.benchmark.jobs import EvaluationRecord, read_predictions
from gazezoo.benchmark.published import add_published
from gazezoo.evaluation.constants import constant
from gazezoo.reports.metrics import SUBSETS
from gazezoo.reports.results import MEAN, Results, Row, summarize


def collect(grid: Grid, failures: Mapping[str, str]) -> Results:
    """`failures` gives the reason for each training key that failed."""
    rows: list[Row] = []
    constants: dict[tuple[str, str], list[Row]] = {}
    precisions = set()
    for cell in grid.cells:
        records = cell.records(grid.out)
        if not records:
            rows += _rows_without_figures(cell, failures)
            continue
        tables = [read_predictions(grid.out / record.predictions) for record in records]
        rows += _rows(cell, records, tables)
        precisions |= {str(record.runtime["precision"]) for record in records}
        table_row = cell.headings.backbone, cell.headings.variant
        if table_row not in constants:
            constants[table_row] = _constant_rows(cell, records, tables)
    for constant_rows in constants.values():
        rows += constant_rows

    notes = [*grid.suite.notes, *add_published(rows, grid)]
    if len(precisions) > 1:
        notes.append(f"The jobs ran in different precisions: {' and '.join(sorted(precisions))}. bench.json has each.")
    splits = sorted({evaluation.split for job in grid.jobs for evaluation in job.evaluations})
    crop = ", ".join(sorted(map(str, grid.crops))) if all(grid.crops) else None
    return Results.on(
        grid.source,
        rows,
        crop=crop,
        split=", ".join(splits),
        title=grid.suite.title,
        subset=grid.suite.subset,
        notes=notes,
    )


def _rows_without_figures(cell: TableCell, failures: Mapping[str, str]) -> list[Row]:
    if cell.unsupported:
        outcome = {"status": "unsupported", "reason": cell.unsupported}
    else:
        reasons = (failures[job.training.key] for job, _ in cell.evaluations if job.training.key in failures)
        outcome = {"status": "failed", "reason": next(reasons, "Its job left no result.")}
    return [Row.model_validate({**cell.headings._asdict(), "subset": subset, **outcome}) for subset in SUBSETS]


def _rows(cell: TableCell, records: list[EvaluationRecord], tables: list[pd.DataFrame]) -> list[Row]:
    assert cell.evaluator is not None
    first_job, _ = cell.evaluations[0]
    cost = records[0].cost.model_dump()
    cost["latency_ms"] = float(np.median([record.cost.latency_ms for record in records]))
    return summarize(
        pd.concat(tables, ignore_index=True),
        **cell.headings._asdict(),
        **cost,
        shots=cell.evaluator.shots,
        start=first_job.training.start_name,
    )


def _constant_rows(cell: TableCell, records: list[EvaluationRecord], tables: list[pd.DataFrame]) -> list[Row]:
    """The constant predictors, on a cell's own examples."""
    assert cell.evaluator is not None
    one_of_each_fold = {job.training.fold: index for index, (job, _) in enumerate(cell.evaluations)}.values()
    rows = []
    for name in dict.fromkeys([MEAN, *cell.evaluator.constant_predictors]):
        folds = [constant(tables[i], records[i].train_mean if name == MEAN else None) for i in one_of_each_fold]
        rows += summarize(pd.concat(folds, ignore_index=True), **cell.headings._replace(method=name)._asdict())
    return rows
