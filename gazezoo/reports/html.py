"""One self-contained page: tables, plots and pictures, with no script and nothing to fetch."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader
from PIL import Image

from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.geometry import vectors_from_degrees
from gazezoo.reports import plots
from gazezoo.reports.escape import inert
from gazezoo.reports.pictures import PREDICTION, TRUTH, sheet, with_arrows
from gazezoo.reports.results import Results
from gazezoo.reports.tables import Report

_EXTREMES = 8


class RunPredictions(NamedTuple):
    """The predictions of one seed and fold, and its task's figures as (title, caption, file)."""

    backbone: str
    method: str
    variant: str
    predictions: pd.DataFrame
    figures: list[tuple[str, str, Path]]

    @property
    def name(self) -> str:
        return f"{self.method} {self.variant}".strip()


def html_report(report: Report, results: Results, runs: Sequence[RunPredictions], source: Source) -> str:
    pictures = [
        {"title": title, "caption": caption, "png": base64.b64encode(png).decode()}
        for title, caption, png in _pictures(results, runs, source)
    ]
    template = Environment(loader=PackageLoader("gazezoo.reports", "."), autoescape=True).get_template("report.html")
    return template.render(report=report, pictures=pictures, synthetic=results.synthetic, licence=source.info.licence)


def _pictures(results: Results, runs: Sequence[RunPredictions], source: Source) -> Iterator[tuple[str, str, bytes]]:
    synthetic = results.synthetic
    rows = [row for row in results.rows if row.subset == results.subset and row.latency_ms and row.samples]
    if len({row.shots for row in rows if row.shots}) > 1:
        curves = plots.shot_curves([row for row in rows if row.shots], synthetic)
        yield "Error against the number of labels", "Bars are one standard deviation over runs.", curves
    if rows:
        yield "Error against latency", "One example at a time.", plots.error_against_latency(rows, synthetic)
    for backbone in dict.fromkeys(run.backbone for run in runs):
        own = [run for run in runs if run.backbone == backbone]
        shown = [run for run in own if run.variant == own[0].variant]
        by_yaw = plots.error_by_yaw({run.name: run.predictions for run in shown}, synthetic)
        yield f"{backbone}: error by yaw", "The first seed and fold.", by_yaw
        best = min(shown, key=lambda run: run.predictions["error_deg"].mean())
        detailed = max(reversed(shown), key=lambda run: len(run.predictions.columns))
        caption = "True and predicted yaw, with any further estimates that the head makes."
        yield f"{backbone} {detailed.name}: yaw", caption, plots.yaw_histograms(detailed.predictions, synthetic)
        caption = "The lowest errors above and the highest below. Green is true, red predicted; a ring points away."
        yield f"{backbone} {best.name}: best and worst samples", caption, _extremes(best.predictions, source)
        # Methods that share a training share its figures.
        by_first_file = {run.figures[0][2]: run for run in shown if run.figures}
        for run in by_first_file.values():
            for title, caption, path in run.figures:
                yield f"{backbone} {run.name}: {title}", caption, path.read_bytes()


def _extremes(predictions: pd.DataFrame, source: Source) -> bytes:
    chosen = pd.concat([predictions.nsmallest(_EXTREMES, "error_deg"), predictions.nlargest(_EXTREMES, "error_deg")])
    truths = vectors_from_degrees(yaw_deg=chosen["yaw_deg"], pitch_deg=chosen["pitch_deg"])
    guesses = vectors_from_degrees(yaw_deg=chosen["pred_yaw_deg"], pitch_deg=chosen["pred_pitch_deg"])
    # By name, since rows may have moved in the table. The names are as a CSV file holds them.
    images = {str(inert(image)): image for image in source.samples.images}
    tiles = [
        with_arrows(_picture(source, images[name]), [(truth, TRUTH), (guess, PREDICTION)])
        for name, truth, guess in zip(chosen["image"], truths, guesses, strict=True)
    ]
    content = io.BytesIO()
    sheet(tiles, len(tiles) // 2, [f"{error:.1f}°" for error in chosen["error_deg"]]).save(content, "PNG")
    return content.getvalue()


def _picture(source: Source, image: str) -> Image.Image:
    """Grey if its file has gone since it was scored, which is no reason to lose the report."""
    try:
        return source.dataset.read(image, 128)
    except GazezooError:
        return Image.new("RGB", (128, 128), "grey")
