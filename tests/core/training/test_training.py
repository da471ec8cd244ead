import json

import numpy as np
import pandas as pd
import pytest
import torch

import gazezoo
from gazezoo import GazezooError
from gazezoo.config.recipe import Recipe
from gazezoo.training.average import Average
from gazezoo.training.trainer import learning_rate, step_counts
from support import Tiny, read_rows, same_weights, train_on, write_rows


def origin(folder):
    return json.loads((folder / "config.json").read_text())["origin"]


def test_the_same_seed_gives_the_same_weights_and_another_does_not(table, tmp_path):
    state = torch.get_rng_state()
    runs = [
        train_on(table, tmp_path / str(n), seed=seed, **{"backbone.dropout": 0.5}) for n, seed in enumerate([1, 1, 2])
    ]
    assert same_weights(runs[0], runs[1])
    assert not same_weights(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())


def test_scrambled_test_labels_leave_the_choice_of_checkpoint_alone(table, tmp_path):
    settings = {"steps": 12, "validate_every": 1, "lr": 0.03, "schedule": "constant", "choose_from": 0}
    rng = np.random.default_rng(0)
    scrambled = [
        row | {"yaw_deg": rng.uniform(-180, 180)} if row["split"] == "test" else row for row in read_rows(table)
    ]
    one = train_on(table, tmp_path / "a", **settings)
    other = train_on(write_rows(table.with_name("scrambled.csv"), scrambled), tmp_path / "b", **settings)
    curve = pd.read_csv(tmp_path / "a" / "curves.csv").set_index("step")["val_score"]
    assert origin(one)["best_step"] == origin(other)["best_step"] == curve.idxmin() < 12
    assert same_weights(one, other)


def test_early_checkpoints_can_be_ruled_out(table, tmp_path):
    model = train_on(table, tmp_path / "a", steps=12, validate_every=1, lr=0.03, schedule="constant", choose_from=0.9)
    curve = pd.read_csv(tmp_path / "a" / "curves.csv").set_index("step")["val_score"]
    assert origin(model)["best_step"] == curve.loc[11:].idxmin() != curve.idxmin()


def test_the_saved_weights_are_the_best_ones_and_have_learnt(table, tmp_path):
    model = train_on(table, tmp_path / "run", "static-avg", steps=150, validate_every=10, lr=0.005, jitter=0)
    error = gazezoo.evaluate(model, dataset="table", data=table, split="val").rows[0].error_deg
    assert error == pytest.approx(origin(model)["validation"], abs=1e-3)
    assert error < 12


def test_a_nan_loss_stops_with_a_message_and_no_model(table, tmp_path):
    with pytest.raises(gazezoo.TrainingError, match="became NaN"):
        train_on(table, tmp_path / "run", "linear", lr=1e30, steps=30, validate_every=30)
    assert not (tmp_path / "run" / "model").exists()


def test_patience_stops_early(table, tmp_path):
    train_on(
        table, tmp_path / "run", steps=500, validate_every=1, patience=2, lr=0.1, schedule="constant", choose_from=0
    )
    losses = pd.read_csv(tmp_path / "run" / "curves.csv")["val_loss"]
    assert losses.idxmin() == len(losses) - 3 < 400


def test_real_data_never_falls_back_to_random_weights(table, tmp_path):
    def offline():
        raise OSError("no route")

    @gazezoo.register("backbone", "remote")
    class Remote(Tiny):
        def __init__(self, pretrained=False):
            super().__init__()
            gazezoo.load_pretrained(self.trunk, pretrained, offline)

    def train(backbone, **options):
        settings = {"steps": 1, "image_size": 16, "lr": 1e-9}
        return gazezoo.train(
            backbone=backbone, method="msa", dataset="table", data=table, out="run", settings=settings, **options
        )

    for backbone in ("tiny", "remote"):
        with pytest.raises(GazezooError, match=r"--weights FILE.*--no-pretrained"):
            train(backbone)
    torch.save({"other": torch.zeros(1)}, "wrong.pt")
    with pytest.raises(GazezooError, match="not for this backbone"):
        train("remote", weights="wrong.pt")
    torch.save((start := Tiny().trunk).state_dict(), "right.pt")
    trained = gazezoo.load_model(train("remote", weights="right.pt")).task.backbone.trunk
    torch.testing.assert_close(trained[0].weight, start[0].weight)


def test_a_finished_run_is_kept_and_a_changed_one_is_refused(table, tmp_path):
    weights = train_on(table, tmp_path / "run") / "model.safetensors"
    stamp = weights.stat().st_mtime_ns
    train_on(table, tmp_path / "run")
    with pytest.raises(GazezooError, match="differs in: lr"):
        train_on(table, tmp_path / "run", lr=0.5)
    with pytest.raises(GazezooError, match="decodes otherwise"):
        train_on(table, tmp_path / "run", "static-avg")
    write_rows(table, [row | {"pitch_deg": 1} for row in read_rows(table)])
    with pytest.raises(GazezooError, match="differs in: data"):
        train_on(table, tmp_path / "run")
    assert weights.stat().st_mtime_ns == stamp


@pytest.mark.parametrize("name", ["run.json", "checkpoint.pt", "curves.csv"])
def test_someone_elses_files_are_not_overwritten(table, tmp_path, name):
    (tmp_path / name).write_text("[]")
    with pytest.raises(GazezooError, match=f"{name} already exists"):
        train_on(table, tmp_path)


def test_accumulation_gives_the_whole_batchs_step(table, tmp_path):
    settings = {"backbone.norm": "instance", "precision": "fp32", "batch_size": 9, "lr": 0.01}
    for passes in (1, 2):
        train_on(table, tmp_path / str(passes), accumulate=passes, **settings)
    whole, halves = (pd.read_csv(tmp_path / name / "curves.csv").drop(columns="seconds") for name in "12")
    pd.testing.assert_frame_equal(whole, halves, rtol=1e-3)


def test_the_average_trails_the_weights_and_gives_them_back():
    layer = torch.nn.Linear(1, 1)
    average = Average(layer, 0.25)
    for step in range(1, 1001):
        layer.bias.data.fill_(step)
        average.update(step)
    with average.applied():
        assert layer.bias.item() == pytest.approx(800, abs=5)
    assert layer.bias.item() == 1000


def test_schedule_and_step_counts():
    recipe = Recipe(epochs=2, batch_size=10, lr=1, schedule="cosine", warmup=0.1)
    assert [learning_rate(recipe, step, 100) for step in (0, 4, 50, 100)] == pytest.approx([0.1, 0.5, 0.5, 0])
    assert [step_counts(recipe, examples) for examples in (5, 20, 21, 22)] == [(1, 2), (2, 4), (2, 4), (3, 6)]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize("method", ["msa", "gaze360-lstm"])
def test_cuda_training_repeats_and_its_model_agrees_with_the_cpu(table, tmp_path, method, precision):
    one, two = (train_on(table, tmp_path / name, method, device="cuda", precision=precision) for name in "ab")
    assert same_weights(one, two)
    gpu = gazezoo.evaluate(one, dataset="table", data=table, device="cuda", precision=precision)
    cpu = gazezoo.evaluate(one, dataset="table", data=table, device="cpu", precision="fp32")
    assert gpu.rows[0].error_deg == pytest.approx(cpu.rows[0].error_deg, abs=0.25)


def test_a_refusal_names_the_setting_that_differs(table):
    train_on(table, "run")
    with pytest.raises(GazezooError, match=r"differs in: head\.sigma_start\."):
        train_on(table, "run", **{"head.sigma_start": None})
