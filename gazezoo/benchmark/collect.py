"""Merges the files of a grid's jobs, wherever they ran, into results."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gazezoo.benchmark.grid import Grid, TableCell
from gazezoo.benchmark.jobs import EvaluationRecord, read_predictions
from gazezoo.benchmark.published import add_published
from gazezoo.evaluation.constants import constant
from gazezoo.io.files import digest
from gazezoo.reports.metrics import SUBSETS
from gazezoo.reports.results import MEAN, Results, Row, summarize


def collect(grid: Grid, failures: Mapping[str, str]) -> Results:
    """`failures` gives the reason for each training key that failed."""
    rows: list[Row] = []
    # By the row of the table, and then by the examples that its cells were scored on.
    constants: dict[tuple[str, str], dict[str, list[Row]]] = {}
    precisions = set()
    for cell in grid.cells:
        records = cell.records(grid.out)
        if not records:
            rows += _rows_without_figures(cell, failures)
            continue
        tables = [read_predictions(grid.out / record.predictions) for record in records]
        rows += _rows(cell, records, tables)
        precisions |= {str(record.runtime["precision"]) for record in records}
        of_table_row = constants.setdefault((cell.headings.backbone, cell.headings.variant), {})
        examples = digest(sorted({digest(table["image"].drop_duplicates().tolist()) for table in tables}))
        suffix = "" if next(iter(of_table_row), examples) == examples else f" for {cell.headings.method}"
        known = of_table_row.setdefault(examples, [])
        had = {row.method.partition(" for ")[0] for row in known}
        known += _constant_rows(cell, records, tables, had, suffix)
    rows += [row for of_table_row in constants.values() for known in of_table_row.values() for row in known]

    notes = [*grid.suite.notes, *add_published(rows, grid)]
    if any(len(of_table_row) > 1 for of_table_row in constants.values()):
        notes.append(
            "The methods are not all scored on the same examples. A plain constant is on the first method's, "
            "and one 'for' a method is on that method's."
        )
    if len(precisions) > 1:
        notes.append(
            f"The jobs ran in different precisions: {' and '.join(sorted(precisions))}. The details have each."
        )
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
        device=" and ".join(sorted({str(record.runtime["device"]) for record in records})),
        precision=" and ".join(sorted({str(record.runtime["precision"]) for record in records})),
    )


def _constant_rows(
    cell: TableCell, records: list[EvaluationRecord], tables: list[pd.DataFrame], had: set[str], suffix: str
) -> list[Row]:
    """The constant predictors on a cell's own examples, but for those that these examples have `had`."""
    assert cell.evaluator is not None
    one_of_each_fold = {job.training.fold: index for index, (job, _) in enumerate(cell.evaluations)}.values()
    rows = []
    for name in dict.fromkeys([MEAN, *cell.evaluator.constant_predictors]):
        if name in had:
            continue
        folds = [constant(tables[i], records[i].train_mean if name == MEAN else None) for i in one_of_each_fold]
        rows += summarize(pd.concat(folds, ignore_index=True), **cell.headings._replace(method=name + suffix)._asdict())
    return rows
