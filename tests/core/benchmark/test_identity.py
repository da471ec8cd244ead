"""A result is named by what made it: what trains again, what is only scored again, and what is reused."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from torch import nn

import gazezoo
from gazezoo.runtime import device
from support import BRIEF, read_rows, sets, train_on, write_rows


def bench(table, settings=None, **arguments):
    arguments = {"backbones": ["tiny"], "methods": ["static"], "seeds": 1, "out": "out", **arguments}
    return gazezoo.bench(dataset="table", data=table, settings=BRIEF | (settings or {}), **arguments)


def counts():
    """How many trainings and evaluations the folder holds."""
    return len(list(Path("out/jobs").iterdir())), len(list(Path("out/predictions").iterdir()))


def edit(table, change, split=None):
    write_rows(table, [row | change(row) if split in (None, row["split"]) else row for row in read_rows(table)])


def register_net(activation=nn.ReLU, width=8):
    @gazezoo.register("backbone", "my-net")
    class Net(gazezoo.Backbone):
        def __init__(self, **settings):
            super().__init__(nn.Sequential(nn.Conv2d(3, width, 3), activation()), width, **settings)


@pytest.mark.parametrize("change", [{"activation": nn.Tanh}, {"width": 256}])
def test_an_edited_plugin_trains_again_and_never_shares_a_row_with_the_old_one(table, change):
    register_net()
    old = bench(table, backbones=["my-net"]).rows[0]
    register_net()
    assert bench(table, backbones=["my-net"]).rows[0] == old
    register_net(**change)
    assert bench(table, backbones=["my-net"], seeds=2).rows[0].seeds == 2
    assert counts() == (3, 3)


def test_eval_predict_and_train_say_that_the_code_has_changed(table, cli):
    register_net()
    data = ("--dataset", "table", "--data", table)
    train = ("train", "--backbone", "my-net", "--method", "static", *data, "--out", "run", *sets(BRIEF))
    predict = ("predict", "run", table.with_name("p0_0.png"), "--cropped")
    cli(*train)
    assert "changed" not in cli("eval", "run", *data)[2] + cli(*predict)[2]

    register_net(nn.Tanh)
    changed = "The code of the backbone 'my-net' has changed"
    assert changed in json.loads(cli("eval", "run", *data, "--json")[1])["notes"][0]
    assert changed in cli(*predict)[2]
    status, _, err = cli(*train)
    assert status == 2
    assert "differs in: the backbone's code" in err
    assert cli(*train, "--force")[0] == 0
    assert "changed" not in cli(*predict)[2]

    register_net(width=256)
    status, _, err = cli(*predict)
    assert status == 2
    assert changed in err


def test_code_that_changes_after_planning_is_not_filed_under_the_old_name(table):
    register_net()
    grid = gazezoo.Bench(backbones=["my-net"], methods=["static"], seeds=1, dataset="table", data=table, settings=BRIEF)
    register_net(nn.Tanh)
    assert "changed after this training was planned" in grid.run().rows[0].reason


def test_an_edited_dataset_gets_new_pixels_and_a_new_training(table):
    def register(turn):
        @gazezoo.register("dataset", "turned")
        class Turned(type(gazezoo.create_part(gazezoo.Dataset, "table", data=table))):
            def read(self, image, size):
                return super().read(image, size).rotate(turn)

    errors = []
    for turn in (0, 180):
        register(turn)
        results = gazezoo.bench(
            backbones=["tiny"], methods=["static"], seeds=1, dataset="turned", data=table, out="out", settings=BRIEF
        )
        errors.append(results.rows[0].error_deg)
    assert counts() == (2, 2)
    assert errors[0] == bench(table, out="plain").rows[0].error_deg != errors[1]


def test_a_copy_of_the_data_in_another_order_and_with_a_note_is_the_same_data(table, tmp_path):
    before = bench(table).rows[0]
    copy = shutil.copytree(table.parent, tmp_path / "copy", copy_function=shutil.copy) / table.name
    write_rows(copy, [row | {"note": "checked"} for row in read_rows(copy)])
    shutil.rmtree(table.parent)
    assert bench(copy).rows[0] == before
    assert counts() == (1, 1)
    # Predictions cite their rows' numbers, so they are written again.
    assert bench(write_rows(copy, read_rows(copy)[::-1])).rows[0].error_deg == pytest.approx(before.error_deg, abs=0.01)
    assert counts() == (1, 2)


def test_absolute_image_paths_move_with_the_data(table, tmp_path):
    edit(table, lambda row: {"image": table.with_name(row["image"])})
    bench(table)
    moved = table.parent.rename(tmp_path / "moved") / table.name
    edit(moved, lambda row: {"image": moved.with_name(Path(row["image"]).name)})
    bench(moved)
    assert counts() == (1, 2)


@pytest.mark.parametrize("change", ["label", "image", "row"])
def test_changed_test_data_is_scored_again_without_training(table, change):
    before = bench(table).rows[0]
    if change == "label":
        edit(table, lambda row: {"yaw_deg": 0}, "test")
    elif change == "image":
        Image.new("RGB", (16, 16), "white").save(table.with_name("p4_0.png"))
    else:
        write_rows(table, read_rows(table)[:-1])
    after = bench(table).rows[0]
    assert counts() == (1, 2)
    assert after.error_deg == bench(table, out="fresh").rows[0].error_deg != before.error_deg


def test_an_image_that_changes_under_its_old_size_and_time_is_noticed(table):
    for name, colour in (("p0_0.png", "black"), ("other.png", "white")):
        Image.new("RGB", (16, 16), colour).save(table.with_name(name), compress_level=0)
    image = table.with_name("p0_0.png")
    bench(table)
    status = image.stat()
    image.write_bytes(table.with_name("other.png").read_bytes())
    os.utime(image, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert image.stat().st_size == status.st_size
    assert bench(table).rows[0].error_deg == bench(table, out="fresh", cache=False).rows[0].error_deg
    assert counts() == (2, 2)


def test_stating_a_licence_trains_nothing_and_reaches_the_models(table):
    stated = {"dataset.licence": "CC0", "dataset.crop": "eye", "dataset.label_frame": "head"}
    for settings in ({}, stated, {}):
        bench(table, settings, methods=["msa-avg", "msa"])
        train_on(table, "run", **settings)
    assert counts() == (1, 2)
    folders = [Path("run/model"), *Path("out").glob("jobs/*/model*")]
    configs = [gazezoo.load_model(folder).config for folder in folders]
    assert [(c.licence, c.crop, c.label_frame) for c in configs] == [("Training data: CC0.", "eye", "head")] * 3


def test_force_trains_again_and_keeps_the_earlier_work(table):
    bench(table, methods=["static", "linear"])
    before = {path.relative_to("out"): path.stat().st_mtime_ns for path in Path("out").rglob("*.*") if path.is_file()}
    bench(table, force=True)
    (earlier,) = Path("out/earlier").iterdir()
    kept = {name: next(filter(Path.exists, [earlier / name, "out" / name])).stat().st_mtime_ns for name in before}
    assert {name: time for name, time in kept.items() if name.name != ".lock"}.items() <= before.items()
    assert len(list(earlier.glob("jobs/*/model"))) == 1
    assert counts() == (2, 2)


def test_auto_is_named_as_the_precision_that_it_chose_and_keeps_it_on_another_machine(table, monkeypatch):
    monkeypatch.setattr(device, "_best_precision", lambda _: "fp32")
    bench(table)
    bench(table, precision="fp32")
    monkeypatch.setattr(device, "_best_precision", lambda _: "bf16")
    assert not bench(table).notes
    assert counts() == (1, 1)
    assert "different precisions: bf16 and fp32" in bench(table, seeds=2).notes[0]
    bench(table, precision="bf16")
    assert counts() == (3, 3)


def test_other_starting_weights_under_the_same_name_train_again(table):
    @gazezoo.register("backbone", "loaded")
    class Loaded(gazezoo.Backbone):
        def __init__(self, pretrained=False):
            super().__init__(nn.Conv2d(3, 4, 3), 4)
            gazezoo.load_pretrained(self.trunk, pretrained, dict)

    for name, seed in (("a.pt", 0), ("b.pt", 0), ("a.pt", 1)):
        torch.manual_seed(seed)
        torch.save(nn.Conv2d(3, 4, 3).state_dict(), "weights.pt")
        bench(table, {"pretrained": True}, backbones=["loaded"], weights=shutil.copy("weights.pt", name))
    assert counts() == (2, 2)


@pytest.mark.parametrize("methods", [["static"], ["basis-mean"]])
def test_a_mistyped_probe_setting_is_refused_whether_or_not_a_method_is_probed(methods):
    settings = {"dataset.train": 2, "dataset.val": 1, "dataset.test": 1, "probe.shots": 5, **BRIEF}
    assert gazezoo.Bench(backbones=["tiny"], methods=methods, settings=settings).jobs
    with pytest.raises(gazezoo.GazezooError, match="'nonsense'"):
        gazezoo.Bench(backbones=["tiny"], methods=methods, settings=settings | {"probe.nonsense": 1})
