import shutil

import pytest
import torch

import gazezoo
from gazezoo import GazezooError
from gazezoo.config.recipe import Recipe
from gazezoo.training.optimizers import make_optimizer
from support import BRIEF, read_rows, source_of, train_on, write_rows, write_table


@pytest.fixture
def base(table):
    return train_on(table, "base", **{"dataset.licence": "base terms", "backbone.neck": 8})


def tune(base, table, out="tuned", method=None, **settings):
    settings = {"steps": 2, "batch_size": 8, "average": 0} | settings
    return gazezoo.train(init=base, method=method, dataset="table", data=table, out=out, settings=settings)


def moved(one, other, part):
    before, after = (getattr(gazezoo.load_model(model).task, part).state_dict() for model in (one, other))
    return max(
        (after[key] - before[key]).abs().max().item() for key in before if "running" not in key and "num_b" not in key
    )


def test_it_starts_from_the_model_and_inherits_its_terms(base, table):
    tuned = tune(base, table, lr=1e-6, **{"dataset.licence": "new terms"})
    assert 0 < moved(base, tuned, "head") < 1e-5
    config = gazezoo.load_model(tuned).config
    assert config.model == gazezoo.load_model(base).config.model
    assert "base terms" in config.licence
    assert "new terms" in config.licence


def test_freezing_and_the_backbones_own_rate(base, table):
    frozen = tune(base, table, "frozen", freeze="backbone")
    before, after = (gazezoo.load_model(model).task.backbone.state_dict() for model in (base, frozen))
    assert all(torch.equal(before[key], after[key]) for key in before)
    slow = tune(base, table, "slow", backbone_lr=1e-6)
    assert 0 < moved(base, slow, "backbone") < 1e-5 < 1e-4 < moved(base, slow, "head")


def test_another_method_keeps_the_backbone_and_names_what_is_new(base, table, caplog):
    assert moved(base, tune(base, table, method="linear", lr=1e-6), "backbone") < 1e-5
    assert "with a new head" in caplog.text
    with pytest.raises(GazezooError, match="does not fit"):
        tune(base, table, "other", **{"backbone.neck": 4})


def test_a_run_is_named_by_the_starting_weights_not_their_folder(base, table):
    tune(base, table)
    shutil.copytree(base, "copy")
    assert tune("copy", table).exists()
    with pytest.raises(GazezooError, match="differs in: weights"):
        tune(train_on(table, "other", seed=1, **{"backbone.neck": 8}), table)


def test_people_that_the_starting_model_saw_are_not_tested(base, table):
    swap = {"p0": "test", "p4": "train"}
    rows = [row | {"split": swap.get(row["subject"], row["split"])} for row in read_rows(table)]
    swapped = write_rows(table.with_name("swapped.csv"), rows)
    with pytest.raises(GazezooError, match="trained or chosen on p0"):
        gazezoo.evaluate(tune(base, swapped), dataset="table", data=swapped)
    with pytest.raises(GazezooError, match="trained or chosen on p0"):
        gazezoo.bench(init=base, dataset="table", data=swapped, seeds=1, settings={"steps": 2})


def test_the_shipped_model_is_fine_tuned_in_folds(eyes):
    settings = {"steps": 2, "batch_size": 4, "dataset.folds": 2}
    results = gazezoo.bench(init="rendered-eyes", dataset="table", data=eyes, seeds=1, settings=settings)
    row = results.rows[0]
    assert (row.method, row.start, row.subjects) == ("symmetric-eyes", "model rendered-eyes", 5)
    assert sum(row.fold_errors_deg.values()) / 2 == pytest.approx(row.error_deg, abs=1e-3)
    assert "Each fold" in str(results)


@pytest.mark.parametrize(("folds", "count"), [(3, 3), ("subjects", 7), (None, 4)])
def test_each_person_is_tested_in_exactly_one_fold(tmp_path, folds, count):
    table = write_table(tmp_path / "data", [""] * 7, frames=2)
    write_rows(table, [row | {"fold": int(row["subject"][1]) % 4} for row in read_rows(table)])
    source = source_of(path=table, folds=folds)
    tested = [source.fold(fold).rows.query("split == 'test'")["subject"].unique() for fold in source.folds]
    assert len(tested) == count
    assert sorted(name for people in tested for name in people) == [f"p{number}" for number in range(7)]


def test_muon_steps_equally_along_every_direction_of_the_gradient():
    layer = torch.nn.Conv2d(8, 16, 2).to(memory_format=torch.channels_last)
    before = layer.weight.detach().clone()
    optimizer = make_optimizer(layer, Recipe(steps=1, optimizer="muon", lr=0.1), torch.float32)
    gradient = torch.randn(16, 8, 2, 2) * torch.logspace(-1, 0, 16)[:, None, None, None]
    layer.weight.grad = gradient.clone()
    optimizer.step()
    step = (before - layer.weight.detach()).flatten(1)
    sizes = torch.linalg.svdvals(step)
    assert sizes.max() / sizes.min() < 2
    assert (step * gradient.flatten(1)).sum() > 0
    optimizer.load_state_dict(optimizer.state_dict())


def test_force_never_moves_the_starting_model_away(base, table):
    with pytest.raises(GazezooError, match="is inside"):
        gazezoo.train(init=base, dataset="table", data=table, out="base", force=True)
    assert base.exists()


def test_a_folds_model_is_not_scored_on_a_drawn_split(tmp_path):
    table = write_table(tmp_path / "data", [""] * 7, frames=2)
    settings = BRIEF | {"dataset.folds": 3}
    data = {"dataset": "table", "data": table}
    model = gazezoo.train(backbone="tiny", method="static", fold="1", out="run", settings=settings, **data)
    with pytest.raises(GazezooError, match=r"dataset\.folds=3"):
        gazezoo.evaluate(model, **data)
    assert gazezoo.evaluate(model, settings={"dataset.folds": 3}, **data).rows[0].subjects == 3
