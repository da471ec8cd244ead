import runpy
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image, ImageOps
from skimage.data import astronaut

import gazezoo
from gazezoo import GazezooError, Predictor
from gazezoo.data.feed import SplitFeed
from gazezoo.runtime.device import Runtime
from support import BRIEF, errors_deg, json_lines, model_of, read_rows, sets, source_of, train_on, untrained, write_rows

HEAD = ["head_yaw_deg", "head_pitch_deg"]


@pytest.mark.parametrize("head_pose", ["unused", "input", "side-task"])
def test_it_trains_scores_predicts_and_exports_with_one_answer(eyes, cli, head_pose):
    settings = {"task.head_pose": head_pose, "image_size": "30x18", "precision": "fp32"}
    folder = train_on(eyes, "run", "two-eyes", **settings)
    rows = [row for row in read_rows(eyes) if row["patch"] == "left"]
    scored = gazezoo.evaluate(folder, dataset="table", data=eyes, split="all", precision="fp32").rows[0]
    assert scored.samples == len(rows)

    columns = HEAD if head_pose == "input" else []
    examples = [
        {patch: eyes.with_name(row["image"].replace("left", patch)) for patch in ("left", "right")}
        | {name: float(row[name]) for name in columns}
        for row in rows
    ]
    predictions = [found for (found,) in Predictor(folder, cropped=True, precision="fp32").batch(examples)]
    assert errors_deg(predictions, rows).mean() == pytest.approx(scored.error_deg, abs=1e-3)
    expected = [prediction.gaze for prediction in predictions]

    for given in (eyes, eyes.parent):
        status, out, err = cli("predict", folder, given, "--cropped", "--precision", "fp32")
        if columns and given.is_dir():
            assert status == 2
            assert "needs head_yaw_deg and head_pitch_deg" in err
        else:
            np.testing.assert_allclose([row["gaze"] for row in json_lines(out)], expected, atol=1e-4)

    inputs = {name: np.float32([example[name] for example in examples]) for name in columns}
    for patch in ("left", "right"):
        inputs[patch] = np.stack([Image.open(one[patch]).resize((30, 18), Image.BILINEAR) for one in examples])
    session = onnxruntime.InferenceSession(gazezoo.export(folder, "model.onnx"))
    assert [given.name for given in session.get_inputs()] == ["left", "right", *columns]
    np.testing.assert_allclose(session.run(["gaze"], inputs)[0], expected, atol=1e-4)


def test_it_learns_what_only_the_head_pose_can_tell(eyes):
    write_rows(eyes, [row | {"yaw_deg": row["head_yaw_deg"], "pitch_deg": 0} for row in read_rows(eyes)])
    errors = {}
    for head_pose in ("unused", "input"):
        folder = train_on(eyes, head_pose, "two-eyes", steps=120, lr=0.005, **{"task.head_pose": head_pose})
        errors[head_pose] = gazezoo.evaluate(folder, dataset="table", data=eyes).rows[0].error_deg
    assert errors["input"] < 4 < 10 < errors["unused"]


def test_the_side_task_skips_rows_without_a_head_pose():
    model = gazezoo.create_model("tiny", "two-eyes", image_size=16, settings={"task.head_pose": "side-task"}).eval()
    views, labels = torch.rand(2, 2, 3, 16, 16), torch.tensor([[0.0, 0, -1]] * 2)
    losses = [
        model.loss(views, labels, head_yaw_deg=torch.tensor(yaw), head_pitch_deg=torch.zeros(2))
        for yaw in ([torch.nan, torch.nan], [30.0, torch.nan])
    ]
    guess = model.outputs(model.maps(batch := model.batch(views)), batch.plan)["head_direction"][0, 0]
    expected = 0.1 * (guess - torch.tensor([-0.5, 0, -(0.75**0.5)])).abs().mean()
    assert (losses[1] - losses[0]).item() == pytest.approx(expected.item(), abs=1e-6)


def test_a_pairs_label_is_between_its_eyes_and_a_lone_eye_is_no_example(eyes):
    rows = read_rows(eyes)
    labels = [(10, 0), (20, 0), (7, 0), ("", "")]
    for row, (yaw, pitch) in zip(rows, labels, strict=False):
        row |= {"yaw_deg": yaw, "pitch_deg": pitch}
    del rows[4]
    feed = SplitFeed(source_of(path=write_rows(eyes, rows)), model_of("two-eyes"), "train", Runtime.alone())
    assert len(feed.rows) == 23
    assert gazezoo.geometry.to_angles(feed.batch(feed.rows[:2]).labels).yaw_deg.tolist() == pytest.approx([15, 7])


def test_data_without_both_eyes_is_a_cell_that_says_so(table):
    results = gazezoo.bench(
        backbones=["tiny"], methods=["two-eyes", "static"], seeds=1, dataset="table", data=table, settings=BRIEF
    )
    assert "needs both eyes" in results.rows[0].reason


def test_crops_in_a_folder_are_paired_by_name(eyes, cli):
    untrained("two-eyes", "eye").save("model")
    eyes.with_name("p0_0_right.png").unlink()
    status, out, err = cli("predict", "model", eyes.parent, "--cropped", "--draw", "drawn")
    assert (status, len(json_lines(out)), len(list(Path("drawn").iterdir()))) == (1, 39, 39)
    assert "p0_0_left.png: no right crop" in err
    Image.new("RGB", (9, 9)).save(eyes.with_name("leftover.png"))
    status, _, err = cli("predict", "model", eyes.parent, "--cropped")
    assert status == 2
    assert "leftover.png is not named as one" in err


def test_a_photo_gives_each_eye_to_its_own_view_with_the_head_pose(yunet):
    predictor = Predictor(untrained("two-eyes", "eye", "normalized", **{"task.head_pose": "input"}), precision="fp32")
    seen = []
    run = predictor.engine.model.task.maps
    predictor.engine.model.task.maps = lambda batch: run(seen.append(batch) or batch)
    portrait = np.array(astronaut()[:300, 100:360])
    # The person's left eye is on the picture's right.
    portrait[:, 126:, 2] = 255
    for picture in (Image.fromarray(portrait), ImageOps.mirror(Image.fromarray(portrait))):
        assert len(predictor(picture)) == 1
    plain, mirrored = (batch.images[batch.index[0], 2].mean((1, 2)) for batch in seen)
    assert plain[0] > 0.95 > 0.8 > plain[1]
    assert mirrored[1] > 0.95 > 0.8 > mirrored[0]
    assert all(batch.plan.inputs["head"][0, 0, 2] < -0.9 for batch in seen)
    with pytest.raises(GazezooError, match="A box is not enough"):
        predictor(picture, boxes=[(0, 0, 9, 9)])


def test_the_head_pose_from_a_face_has_the_labels_signs(monkeypatch):
    from gazezoo.inference.head_pose import _FACE_MM
    from gazezoo_plugins.datasets.synthetic.scene import rotation

    turned = _FACE_MM @ rotation(np.array([25.0]), np.array([-10.0]))[0].T + (0, 0, 600)
    points = 800 * turned[:, :2] / turned[:, 2:] + (400, 300)

    @gazezoo.register("detector", "known")
    class Known(gazezoo.Detector):
        def detect(self, image):
            return [gazezoo.Face((300, 200, 500, 400), points)]

    predictor = Predictor(untrained("two-eyes", "eye", "normalized", **{"task.head_pose": "input"}), detector="known")
    cells = []
    crop = predictor.engine.crop
    monkeypatch.setattr(predictor.engine, "crop", lambda image, given: crop(image, cells.append(given) or given))
    predictor(Image.new("RGB", (800, 600)))
    assert [np.mean([one[name] for one in cells]) for name in HEAD] == pytest.approx([25, -10], abs=1.5)


def test_it_works_on_columbias_eyes(shared, cli, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["unpack.py", "columbia"])
    runpy.run_path(shared / "data" / "columbia" / "unpack.py", run_name="__main__")
    data = ("--dataset", "table", "--data", "columbia/eyes.csv")
    settings = {"steps": 400, "batch_size": 32, "lr": 0.003, "task.head_pose": "input", "erase": 0}
    train = ("train", "--backbone", "whole", "--method", "two-eyes", "--image-size", "36x24", "--no-pretrained")
    assert cli(*train, *data, "--out", "run", *sets(settings))[0] == 0
    row = gazezoo.evaluate("run", dataset="table", data="columbia/eyes.csv").rows[0]
    # Always answering straight ahead gives 12.0°.
    assert (row.samples, row.error_deg < 10) == (420, True)
    assert len(json_lines(cli("predict", "run", "columbia/eyes.csv", "--cropped")[1])) == 2939
    assert cli("export", "run", "--out", "eyes.onnx")[0] == 0
