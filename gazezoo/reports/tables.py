"""Lays results out as tables of text, for any format to print."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gazezoo.errors import first
from gazezoo.reports.metrics import SUBSETS
from gazezoo.reports.results import MEAN, TEST_MEAN, Results, Row

_CONSTANT_PREDICTORS = {
    MEAN: "always answers the training labels' mean direction",
    TEST_MEAN: "always answers the test labels' mean direction, which no model can know",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Report:
    title: str
    protocol: str
    tables: list[Table]
    notes: list[str]


def make_report(results: Results) -> Report:
    rows = results.rows
    tag = " (synthetic data)" if results.synthetic else ""
    tables = []
    empty = []
    if any(row.variant for row in rows):
        for backbone in dict.fromkeys(row.backbone for row in rows):
            some = [row for row in rows if row.backbone == backbone and row.subset == results.subset]
            tables.append(_pivot(f"{backbone}, {SUBSETS[results.subset].title}", some, "method", "variant", tag))
    else:
        for name, subset in SUBSETS.items():
            some = [row for row in rows if row.subset == name]
            if any(row.samples for row in some) or name == "all":
                tables.append(_pivot(subset.title, some, "backbone", "method", tag))
            else:
                empty.append(subset.title)
    models = [
        row for row in rows if row.subset == results.subset and row.method.split(" for ")[0] not in _CONSTANT_PREDICTORS
    ]
    tables += filter(None, [_folds(models, tag), _details(models, tag)])
    title = f"{results.title or 'Gaze error'} on {results.dataset}"
    if "synthetic" not in results.dataset:
        title += tag
    return Report(title, _protocol(results), tables, _notes(results, empty))


def _figure(mean: float, deviation: float | None, digits: str = ".2f") -> str:
    return f"{mean:{digits}}" + ("" if deviation is None else f" ± {deviation:{digits}}")


def _cell(row: Row | None) -> str:
    if row is None:
        return ""
    if row.error_deg is None:
        ours = {"failed": "failed", "unsupported": "n/a"}.get(row.status, "-")
    else:
        ours = _figure(row.error_deg, row.std_deg)
    if row.published_deg is None:
        return ours
    difference = "" if row.difference_deg is None else f"; {row.difference_deg:+.2f}"
    return f"{ours} (published {_figure(row.published_deg, row.published_std_deg, 'g')}{difference})"


def _pivot(title: str, rows: list[Row], down: str, across: str, tag: str) -> Table:
    cells = {(getattr(row, down), getattr(row, across)): row for row in rows}
    lines = list(dict.fromkeys(line for line, _ in cells))
    columns = list(dict.fromkeys(column for _, column in cells))
    counts = {row.samples for row in rows if row.samples} or {0}

    def text(row: Row | None) -> str:
        return _cell(row) + (f" [{row.samples:,}]" if row and row.samples and len(counts) > 1 else "")

    body = [[line, *(text(cells.get((line, column))) for column in columns)] for line in lines]
    samples = f"{min(counts):,} samples" if len(counts) == 1 else "on differing samples, counted in brackets"
    return Table(f"{title}: mean angular error in degrees, {samples}{tag}", [down, *columns], body)


def _folds(rows: Iterable[Row], tag: str) -> Table | None:
    errors = {
        " ".join(filter(None, (row.backbone, row.method, row.variant))): row.fold_errors_deg
        for row in rows
        if row.fold_errors_deg and len(row.fold_errors_deg) > 1
    }
    folds = dict.fromkeys(fold for by_fold in errors.values() for fold in by_fold)
    body = [[fold, *(f"{one[fold]:.2f}" if fold in one else "-" for one in errors.values())] for fold in folds]
    return Table(f"Each fold: mean angular error in degrees{tag}", ["fold", *errors], body) if errors else None


def _details(rows: Iterable[Row], tag: str) -> Table | None:
    columns: dict[str, Callable[[Row], object]] = {
        "backbone": lambda r: r.backbone,
        "method": lambda r: r.method,
        "variant": lambda r: r.variant,
        "start": lambda r: r.start,
        "device": lambda r: r.device,
        "precision": lambda r: r.precision,
        "runs": lambda r: r.runs,
        "95% interval": lambda r: r.ci95_deg and "{:.2f} to {:.2f}".format(*r.ci95_deg),
        "in 80% band": lambda r: r.coverage80 is not None and f"{r.coverage80:.0%}",
        "parameters": lambda r: r.parameters and f"{r.parameters / 1e6:.2f} M",
        "multiply-adds": lambda r: r.macs and f"{r.macs / 1e6:,.1f} M",
        "latency": lambda r: r.latency_ms and f"{r.latency_ms:.1f} ms",
    }
    scored = [row for row in rows if row.error_deg is not None]
    filled = {name: show for name, show in columns.items() if any(map(show, scored))}
    body = [[str(show(row) or "-") for show in filled.values()] for row in scored]
    return Table(f"Details, {SUBSETS[scored[0].subset].title}{tag}", list(filled), body) if scored else None


def _protocol(results: Results) -> str:
    protocol = results.protocol
    folds = f", mean over folds {first(protocol.folds, 15)}" if protocol.folds else ""
    return (
        f"Protocol: {protocol.crop or 'unknown'} crops, labels in the {protocol.label_frame or 'unknown'} frame, "
        f"{protocol.split} split ({protocol.split_rule}){folds}."
    )


def _notes(results: Results, empty: list[str]) -> list[str]:
    rows = results.rows
    protocol = results.protocol
    notes = ["The data is synthetic: these errors say nothing about real faces."] if results.synthetic else []
    notes += results.notes
    notes.append("; ".join(f"{s.title} is {s.rule}" for name, s in SUBSETS.items() if name != "all") + ".")
    if empty:
        notes.append(f"No sample falls in: {', '.join(empty)}.")
    if any(row.std_deg is not None for row in rows):
        notes.append("± is the standard deviation over runs (seeds, times label subsets for probes).")
    notes += [
        f"{name} {what}." for name, what in _CONSTANT_PREDICTORS.items() if any(row.method == name for row in rows)
    ]
    for fold, drawn in protocol.set_aside.items():
        in_fold = f" in fold {fold}" if fold else ""
        notes += [f"Set aside for {split}{in_fold}: {first(names)}." for split, names in drawn.items()]
    if skipped := protocol.skipped_images:
        notes.append(f"{len(skipped):,} unreadable images were left out: {first(skipped, 3)}.")
    reasons: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row.reason and row.subset == "all":
            name = " ".join(filter(None, (row.backbone, row.method, row.variant)))
            reasons.setdefault(("Failed" if row.status == "failed" else "n/a", row.reason), []).append(name)
    return notes + [f"{status} ({first(names, 4)}): {reason}" for (status, reason), names in reasons.items()]
