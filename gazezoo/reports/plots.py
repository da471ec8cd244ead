"""The report's plots, as PNG bytes."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazezoo.reports.escape import one_line
from gazezoo.reports.results import Row


def _axes(x: str, y: str) -> Axes:
    axes = Figure((8, 3.8), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes, synthetic: bool) -> bytes:
    legend = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    if synthetic:
        axes.set_title("synthetic data", loc="right", fontsize="small", color="grey")
    content = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()


def _label(*words: str) -> str:
    # The leading space keeps a name that starts with an underscore in the legend.
    return " " + one_line(" ".join(filter(None, words)))[:48]


def _yaw_bins(yaw: pd.Series, count: int) -> np.ndarray:
    reach = min(180, 10 * np.ceil(yaw.abs().max() / 10 + 1e-9))
    return np.linspace(-reach, reach, count + 1)


def error_by_yaw(predictions: Mapping[str, pd.DataFrame], synthetic: bool) -> bytes:
    axes = _axes("true yaw (degrees)", "mean error (degrees)")
    for name, table in predictions.items():
        edges = _yaw_bins(table["yaw_deg"], 12)
        means = table.groupby(pd.cut(table["yaw_deg"], list(edges)), observed=False)["error_deg"].mean()
        axes.plot((edges[1:] + edges[:-1]) / 2, means, marker=".", label=_label(name))
    axes.set_ylim(bottom=0)
    return _png(axes, synthetic)


def yaw_histograms(table: pd.DataFrame, synthetic: bool) -> bytes:
    axes = _axes("yaw (degrees)", "samples")
    estimates = ["pred_yaw_deg", *table.filter(regex=r"^yaw_.+_deg$")]
    edges = list(_yaw_bins(table[["yaw_deg", *estimates]].abs().max(), 36))
    axes.hist(table["yaw_deg"], edges, color="0.85", label="truth")
    for name in estimates:
        axes.hist(table[name], edges, histtype="step", linewidth=1.4, label=_label(name))
    return _png(axes, synthetic)


def error_against_latency(rows: Sequence[Row], synthetic: bool) -> bytes:
    """Colour tells the backbone, and shape the method."""
    axes = _axes("latency of one example (ms)", "mean error (degrees)")
    backbones = list(dict.fromkeys(row.backbone for row in rows))
    methods = list(dict.fromkeys(row.method for row in rows))
    shapes = {name: "osD^vP*X<>"[index % 10] for index, name in enumerate(methods)}
    for row in rows:
        point = [row.latency_ms or 0], [row.error_deg or 0]
        axes.plot(*point, shapes[row.method], color=f"C{backbones.index(row.backbone)}", alpha=0.8)
    for index, name in enumerate(backbones):
        axes.plot([], [], linewidth=6, color=f"C{index}", label=_label(name))
    for name, shape in shapes.items():
        axes.plot([], [], shape, color="grey", label=_label(name))
    axes.set_xlim(left=0)
    return _png(axes, synthetic)


def shot_curves(rows: Sequence[Row], synthetic: bool) -> bytes:
    axes = _axes("labelled examples", "mean error (degrees)")
    table = pd.DataFrame([row.model_dump() for row in rows]).sort_values("shots")
    for (backbone, method), curve in table.groupby(["backbone", "method"], sort=False):
        spread = curve["std_deg"].astype(float).fillna(0)
        axes.errorbar(
            curve["shots"], curve["error_deg"], spread, marker="o", capsize=3, label=_label(f"{backbone} {method}")
        )
    axes.set_xscale("log")
    axes.set_xticks(table["shots"].unique(), map(str, table["shots"].unique()))
    axes.minorticks_off()
    return _png(axes, synthetic)
