"""One self-contained page: tables, plots and pictures, with no script and nothing to fetch."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader

from gazezoo.data.source import Source
from gazezoo.geometry import vectors_from_degrees
from gazezoo.reports import plots
from gazezoo.reports.pictures import PREDICTION, TRUTH, sheet, with_arrows
from gazezoo.reports.tables import Report
from gazezoo.results import Results

_EXTREMES = 8


class Exhibit(NamedTuple):
    """One run's predictions, and its task's figures as (title, caption, file)."""

    backbone: str
    method: str
    variant: str
    predictions: pd.DataFrame
    figures: list[tuple[str, str, Path]]

    @property
    def name(self) -> str:
        return f"{self.method} {self.variant}".strip()


def html_report(report: Report, results: Results, exhibits: Sequence[Exhibit], source: Source) -> str:
    pictures = [
        {"title": title, "caption": caption, "png": base64.b64encode(png).decode()}
        for title, caption, png in _pictures(results, exhibits, source)
    ]
    template = Environment(loader=PackageLoader("gazezoo.reports", "."), autoescape=True).get_template("report.html")
    return template.render(report=report, pictures=pictures, synthetic=results.synthetic, licence=source.info.licence)


def _pictures(results: Results, exhibits: Sequence[Exhibit], source: Source) -> Iterator[tuple[str, str, bytes]]:
    synthetic = results.synthetic
    rows = [row for row in results.rows if row.subset == results.subset and row.latency_ms and row.samples]
    if len({row.shots for row in rows if row.shots}) > 1:
        curves = plots.shot_curves([row for row in rows if row.shots], synthetic)
        yield "Error against the number of labels", "Bars are one standard deviation over runs.", curves
    if rows:
        yield "Error against latency", "One example at a time.", plots.error_against_latency(rows, synthetic)
    for backbone in dict.fromkeys(exhibit.backbone for exhibit in exhibits):
        own = [exhibit for exhibit in exhibits if exhibit.backbone == backbone]
        shown = [exhibit for exhibit in own if exhibit.variant == own[0].variant]
        by_yaw = plots.error_by_yaw({exhibit.name: exhibit.predictions for exhibit in shown}, synthetic)
        yield f"{backbone}: error by yaw", "The first seed and fold.", by_yaw
        best = min(shown, key=lambda exhibit: exhibit.predictions["error_deg"].mean())
        detailed = max(reversed(shown), key=lambda exhibit: len(exhibit.predictions.columns))
        caption = "True and predicted yaw, with any further estimates that the head makes."
        yield f"{backbone} {detailed.name}: yaw", caption, plots.yaw_histograms(detailed.predictions, synthetic)
        caption = "The lowest errors above and the highest below. Green is true, red predicted; a ring points away."
        yield f"{backbone} {best.name}: best and worst samples", caption, _extremes(best.predictions, source)
        for exhibit in {exhibit.figures[0][2]: exhibit for exhibit in shown if exhibit.figures}.values():
            for title, caption, path in exhibit.figures:
                yield f"{backbone} {exhibit.name}: {title}", caption, path.read_bytes()


def _extremes(predictions: pd.DataFrame, source: Source) -> bytes:
    chosen = pd.concat([predictions.nsmallest(_EXTREMES, "error_deg"), predictions.nlargest(_EXTREMES, "error_deg")])
    truths = vectors_from_degrees(yaw_deg=chosen["yaw_deg"], pitch_deg=chosen["pitch_deg"])
    guesses = vectors_from_degrees(yaw_deg=chosen["pred_yaw_deg"], pitch_deg=chosen["pred_pitch_deg"])
    tiles = [
        with_arrows(source.dataset.read(image, 128), [(truth, TRUTH), (guess, PREDICTION)])
        for image, truth, guess in zip(source.samples.images[chosen["row"]], truths, guesses, strict=True)
    ]
    content = io.BytesIO()
    sheet(tiles, len(tiles) // 2, [f"{error:.1f}°" for error in chosen["error_deg"]]).save(content, "PNG")
    return content.getvalue()
