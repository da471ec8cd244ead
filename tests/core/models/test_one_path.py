"""Validation, eval, bench, predict and export run one module, whatever a plugin does in it."""

import copy
import json
import pickle
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from torch import nn

import gazezoo
from gazezoo import GazezooError
from gazezoo.runtime import device
from gazezoo.testing import check_part
from support import BRIEF, errors_deg, read_rows, train_on, untrained, vector


class Outputs(gazezoo.GazeTask):
    def outputs(self, maps, plan):
        outputs = super().outputs(maps, plan)
        return {**outputs, "values": outputs["values"] + torch.tensor([0.5, 0])}


class Maps(gazezoo.GazeTask):
    def maps(self, batch):
        return super().maps(batch) * 30


class MapsAcrossViews(gazezoo.GazeTask):
    def maps(self, batch):
        maps = super().maps(batch)
        return 30 * (maps - maps.mean(1, keepdim=True))


class Forward(gazezoo.GazeTask):
    def forward(self, batch):
        outputs = self.outputs(self.maps(batch), batch.plan)
        return self.step({**outputs, "values": outputs["values"] + 0.5}, batch.labels, batch.plan.counted)


def pixels_of(table, rows):
    return np.stack([gazezoo.read_image(table.with_name(row["image"])) for row in rows])


@pytest.mark.parametrize(
    ("task", "method"), [(Outputs, "linear"), (Maps, "linear"), (Forward, "linear"), (MapsAcrossViews, "msa-avg-seq")]
)
def test_every_path_gives_one_number(table, caplog, task, method):
    gazezoo.register("task", "mine")(task)
    settings = BRIEF | {"task": "mine", "precision": "fp32", "eval.split": "val"}
    data = {"dataset": "table", "data": table}
    benched = gazezoo.bench(backbones=["tiny"], methods=[method], seeds=1, out="out", settings=settings, **data)
    (folder,) = Path("out").glob("jobs/*/model")
    rows = [row for row in read_rows(table) if row["split"] == "val"]
    predictor = gazezoo.Predictor(folder, cropped=True, precision="fp32")
    predicted = list(predictor.sequence(table.with_name(row["image"]) for row in rows))

    images = pixels_of(table, rows)
    if method != "linear":
        images = images[np.clip(np.arange(9)[:, None] + np.arange(-3, 4), 0, 8)]
    (exported,) = onnxruntime.InferenceSession(gazezoo.export(folder, "a.onnx")).run(["gaze"], {"images": images})
    plain = gazezoo.load_model(folder).network(torch.from_numpy(images).movedim(-1, -3)).direction
    for directions in (exported, plain.detach()):
        np.testing.assert_allclose(directions, [p.gaze for p in predicted], atol=1e-4)
    errors = [
        json.loads((folder / "config.json").read_text())["origin"]["validation"],
        gazezoo.evaluate(folder, split="val", precision="fp32", **data).rows[0].error_deg,
        errors_deg(predicted, rows).mean().item(),
    ]
    assert errors == pytest.approx([benched.rows[0].error_deg] * 3, abs=0.01)
    assert ("answers otherwise in `forward`" in caplog.text) == (task is Forward)


def test_the_costs_count_what_a_hook_computes(table):
    @gazezoo.register("task", "twice")
    class Twice(gazezoo.GazeTask):
        def maps(self, batch):
            return super().maps(batch) + super().maps(batch)

    methods = ["linear", {"name": "linear", "label": "twice", "set": {"task": "twice"}}]
    gazezoo.register("suite", "both")({"backbones": "tiny", "methods": methods, "seeds": 1})
    once, twice = gazezoo.bench("both", dataset="table", data=table, settings=BRIEF).rows[:8:4]
    assert twice.macs == 2 * once.macs - 32 * 2


@pytest.mark.parametrize("use", ["evaluate", "predictor", "export"])
def test_the_callers_model_is_untouched(table, use):
    model = untrained("static", **{"backbone.dropout": 0.5})
    expected = gazezoo.evaluate(model, dataset="table", data=table, precision="bf16").rows[0].error_deg
    model.task.train()
    before = copy.deepcopy(model.task.state_dict())
    if use == "evaluate":
        assert gazezoo.evaluate(model, dataset="table", data=table, precision="bf16").rows[0].error_deg == expected
    elif use == "predictor":
        gazezoo.Predictor(model, cropped=True, precision="bf16")(table.with_name("p0_0.png"))
    else:
        gazezoo.export(model, "model.onnx")
    torch.testing.assert_close(model.task.state_dict(), before, atol=0, rtol=0, check_stride=True)
    assert all(module.training for module in model.task.modules())
    assert model.task.backbone.precision == torch.float32


def test_a_timm_upgrade_cannot_change_a_saved_models_input_statistics(monkeypatch):
    untrained("static", backbone="timm/test_vit", image_size=32).save("model")
    images = torch.rand(2, 3, 32, 32)
    expected = gazezoo.load_model("model").network(images).direction
    assert json.loads(Path("model/config.json").read_text())["model"]["input"]["mean"] == [0.5] * 3
    create_model = timm.create_model

    def upgraded(*arguments, **options):
        return create_model(*arguments, **options, pretrained_cfg_overlay={"mean": (0, 0, 0), "std": (9, 9, 9)})

    monkeypatch.setattr(timm, "create_model", upgraded)
    assert gazezoo.create_model("timm/test_vit", "static", image_size=32).task.backbone.std.max() == 9
    assert torch.equal(gazezoo.load_model("model").network(images).direction, expected)


class Block(nn.Module):
    """Legal PyTorch that a shortcut could trip over."""

    def __init__(self, habit):
        super().__init__()
        self.habit = habit
        self.first, self.norm = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8)
        self.second = nn.Conv2d(8, 8, 3, padding=1, bias=False)
        self.relu6 = nn.ReLU6(inplace=True)

    def forward(self, images):
        maps = self.norm(self.first(images))
        if self.habit == "adds to a ReLU6 in place":
            result = self.relu6(self.second(maps))
            result += maps
            return result
        if self.habit == "views a weight":
            weight = self.second.weight
            return nn.functional.conv2d(maps, weight - weight.view(8, -1).mean(1)[:, None, None, None])
        if self.habit == "views a map":
            return self.second(maps) * maps.view(len(maps), -1).mean(1)[:, None, None, None]
        if self.habit == "reads its norm's weight":
            return self.second(maps) * self.norm.weight[:, None, None]
        if self.habit == "uses torch.func":
            return maps + torch.func.grad(lambda given: self.relu6(self.second(given)).sum())(maps)
        if self.habit == "takes a gradient":
            with torch.enable_grad():
                given = maps.detach().requires_grad_()
                (slope,) = torch.autograd.grad(self.second(given).square().sum(), given)
            return self.second(maps + slope)
        with torch.autocast("cpu", enabled=False):
            return self.second(maps.float())


HABITS = [
    "adds to a ReLU6 in place",
    "views a weight",
    "views a map",
    "reads its norm's weight",
    "uses torch.func",
    "takes a gradient",
    "has a float32 island",
]


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("habit", HABITS)
def test_legal_pytorch_works_on_the_fast_path(table, habit, precision):
    @gazezoo.register("backbone", "legal")
    class Legal(gazezoo.Backbone):
        def __init__(self):
            super().__init__(Block(habit), 8)

    if precision == "fp32":
        assert "folding" in check_part("backbone", "legal")
    data = {"dataset": "table", "data": table, "precision": precision}
    folder = gazezoo.train(backbone="legal", method="msa-avg", out="run", settings=BRIEF, **data)
    rows = [row for row in read_rows(table) if row["split"] == "test"]
    found = gazezoo.Predictor(folder, cropped=True, precision=precision).batch(
        table.with_name(r["image"]) for r in rows
    )
    plain = gazezoo.load_model(folder).network(torch.from_numpy(pixels_of(table, rows)).movedim(-1, -3))
    truth = torch.stack([vector(row["yaw_deg"], row["pitch_deg"]) for row in rows])
    expected = gazezoo.geometry.angular_error_deg(plain.direction, truth).mean().item()
    errors = [errors_deg([one for (one,) in found], rows).mean(), gazezoo.evaluate(folder, **data).rows[0].error_deg]
    assert errors == pytest.approx([expected] * 2, abs=0.01 if precision == "fp32" else 1)


def test_auto_falls_back_to_float32_for_a_part_that_needs_it(table, monkeypatch):
    @gazezoo.register("backbone", "tiny")
    class ThroughNumPy(gazezoo.Backbone):
        def __init__(self):
            super().__init__(nn.Conv2d(3, 4, 3), 4)

        def feature_map(self, images):
            maps = self.trunk(images)
            return maps * torch.from_numpy(maps.detach().numpy() > 0)

    monkeypatch.setattr(device, "_best_precision", lambda _: "bf16")
    assert gazezoo.load_model(train_on(table, "auto")).config.origin["runtime"]["precision"] == "fp32"
    with pytest.raises(GazezooError, match=r"cannot run in bf16.*--precision fp32"):
        train_on(table, "asked", precision="bf16")


def test_a_model_learns_in_a_users_own_loop_and_then_works_everywhere(table):
    model = gazezoo.create_model("whole", "static-wavg", image_size=24, settings={"head.relu": False})
    rows = read_rows(table)
    crops = torch.from_numpy(pixels_of(table, rows)).permute(0, 3, 1, 2)
    labels = torch.stack([vector(row["yaw_deg"], row["pitch_deg"]) for row in rows])
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(80):
        optimizer.zero_grad()
        model.loss(crops, labels).backward()
        optimizer.step()
    error = gazezoo.geometry.angular_error_deg(model.eval()(crops).direction, labels).mean().item()
    assert error < 8

    gazezoo.Model.of(model, crop="face", label_frame="camera-ray").save("mine")
    for given in (model, pickle.loads(pickle.dumps(model)), "mine"):
        scored = gazezoo.evaluate(given, dataset="table", data=table, split="all", precision="fp32")
        assert scored.rows[0].error_deg == pytest.approx(error, abs=0.1)


@pytest.mark.parametrize("method", ["msa", "msa-seq", "l2cs", "two-eyes", "basis-confidence"])
def test_create_model_is_a_plain_module(method):
    model = gazezoo.create_model("tiny", method, image_size="24x16")
    assert model.training
    with torch.autocast("cpu"):
        gaze = model(torch.rand(2, len(model.roles), 3, 16, 24))
    assert (gaze.direction.shape, gaze.direction.dtype) == ((2, 3), torch.float32)
    gaze.yaw_deg.sum().backward()
    assert model.task.backbone.trunk[0].weight.grad.abs().sum() > 0
    assert not torch.equal(next(model.parameters()), next(gazezoo.create_model("tiny", method).parameters()))


@pytest.mark.parametrize(
    ("method", "shape", "message"),
    [
        ("msa", (2, 3, 3, 8, 8), "takes 4 views"),
        ("two-eyes", (2, 3, 8, 8), "left and right"),
        ("msa", (3, 8, 8), "Views"),
    ],
)
def test_a_model_refuses_views_that_are_not_its_own(method, shape, message):
    with pytest.raises(GazezooError, match=message):
        gazezoo.create_model("tiny", method, image_size=8)(torch.rand(shape))


def test_the_manuals_own_loop_runs():
    manual = (Path(__file__).parents[3] / "docs" / "training.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(code, {})
    assert gazezoo.load_model("mine").config.crop == "face"


@pytest.mark.parametrize("change", ["activation", "setting", "layers"])
def test_a_module_that_was_changed_is_not_saved_as_one_that_was_not(change):
    model = gazezoo.create_model("tiny", "static", image_size=16)
    if change == "activation":
        model.task.backbone.trunk[2] = nn.SiLU()
    elif change == "setting":
        model.task.head.relu = False
    else:
        model.task.head.linear = nn.Sequential(nn.Dropout(), model.task.head.linear)
    with pytest.raises(GazezooError, match="would open as another"):
        gazezoo.Model.of(model).save("mine")
    assert not Path("mine").exists()


def test_a_model_refuses_pixels_and_labels_that_cannot_be_meant():
    model = gazezoo.create_model("tiny", "static", image_size=16)
    with pytest.raises(GazezooError, match="Divide these by 255"):
        model(255 * torch.rand(2, 3, 16, 16))
    for shape in ((1, 3), (2, 2)):
        with pytest.raises(GazezooError, match=r"unit vectors \[2, 3\]"):
            model.loss(torch.rand(2, 3, 16, 16), torch.ones(shape))


def test_a_task_keeps_its_own_measure_of_the_same_predictions(table, caplog):
    @gazezoo.register("task", "mine")
    class OwnMeasure(gazezoo.GazeTask):
        def forward(self, batch):
            step = super().forward(batch)
            return gazezoo.Step(step.loss, 100 * step.score)

    assert "all paths agree" in check_part("task", "mine")
    folder = train_on(table, "run", "linear", task="mine")
    error = gazezoo.evaluate(folder, dataset="table", data=table, split="val").rows[0].error_deg
    assert gazezoo.load_model(folder).config.origin["validation"] == pytest.approx(100 * error, rel=1e-3)
    assert "answers otherwise" not in caplog.text


@pytest.mark.parametrize("habit", ["lazy layers", "its own statistics", "a setting called revision"])
def test_a_backbone_may_have(table, habit):
    @gazezoo.register("backbone", "tiny")
    class Odd(gazezoo.Backbone):
        def __init__(self, revision: str = "main"):
            super().__init__(nn.LazyConv2d(4, 3) if habit == "lazy layers" else nn.Conv2d(3, 4, 3), 4)
            if habit == "its own statistics":
                self.mean = torch.tensor(0.5)
                self.register_buffer("std", torch.full((1, 3, 1, 1), 0.25))
            if habit == "a setting called revision":
                self.revision = revision

    folder = train_on(table, "run", "static-avg", precision="fp32")
    assert train_on(table, "run", "static-avg", precision="fp32") == folder
    error = gazezoo.evaluate(folder, dataset="table", data=table, split="val", precision="fp32").rows[0].error_deg
    assert gazezoo.load_model(folder).config.origin["validation"] == pytest.approx(error, abs=1e-3)
