import json
from pathlib import Path

import pandas as pd
import pytest

import gazezoo
from gazezoo import GazezooError
from gazezoo.reports.escape import inert, markdown_text
from support import BRIEF

VARIANTS = "methods: [static]\nvariants: [{label: 1.10, set: {lr: 0.1}}, {label: on, set: {head: linear, loss: mse}}]"


def plan(table, suite=None, settings=None, **arguments):
    arguments = {"backbones": ["tiny"], "methods": ["static"], "seeds": 1, "out": "out", **arguments}
    if suite:
        Path("suite.yaml").write_text(suite)
    suite = suite and "suite.yaml"
    return gazezoo.Bench(suite, dataset="table", data=table, settings=BRIEF | (settings or {}), **arguments)


def headings(bench):
    return [tuple(cell.headings) for cell in bench.grid.cells]


def test_labels_are_as_typed_and_explain_their_own_settings(table):
    assert headings(plan(table, VARIANTS)) == [("tiny", "static", "1.10"), ("tiny", "static", "on")]
    dated = plan(table, VARIANTS.replace("on,", "2026-03-01,"), {"weight_decay": 0})
    assert headings(dated)[1][2] == "2026-03-01"


@pytest.mark.parametrize("settings", [{"lr": 0.001}, {"loss": "l1"}])
def test_a_variant_cannot_be_overridden(table, settings):
    with pytest.raises(GazezooError, match="heading would be false"):
        plan(table, VARIANTS, settings)


def test_swapped_parts_and_overridden_labels_are_in_the_heading(table):
    assert headings(plan(table, None, {"head": "linear", "loss": "mse"}))[0][1] == "static (head=linear, loss=mse)"
    labelled = "methods: [{name: static, label: slow, set: {lr: 0.00001}}]"
    assert headings(plan(table, labelled, {"lr": 0.5}))[0][1] == "slow (lr=0.5)"


@pytest.mark.parametrize("has_digest", [True, False])
def test_filtered_predictions_are_kept_aside_and_scored_again(table, has_digest):
    before = plan(table).run().rows[0]
    assert (before.precision, before.device.split()[0]) in {("fp32", "cpu"), ("bf16", "cpu")}
    (path,) = Path("out/predictions").iterdir()
    pd.read_csv(path).nsmallest(3, "error_deg").to_csv(path, index=False)
    if not has_digest:
        (cell,) = Path("out").glob("jobs/*/cells/*.json")
        cell.write_text(json.dumps(json.loads(cell.read_text()) | {"predictions_sha256": ""}))
    assert plan(table).run().rows[0].error_deg == before.error_deg
    assert [len(pd.read_csv(kept)) for kept in Path("out/earlier").glob("*/predictions/*")] == [3]


def test_damaged_files_and_a_lost_image_still_give_a_report(table):
    bench = plan(table)
    before = bench.run().rows[0].error_deg
    for path in (Path("out/bench.json"), *Path("out").glob("jobs/*/cells/*.json")):
        path.write_text("{")
    assert bench.run().rows[0].error_deg == before
    table.with_name("p4_0.png").unlink()
    Path("out/report.html").unlink()
    assert bench.run().rows[0].error_deg == before
    assert Path("out/report.html").exists()


def test_methods_on_other_examples_get_their_own_constant(table):
    @gazezoo.register("sampler", "every-other")
    class EveryOther(type(gazezoo.create_model("tiny", "static").task.sampler)):
        def anchors(self, samples):
            return super().anchors(samples) & (samples.rows["frame"] % 2 == 0).to_numpy()

    suite = "methods: [static, {name: static, label: half, set: {sampler: every-other}}]"
    rows = plan(table, suite, methods=None).run().rows
    found = {row.method: row.samples for row in rows if row.subset == "all"}
    assert found == {"static": 9, "half": 5, "mean": 9, "mean for half": 5}


def test_a_dry_run_refuses_imagenet_weights_that_do_not_exist(table):
    with pytest.raises(GazezooError, match="has none"):
        plan(table, None, {"pretrained": True})


@pytest.mark.parametrize(
    "suite", ["title: !!map [1]", "? [a]\n: 1", "".join(f"k{n}: 1\n" for n in range(500)) + "k7: 2"]
)
def test_odd_yaml_is_refused_with_its_line(table, suite):
    with pytest.raises(GazezooError, match="line"):
        plan(table, suite)


@pytest.mark.parametrize(
    ("text", "markdown", "cell"),
    [
        ("1. one", r"1\. one", "1. one"),
        ("+ plus", r"\+ plus", "'+ plus"),
        ("---", r"\---", "'---"),
        ("-1.25", "-1.25", "'-1.25"),
        ("see http://a.invalid", r"see http\://a.invalid", "see http://a.invalid"),
        ("a;=1+1", "a;=1+1", "a;'=1+1"),
    ],
)
def test_text_stays_text(text, markdown, cell):
    assert (markdown_text(text), inert(text)) == (markdown, cell)
    assert "\x1b" not in inert(text + "\x1b[31m")
