"""`rendered-eyes` and the eye locator, on pictures that need no renderer."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from skimage import data

import gazezoo
import gazezoo_plugins
from gazezoo import GazezooError, Predictor
from support import json_lines, noise, untrained

#: In skimage's public-domain portrait, by YuNet.
ASTRONAUT_EYES = [[203.5, 101], [246.5, 104]]


@pytest.fixture
def photo():
    Image.fromarray(data.astronaut()).save("photo.png")
    return "photo.png"


def test_a_photo_needs_no_extra_and_no_network(photo):
    program = """
import socket, sys
sys.modules.update(dict.fromkeys(["cv2", "av", "numba", "scipy", "onnxruntime"]))
socket.socket.connect = None
from gazezoo.cli.main import main
main(["predict", "rendered-eyes", "photo.png", "--draw", "arrows.png"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "1 rows from 1 frames.")
    (row,) = json_lines(done.stdout)
    assert np.abs(np.subtract(row["eyes"], ASTRONAUT_EYES)).max() < 3
    # She looks into the lens.
    assert row["off_lens_deg"] < 12
    assert row["eyes_open"] > 0.4
    drawn = np.asarray(Image.open("arrows.png"))
    assert all(drawn[round(y), round(x)].tolist() == [255, 59, 48] for x, y in row["eyes"])


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "coins", "text", "clock"])
def test_a_picture_without_a_person_has_no_row(name):
    assert Predictor("rendered-eyes")(Image.fromarray(getattr(data, name)())) == []


@pytest.mark.parametrize("size", [(1, 1), (9, 200), (5000, 12)])
def test_a_picture_of_any_shape_is_searched(size):
    assert Predictor("rendered-eyes")(noise(1, size)[0]) == []


@pytest.mark.parametrize("eyes", [[[300, 400], [360, 400]], [[-900, 0], [1e5, 0]], [[5, 5], [8, 5]]])
def test_a_guess_where_there_are_no_eyes_gives_no_row_and_says_so(photo, eyes, caplog):
    assert Predictor("rendered-eyes")(photo, boxes=[eyes]) == []
    assert "no eyes were found" in caplog.text


def test_rows_can_be_fed_back_and_a_box_alone_is_refused(photo, cli):
    first = cli("predict", "rendered-eyes", photo)[1]
    Path("rows.jsonl").write_text(first)
    (again,) = json_lines(cli("predict", "rendered-eyes", photo, "--boxes", "rows.jsonl")[1])
    assert again["gaze"] == pytest.approx(json.loads(first)["gaze"], abs=0.01)
    for line, message in (({"box": [1, 2, 30, 40]}, "A box is not enough"), ({"track": 1}, "line 1")):
        Path("rows.jsonl").write_text(json.dumps(line))
        status, _, err = cli("predict", "rendered-eyes", photo, "--boxes", "rows.jsonl")
        assert (status, message in err) == (2, True)


def test_yunet_and_the_near_detector_lead_to_the_same_eyes(photo, yunet):
    (near,), (far,) = (Predictor("rendered-eyes", detector=name)(photo) for name in ("near", "yunet"))
    assert np.abs(np.subtract(near.eyes, far.eyes)).max() < 0.5


def test_a_face_whose_eyes_cannot_be_located_is_not_confident():
    @gazezoo.register("detector", "sure")
    class Sure(gazezoo.Detector):
        def detect(self, image):
            return [gazezoo.Face((20, 20, 120, 150), np.array([[50, 70], [90, 70], [70, 95], [55, 115], [85, 115]]))]

    (face,) = Predictor("rendered-eyes", detector="sure")(Image.new("RGB", (160, 160), "grey"))
    assert (face.eyes, face.uncertainty_deg) == (None, 45)


def test_another_model_falls_back_on_near_faces_only_where_yunet_cannot_be_had(photo, monkeypatch, caplog):
    monkeypatch.setenv("GAZEZOO_YUNET", "mistyped.onnx")
    with pytest.raises(GazezooError, match="mistyped"):
        Predictor(untrained())(photo)
    monkeypatch.delenv("GAZEZOO_YUNET")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    (face,) = Predictor(untrained())(photo)
    assert face.box[0] < 203 < 246 < face.box[2]
    assert "only near faces" in caplog.text


def test_a_mirror_image_has_exactly_the_mirrored_answer_with_or_without_head_pose():
    network = gazezoo.load_model("rendered-eyes").network
    views = torch.rand(3, 2, 1, 32, 48)
    for yaw in (None, torch.tensor([20.0, 0, -5])):
        poses = [{} if yaw is None else {"head_yaw_deg": sign * yaw, "head_pitch_deg": yaw} for sign in (1, -1)]
        seen, mirrored = network(views, **poses[0]), network(views.flip(1, -1), **poses[1])
        torch.testing.assert_close(seen.yaw_deg, -mirrored.yaw_deg, atol=0.01, rtol=0)
        torch.testing.assert_close(seen.pitch_deg, mirrored.pitch_deg, atol=0.01, rtol=0)


def test_it_exports_and_takes_nan_for_an_unknown_head_pose():
    session = onnxruntime.InferenceSession(gazezoo.export("rendered-eyes", "model.onnx"))
    _, height, width, _ = session.get_inputs()[0].shape
    crops = dict(zip(("left", "right"), (image.convert("L") for image in noise(2, (width, height))), strict=True))
    predictor = Predictor("rendered-eyes", cropped=True, precision="fp32")
    for pose in ({}, {"head_yaw_deg": 20.0, "head_pitch_deg": 5.0}):
        inputs = {name: np.asarray(crop)[None, ..., None] for name, crop in crops.items()}
        inputs |= {name: np.float32([pose.get(name, np.nan)]) for name in ("head_yaw_deg", "head_pitch_deg")}
        (expected,) = predictor(crops | pose)
        assert session.run(["yaw_deg"], inputs)[0] == pytest.approx(expected.yaw_deg, abs=0.05)


def test_the_card_and_the_size_are_as_promised(cli):
    card = cli("info", "rendered-eyes")[1]
    assert "USC Institute for Creative Technologies" in card
    config = gazezoo.load_model("rendered-eyes").config
    assert (config.data.dataset, config.origin["recipe"]["pretrained"]) == ("rendered", False)
    shipped = Path(gazezoo_plugins.__file__).parent
    files = [*shipped.rglob("*.safetensors"), *shipped.rglob("config.json")]
    assert sum(file.stat().st_size for file in files) < 8e6
    assert "CC BY-NC-SA" in cli("info", "xgaze-resnet18")[1]
    assert "Did you mean 'rendered-eyes'" in cli("info", "rendered-eye")[2]
