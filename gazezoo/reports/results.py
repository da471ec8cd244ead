"""The shape of `results.json`, which `eval --json` and `fewshot --json` print too."""

from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel

from gazezoo.data.source import Source
from gazezoo.reports.metrics import SUBSETS, run_means, subject_interval

FORMAT = 1
#: The constant predictors: the training labels' mean direction, and (an oracle) the test labels'.
MEAN = "mean"
TEST_MEAN = "test-mean"


class Row(BaseModel):
    """One model's figures on one subset. Its fields are the keys of a row in `results.json`.

    Example:
        >>> row = gazezoo.evaluate("run/model", dataset="table", data="labels.csv").rows[0]
        >>> row.method, row.subset, row.samples
        ('static-wavg', 'all', 9)
    """

    backbone: str
    method: str
    #: The suite's column, where it has several.
    variant: str = ""
    subset: str
    status: Literal["ok", "failed", "unsupported"] = "ok"
    reason: str | None = None
    error_deg: float | None = None
    #: The sample standard deviation over runs. None with a single run.
    std_deg: float | None = None
    seeds: int = 0
    #: Seeds times few-shot label subsets.
    runs: int = 0
    samples: int = 0
    subjects: int = 0
    ci95_deg: tuple[float, float] | None = None
    #: Under cross-validation, each fold's error.
    fold_errors_deg: dict[str, float] | None = None
    coverage80: float | None = None
    #: How many labels a few-shot probe had.
    shots: int | None = None
    start: str | None = None
    #: What it was scored on. Several are joined by "and".
    device: str | None = None
    precision: str | None = None
    parameters: int | None = None
    macs: int | None = None
    latency_ms: float | None = None
    published_deg: float | None = None
    published_std_deg: float | None = None
    difference_deg: float | None = None


class Protocol(BaseModel):
    """What else a figure depends on, besides the model."""

    crop: str | None
    label_frame: str | None
    split: str
    split_rule: str
    folds: list[str] = []
    #: By fold, the subjects (or else clips) drawn for a split that the dataset lacks.
    set_aside: dict[str, dict[str, list[str]]] = {}
    subsets: dict[str, str] = {name: subset.rule for name, subset in SUBSETS.items()}
    skipped_images: list[str] = []


class Results(BaseModel):
    """What `bench`, `evaluate` and `fewshot` return. Its fields are the keys of `results.json`.

    Printing it gives the tables, and `failed` tells whether any job did.

    Example:
        >>> results = gazezoo.evaluate("run/model", dataset="table", data="labels.csv")
        >>> [row.subset for row in results.rows]
        ['all', 'front180', 'front40', 'back']
    """

    format: int = FORMAT
    dataset: str
    synthetic: bool
    title: str = ""
    #: The subset that tables of variants, and of details, show.
    subset: str = "all"
    protocol: Protocol
    notes: list[str] = []
    rows: list[Row]

    @property
    def failed(self) -> bool:
        return any(row.status == "failed" for row in self.rows)

    def __str__(self) -> str:
        """The tables, as the command line prints them."""
        from gazezoo.reports.formats import terminal
        from gazezoo.reports.tables import make_report

        return terminal(make_report(self))

    @classmethod
    def on(cls, source: Source, rows: list[Row], *, crop: str | None, split: str, **fields: Any) -> "Results":
        protocol = Protocol(
            crop=crop,
            label_frame=source.info.label_frame,
            split=split,
            split_rule=source.split_rule(),
            folds=[fold for fold in source.set_aside if fold],
            set_aside={fold: drawn for fold, drawn in source.set_aside.items() if drawn},
            skipped_images=source.skipped_images,
        )
        fields["notes"] = [*source.warnings(), *fields.get("notes", [])]
        return cls(dataset=source.name, synthetic=source.info.synthetic, protocol=protocol, rows=rows, **fields)


def summarize(predictions: pd.DataFrame, **fields: Any) -> list[Row]:
    """One row for each subset, from per-sample predictions with their `seed`, `fold` and `repeat`."""
    rows = []
    for name, subset in SUBSETS.items():
        inside = predictions[subset.holds(predictions["yaw_deg"].to_numpy())]
        figures = _figures(inside) if len(inside) else {}
        rows.append(Row(subset=name, seeds=predictions["seed"].nunique(), **figures, **fields))
    return rows


def _figures(predictions: pd.DataFrame) -> dict[str, Any]:
    errors = run_means(predictions)
    figures: dict[str, Any] = {
        "error_deg": round(float(errors.mean()), 4),
        "runs": len(errors),
        "samples": len(predictions) // len(errors),
        "subjects": len(set(predictions["subject"].unique()) - {""}),
    }
    if len(errors) > 1:
        figures["std_deg"] = round(float(errors.std()), 4)
    if (predictions["fold"] != "").any():
        by_fold = predictions.groupby("fold", sort=False)["error_deg"].mean()
        figures["fold_errors_deg"] = {str(fold): round(error, 4) for fold, error in by_fold.items()}
    if interval := subject_interval(predictions):
        figures["ci95_deg"] = tuple(round(end, 4) for end in interval)
    if "inside_band" in predictions:
        figures["coverage80"] = round(float(run_means(predictions, "inside_band").mean()), 4)
    return figures
