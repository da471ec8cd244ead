import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gazezoo
from gazezoo.geometry import vectors_from_degrees
from support import BRIEF, SMALL, figures, read_rows, sets, write_rows

FIVE = ["static", "static-avg", "static-wavg", "msa-avg", "msa"]


def bench(table, suite=None, settings=None, **arguments):
    arguments = {"backbones": ["tiny"], "methods": ["static"], "seeds": 1, "out": "out", **arguments}
    return gazezoo.bench(suite, dataset="table", data=table, settings=BRIEF | (settings or {}), **arguments)


def stamps(pattern):
    return {path: path.stat().st_mtime_ns for path in Path("out").glob(pattern)}


def test_the_default_bench_writes_every_report_and_calls_itself_synthetic(cli):
    status, out, _ = cli("bench", "--backbone", "tiny", "--seeds", 2, "--out", "out", *sets(SMALL, BRIEF))
    results = json.loads(Path("out/results.json").read_text())
    assert status == 0
    assert (results["format"], results["dataset"]) == (1, "synthetic")
    subsets = ["all", "front180", "front40", "back"]
    assert [(r["method"], r["subset"]) for r in results["rows"]] == [(m, s) for m in [*FIVE, "mean"] for s in subsets]
    msa = results["rows"][16]
    assert f"{msa['error_deg']:.2f} ± {msa['std_deg']:.2f}" in out
    assert all(msa[key] > 0 for key in ("parameters", "macs", "latency_ms", "coverage80"))
    assert (len(stamps("jobs/*")), len(stamps("predictions/*.csv"))) == (6, 10)
    for name in ("results.md", "results.tex", "report.html"):
        assert "say nothing about real faces" in Path("out", name).read_text()
    assert {row["synthetic"] for row in read_rows(Path("out/results.csv"))} == {"True"}
    page = Path("out/report.html").read_text()
    assert re.findall(r'(?:src|href)="(.{15})', page) == ["data:image/png;"] * 4
    assert json.loads(Path("out/bench.json").read_text())["versions"]["torch"]


def test_figures_follow_from_the_predictions_and_from_eval(table):
    results = bench(table, methods=["msa-avg", "msa"])
    cells = json.loads(Path("out/bench.json").read_text())["jobs"][0]["cells"]
    for row, cell in zip(results.rows[:8:4], cells, strict=True):
        assert pd.read_csv(Path("out", cell["outcome"]["predictions"]))["error_deg"].mean() == pytest.approx(
            row.error_deg, abs=1e-3
        )
        alone = gazezoo.evaluate(Path("out", cell["outcome"]["model"]), dataset="table", data=table).rows[0]
        assert (alone.method, alone.error_deg) == (row.method, pytest.approx(row.error_deg, abs=1e-3))
    labels = pd.read_csv(table)
    gaze = vectors_from_degrees(yaw_deg=labels["yaw_deg"], pitch_deg=labels["pitch_deg"])
    mean = gaze[labels["split"] == "train"].mean(0)
    floor = np.degrees(np.arccos(gaze[labels["split"] == "test"] @ mean / np.linalg.norm(mean))).mean()
    assert (results.rows[8].method, results.rows[8].error_deg) == ("mean", pytest.approx(floor, abs=1e-3))


def test_a_result_does_not_depend_on_what_else_is_in_the_grid(table):
    assert figures(bench(table, methods=["msa"], out="a"))[:4] == figures(bench(table, methods=["msa-avg", "msa"]))[4:8]


def test_dry_run_prints_the_jobs_and_writes_nothing(cli, tmp_path):
    status, out, _ = cli("bench", "--backbone", "tiny", "--dry-run", *sets(SMALL))
    assert status == 0
    assert [line.split(",")[0] for line in out.splitlines()[:3]] == [
        "tiny static",
        "tiny static-avg + static-wavg",
        "tiny msa-avg + msa",
    ]
    assert not list(tmp_path.iterdir())


def test_adding_a_seed_or_a_decoding_trains_only_what_is_new(table):
    bench(table, methods=["msa"])
    before = stamps("jobs/*/model/*")
    bench(table, methods=["msa-avg", "msa"], seeds=2)
    assert before.items() < stamps("jobs/*/model/*").items()
    assert len(stamps("jobs/*")) == 2


@pytest.mark.parametrize("change", ["setting", "label", "image"])
def test_a_change_neither_reuses_nor_overwrites_a_result(table, change):
    bench(table)
    old, kept = Path("out/results.json").read_text(), stamps("predictions/*")
    if change == "label":
        write_rows(table, [row | {"pitch_deg": 0} for row in read_rows(table)])
    if change == "image":
        table.with_name("p0_0.png").write_bytes(table.with_name("p0_1.png").read_bytes())
    bench(table, settings={"lr": 0.01} if change == "setting" else {})
    assert len(stamps("jobs/*")) == 2
    assert kept.items() < stamps("predictions/*").items()
    assert [path.read_text() for path in Path("out").glob("earlier/*/results.json")] == [old]


def test_someone_elses_results_are_not_overwritten(table):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    with pytest.raises(gazezoo.GazezooError, match="not from a gazezoo bench"):
        bench(table)


def test_one_failed_job_leaves_the_others_and_fails_the_command(table, cli):
    Path("suite.yaml").write_text("backbones: tiny\nseeds: 1\nmethods: [{name: linear, set: {lr: 1e30}}, static]")
    status, out, _ = cli("bench", "suite.yaml", "--dataset", "table", "--data", table, "--out", "out", *sets(BRIEF))
    assert status == 1
    assert re.search(r"tiny +failed +\d+\.\d\d ", out)
    assert "became NaN" in out


def test_a_cell_that_the_data_cannot_support_says_why(table):
    results = bench(table, methods=["basis-mean", "static"])
    assert (results.rows[0].status, results.rows[4].status, results.failed) == ("unsupported", "ok", False)
    assert "needs 2 cameras in a clip, and the data has at most 1" in str(results)


def test_an_unreadable_test_image_stops_the_bench_before_it_trains(table):
    table.with_name("p4_0.png").unlink()
    with pytest.raises(gazezoo.GazezooError, match="cannot be read"):
        bench(table)
    assert not Path("out").exists()


def test_published_figures_need_the_protocol_and_differences_the_recipe_too(table):
    suite = {"backbones": "tiny", "methods": "static", "dataset": "table", "set": BRIEF}
    gazezoo.register("suite", "paper")(
        suite | {"published": {"source": "X", "figures": {"tiny": {"static": {"all": [9, 1]}}}}}
    )
    same = bench(table, "paper").rows[0]
    assert (same.published_deg, same.difference_deg) == (9, pytest.approx(same.error_deg - 9))
    other_recipe = bench(table, "paper", {"image_size": 24})
    assert (other_recipe.rows[0].published_deg, other_recipe.rows[0].difference_deg) == (9, None)
    assert "(published 9 ± 1)" in str(other_recipe)
    for other_protocol in ({"dataset.crop": "eye"}, {"eval.split": "val"}):
        assert bench(table, "paper", other_protocol).rows[0].published_deg is None


def test_users_names_stay_text_in_every_report(table):
    name = "=1+<script>[red]\\input{x}$a^^b$|\x1b[2J"
    write_rows(table, [row | {"subject": "=" + row["subject"]} for row in read_rows(table)])
    gazezoo.register("suite", "odd")(
        {"title": name, "backbones": "tiny", "methods": [{"name": "static", "label": name}]}
    )
    text = str(bench(table, "odd", methods=None))
    assert "[red]" in text
    assert "\x1b" not in text
    assert "<script>" not in Path("out/report.html").read_text()
    assert r"\<script\>\[red\]\\input{x}\$a^^b\$\|" in Path("out/results.md").read_text()
    assert not [
        line for line in Path("out/results.tex").read_text().splitlines() if r"\input" in line and line[0] != "%"
    ]
    assert read_rows(Path("out/results.csv"))[0]["method"] == "'" + name.replace("\x1b", r"\x1b")
    assert read_rows(next(Path("out").glob("predictions/*")))[0]["subject"] == "'=p4"
