from pathlib import Path

import pytest
import torch

import gazezoo
from support import BRIEF, read_rows, sets, train_on


@pytest.fixture(autouse=True)
def _evaluators():
    @gazezoo.register("evaluator", "first")
    class First(gazezoo.Evaluator):
        constant_predictors = ("test-mean",)

        def __init__(self, count: int = 2):
            self.count = count

        def evaluate(self, task, context):
            return context.predict(task, context.feed(task, context.split)).head(self.count)

    @gazezoo.register("evaluator", "blinding")
    class Blinding(gazezoo.Evaluator):
        def evaluate(self, task, context):
            torch.nn.init.zeros_(task.backbone.trunk[0].weight)
            return context.predict(task, context.feed(task, context.split))


def bench(table, methods, out="out"):
    gazezoo.register("suite", "mine")({"backbones": "tiny", "methods": methods, "seeds": 1})
    results = gazezoo.bench("mine", dataset="table", data=table, out=out, settings=BRIEF)
    return {row.method: row for row in results.rows if row.subset == "all"}


def test_a_method_a_suite_or_the_user_chooses_the_evaluator_and_one_training_serves_all(table):
    parts = {"task": "supervised", "sampler": "single", "aggregator": "max", "head": "linear", "loss": "l1"}
    gazezoo.register("method", "plain")(parts)
    gazezoo.register("method", "named")({**parts, "evaluator": {"name": "first", "count": 3}})
    chosen = {"name": "plain", "label": "chosen", "set": {"evaluator": "first", "first.count": 4}}
    rows = bench(table, ["named", "plain", chosen])
    assert {name: row.samples for name, row in rows.items()}.items() >= {"plain": 9, "named": 3, "chosen": 4}.items()
    assert "test-mean" in rows
    (model,) = Path("out").glob("jobs/*/model")
    alone = gazezoo.evaluate(model, dataset="table", data=table, settings={"evaluator": "first", "evaluator.count": 4})
    assert alone.rows[0].error_deg == pytest.approx(rows["chosen"].error_deg, abs=1e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_an_evaluator_that_changes_its_model_affects_no_other(table, order):
    methods = ["static", {"name": "static", "label": "blind", "set": {"evaluator": "blinding"}}]
    together = bench(table, methods[::order])
    for method, name in zip(methods, ("static", "blind"), strict=True):
        assert bench(table, [method], out=name)[name].error_deg == together[name].error_deg
    assert together["static"].error_deg != together["blind"].error_deg


def test_an_edited_evaluator_scores_again_without_training(table):
    method = {"name": "static", "set": {"evaluator": "first"}}
    bench(table, [method])

    @gazezoo.register("evaluator", "first")
    class Edited(gazezoo.Evaluator):
        def __init__(self, count: int = 2):
            self.count = count

        def evaluate(self, task, context):
            return context.predict(task, context.feed(task, context.split)).head(self.count + 1)

    assert bench(table, [method])["static"].samples == 3
    assert len(list(Path("out/jobs").iterdir())) == 1


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"evaluator": "frist"}, "Did you mean 'first'"),
        ({"probe.shots": 5}, "--set evaluator=probe"),
        ({"evaluator": "first", "first.cuont": 1}, "Did you mean 'count'"),
        ({"evaluator": "first", "first.count": 0}, "gives no predictions"),
        ({"evaluator": "probe"}, "no features to probe"),
    ],
)
def test_eval_refuses_what_it_would_have_to_ignore(table, cli, setting, message):
    status, _, err = cli("eval", train_on(table, "run"), "--dataset", "table", "--data", table, *sets(setting))
    assert status == 2
    assert message in err


def test_the_error_follows_an_evaluators_corrections(table):
    @gazezoo.register("evaluator", "oracle")
    class Oracle(gazezoo.Evaluator):
        def evaluate(self, task, context):
            found = context.predict(task, context.feed(task, context.split))
            assert found["yaw_deg"].tolist() == [float(row["yaw_deg"]) for row in read_rows(table)[-9:]]
            return found.assign(pred_yaw_deg=found["yaw_deg"], pred_pitch_deg=found["pitch_deg"] + 2)

    row = bench(table, [{"name": "static", "set": {"evaluator": "oracle"}}])["static"]
    assert (row.error_deg, row.coverage80) == (2, None)
