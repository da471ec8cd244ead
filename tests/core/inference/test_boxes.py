import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import gazezoo
from gazezoo import GazezooError, Predictor
from gazezoo.inference.boxes import BoxFile
from gazezoo.inference.camera import Intrinsics
from gazezoo.inference.crops import cut_face
from gazezoo.inference.frames import Frame
from gazezoo.inference.head_pose import _FACE_MM, HeadPose
from support import damaged, noise, read_rows, untrained, write_video

(IMAGE,) = noise(1, (100, 80))
BOX = (10, 10, 60, 60)


@pytest.mark.parametrize("boxes", [[BOX], np.array([BOX]), torch.tensor([BOX]).float()])
def test_boxes_as_detectors_give_them(boxes):
    assert Predictor(untrained())(IMAGE, boxes=boxes)[0].box == BOX


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([(*BOX, 0.9)], "no score"),
        ([(0.3, 0.2, 0.7, 0.8)], "shares of the picture"),
        ([[[0.3, 0.4], [0.6, 0.4]]], "shares of the picture"),
        (BOX, "for each face"),
        ([(0, 0, 1e30, 1)], "in pixels"),
        ([(0, 0, 20000, 20000)], "times its size"),
    ],
)
def test_boxes_that_cannot_be_meant(boxes, message):
    with pytest.raises(GazezooError, match=message):
        Predictor(untrained())(IMAGE, boxes=boxes)


def test_a_failed_opencv_read():
    with pytest.raises(GazezooError, match="OpenCV gives None"):
        Predictor(untrained())(None, order="bgr")


def write_lines(*lines):
    for name in "ab":
        IMAGE.save(f"{name}.png")
    Path("boxes.jsonl").write_text("\n".join(map(json.dumps, lines)))


@pytest.mark.parametrize(
    "line", [{"file": "a.png"}, {"frame_id": 3}, {"source": "a\0b"}, {"box": [0.1, 0.1, 0.5, 0.5]}]
)
def test_a_doubtful_line_is_named(line):
    write_lines({"source": "a.png", "box": BOX}, {"box": BOX} | line)
    with pytest.raises(GazezooError, match="line 2"):
        gazezoo.predict(untrained(), ["a.png", "b.png"], boxes="boxes.jsonl")


def test_a_box_outside_its_picture_and_a_line_for_nothing_are_said_and_the_rest_go_on(caplog):
    write_lines(*({"source": f"{n}.png", "box": [200, 0, 250, 50] if n == "a" else BOX} for n in "abc"))
    summary = gazezoo.predict(untrained(), ["a.png", "b.png"], boxes="boxes.jsonl", out="rows.csv")
    assert [row["source"] for row in read_rows(Path("rows.csv"))] == ["b.png"]
    assert summary.errors[0].startswith("boxes.jsonl, line 1: a.png")
    assert "match no input's frame: line 3" in caplog.text


GOOD = "".join(json.dumps({"source": "a.mp4", "frame": n, "box": [10 + n, 20, 300, 400]}) + "\n" for n in range(4))


@settings(max_examples=200)
@given(damaged(GOOD, ['"', ",", "\n", "\r", "\0", "\ufeff", "}", "[", " "]))
def test_damage_to_a_boxes_file_gives_the_same_boxes_or_an_error(damage):
    content, line = damage
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "boxes.jsonl").write_bytes(content.encode())
        try:
            boxes = BoxFile(Path(folder, "boxes.jsonl"), [Path("a.mp4")])
        except GazezooError:
            return
    for number in set(range(4)) - {line}:
        assert [hint.box for hint in boxes(Frame(IMAGE, "a.mp4", number))] == [(10 + number, 20, 300, 400)]


@pytest.mark.parametrize(
    "intrinsics", [(1400, 1400, 960, 540), (50, 50, 25, 20), (1e30, 1e30, 50, 40), (24, 24, 50, 40)]
)
def test_intrinsics_of_another_picture(intrinsics):
    with pytest.raises(GazezooError, match="intrinsics"):
        Predictor(untrained(), intrinsics=intrinsics)(IMAGE, boxes=[BOX])


def test_intrinsics_of_a_cut_out_picture_can_be_trusted():
    predictor = Predictor(untrained(), intrinsics=(1400, 1400, 960, 540), settings={"trust": "intrinsics"})
    assert len(predictor(IMAGE, boxes=[BOX])) == 1


@pytest.mark.parametrize("focal", [600, 40_000])
def test_five_landmarks_give_the_pose_behind_any_lens(focal):
    camera = Intrinsics(focal, focal, 256, 256)
    rotation = gazezoo.geometry.rotation_from_degrees(yaw_deg=30, pitch_deg=-10, roll_deg=20)
    points = (_FACE_MM @ rotation.T + [20, 0, 1.2 * focal]) @ camera.matrix.T
    pose = HeadPose.of(gazezoo.Face((0, 0, 1, 1), points[:, :2] / points[:, 2:]), camera)
    np.testing.assert_allclose(pose.rotation, rotation, atol=0.01)


@pytest.mark.parametrize(("aspect", "size"), [(1, (50, 50)), (4, (100, 25))])
def test_a_face_crop_has_dlibs_size_and_the_training_crops_shape(aspect, size):
    config = untrained(crop="face").config.replace(aspect=aspect)
    cut = cut_face(IMAGE, (25, 10.2, 75, 70.2), None, config, Intrinsics.guess(100, 80))
    assert cut.patches["face"].image.size == size


def test_a_window_spans_the_time_that_it_did_in_training():
    model = untrained("msa-seq")
    slow = gazezoo.Model(model.task, model.config.replace(frame_rate_hz=10))
    images = noise(21)
    every_third = list(Predictor(model, cropped=True, precision="fp32").sequence(images[::3]))
    found = list(Predictor(slow, cropped=True, precision="fp32").video(write_video("a.mp4", images, rate=30)))
    assert found[9].gaze == pytest.approx(every_third[3].gaze, abs=1e-4)
