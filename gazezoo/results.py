"""The shape of `results.json`, which `eval --json` and `fewshot --json` print too."""

from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel

from gazezoo.data.source import Source
from gazezoo.metrics import SUBSETS, run_means, subject_interval

FORMAT = 1
#: The constant predictors: the training labels' mean direction, and (an oracle) the test labels'.
MEAN, TEST_MEAN = "mean", "test-mean"


class Row(BaseModel):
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
    coverage80: float | None = None
    #: How many labels a few-shot probe had.
    shots: int | None = None
    start: str | None = None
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
            split_rule=source.info.split,
            folds=[fold for fold in source.set_aside if fold],
            set_aside={fold: drawn for fold, drawn in source.set_aside.items() if drawn},
            skipped_images=source.skipped_images,
        )
        return cls(dataset=source.name, synthetic=source.info.synthetic, protocol=protocol, rows=rows, **fields)


def summarize(predictions: pd.DataFrame, **fields: Any) -> list[Row]:
    """One row for each subset, from per-sample predictions with their `seed`, `fold` and `repeat`."""
    rows = []
    for name, subset in SUBSETS.items():
        some = predictions[subset.holds(predictions["yaw_deg"].to_numpy())]
        row = Row(subset=name, seeds=predictions["seed"].nunique(), **fields)
        if len(some):
            errors = run_means(some)
            row.error_deg, row.runs = round(float(errors.mean()), 4), len(errors)
            row.std_deg = round(float(errors.std()), 4) if len(errors) > 1 else None
            row.samples, row.subjects = len(some) // len(errors), len(set(some["subject"].unique()) - {""})
            if interval := subject_interval(some):
                row.ci95_deg = round(interval[0], 4), round(interval[1], 4)
            if "inside_band" in some:
                row.coverage80 = round(float(run_means(some, "inside_band").mean()), 4)
        rows.append(row)
    return rows
