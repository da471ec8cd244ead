import json
import weakref
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from skimage.data import astronaut

from gazezoo import GazezooError, Predictor, register
from gazezoo.config.specs import RuntimeSpec
from gazezoo.data.feed import SplitFeed
from gazezoo.evaluation.scoring import predict_feed
from gazezoo.inference.folding import folded
from gazezoo.inference.frames import Frame, video_frames
from gazezoo.inference.tracking import Smoother, Tracker
from gazezoo.runtime.device import Runtime
from support import Tiny, json_lines, model_of, noise, read_rows, source_of, untrained, write_video


def cropped(method="msa"):
    return Predictor(untrained(method), cropped=True, precision="fp32")


def angles(predictions):
    return np.array([(p.yaw_deg, p.pitch_deg) for p in predictions])


@pytest.fixture
def model():
    untrained("msa-seq").save("model")
    return "model"


def test_a_path_a_pil_image_and_an_array_agree():
    predictor, (image,) = cropped(), noise(1)
    image.save("a.png")
    pixels = np.asarray(image)
    same = [
        predictor("a.png"),
        predictor(image),
        predictor(pixels, order="rgb"),
        predictor(pixels[..., ::-1], order="bgr"),
    ]
    assert len({found[0].gaze for found in same}) == 1
    assert predictor(pixels, order="bgr")[0].gaze != same[0][0].gaze
    with pytest.raises(GazezooError, match="colour order"):
        predictor(pixels)


@pytest.mark.parametrize("method", ["msa", "msa-seq-random", "gaze360-lstm", "basis-confidence"])
def test_alone_or_in_a_batch(method):
    predictor, images = cropped(method), noise(11)
    together = angles(found[0] for found in predictor.batch(images))
    np.testing.assert_allclose(together, angles(predictor(image)[0] for image in images), atol=0.01)
    assert together.std(0).min() > 0.02


@pytest.mark.parametrize(("method", "passes"), [("msa-seq", 4), ("gaze360-lstm", 1), ("msa-seq-last", 4)])
def test_a_stream_gives_evals_windows_with_few_backbone_passes(method, passes):
    images, model = noise(21), untrained(method)
    for number, image in enumerate(images):
        image.save(f"{number}.png")
    Path("labels.csv").write_text(
        "image,yaw_deg,pitch_deg,clip,frame\n" + "".join(f"{n}.png,{n},0,c,{n}\n" for n in range(21))
    )
    feed = SplitFeed(source_of(path=Path("labels.csv")), model.task, "all", Runtime.alone(RuntimeSpec(device="cpu")))
    expected = predict_feed(model.task, feed)[["pred_yaw_deg", "pred_pitch_deg"]]
    predictor, seen = Predictor(model, cropped=True, precision="fp32"), []
    predictor.engine.model.task.backbone.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
    np.testing.assert_allclose(angles(predictor.sequence(images)), expected, atol=0.01)
    assert sum(seen) <= passes * len(images)


def test_a_stream_holds_only_a_few_frames():
    alive, most = weakref.WeakValueDictionary(), 0

    def frames():
        for number in range(200):
            alive[number] = frame = Frame(noise(1)[0], number=number)
            yield frame

    for _ in cropped("msa-seq").stream(frames(), "clip"):
        most = max(most, len(alive))
    assert most <= 16


def test_folding_keeps_the_answer_and_is_undone_where_it_would_not():
    class Bypass(Tiny):
        def feature_map(self, images):
            raw = self.trunk[0](images)
            return self.trunk[1](raw) + raw

    register("backbone", "bypass")(Bypass)
    images, computed = torch.rand(2, 3, 32, 32), model_of("msa")
    torch.nn.utils.parametrizations.weight_norm(computed.backbone.trunk[0])
    plain = model_of("msa", "timm/mobilenetv2_050")
    for task, norms_left in ((plain, False), (model_of("msa", "bypass"), True), (computed, True)):
        task.backbone.train()(images)
        expected = task.eval().backbone(images)
        with torch.no_grad():
            backbone = folded(task).backbone
        torch.testing.assert_close(backbone(images), expected, atol=1e-4, rtol=1e-3)
        assert any(isinstance(module, torch.nn.BatchNorm2d) for module in backbone.modules()) == norms_left


def test_a_predictor_leaves_the_callers_model_as_it_was():
    model = untrained()
    before = {key: value.clone() for key, value in model.task.state_dict().items()}
    Predictor(model, cropped=True, precision="bf16")
    torch.testing.assert_close(model.task.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize(("axis", "others"), [(0, 1), (1, 0)], ids=["left", "up"])
def test_the_drawn_arrow_points_where_a_synthetic_head_looks(trained, cli, axis, others):
    source = source_of("synthetic", train=1, val=1, test=10)
    gaze, head = source.samples.gaze, source.samples.head_direction
    leaning = np.where(
        source.samples.main & (head[:, 2] < -0.3) & (abs(gaze[:, others]) < 0.2), (gaze + head)[:, axis], 0
    )
    Path("heads").mkdir()
    for row in leaning.argsort()[:8]:
        source.dataset.read(source.samples.images[row], 200).save(f"heads/{row}.png")
    assert cli("predict", trained, "heads", "--cropped", "--draw", "drawn")[0] == 0
    offsets = []
    for head in Path("heads").iterdir():
        changed = (np.asarray(Image.open("drawn" / Path(head.name))) != np.asarray(Image.open(head))).any(-1)
        offsets.append(np.argwhere(changed).mean(0)[::-1][axis] - 100)
    assert np.median(offsets) < -5


@pytest.mark.parametrize("crop", ["head", "face", "normalized-face", "eye"])
@pytest.mark.parametrize("scale", [1, 5])
def test_a_portrait_has_one_face_at_any_size(yunet, crop, scale):
    predictor, portrait = Predictor(untrained(crop=crop)), Image.fromarray(astronaut()).crop((100, 0, 360, 300))
    (found,) = predictor(portrait.resize((260 * scale, 300 * scale)))
    left, top, right, bottom = np.array(found.box) / scale
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((124, 108 if crop == "head" else 120), abs=10)
    assert bottom - top == pytest.approx({"head": 175, "face": 94}.get(crop, 118), rel=0.12)
    assert predictor(Image.new("RGB", (300, 200), "grey")) == []


def test_a_video_keeps_tracks_and_timestamps_and_is_drawn(yunet, cli, model):
    face, times, frames = Image.fromarray(astronaut()).crop((150, 30, 300, 210)), [0, 0.1, 0.25, 0.3, 0.7, 0.75], []
    for number in range(6):
        frames.append(Image.new("RGB", (401, 241), "grey"))
        frames[-1].paste(face, (230 + 3 * number, 20))
        if number not in (0, 3):
            frames[-1].paste(face, (10, 5 * number))
    write_video("clip.mp4", frames, times)
    status, out, _ = cli("predict", model, "clip.mp4", "--draw", "drawn.mp4", "--smooth", 0.2)
    rows = json_lines(out)
    assert status == 0
    assert [row["time_s"] for row in rows if row["track"] == 0] == times
    assert [row["frame"] for row in rows if row["track"] == 1] == [1, 2, 4, 5]
    assert {row["track"] == 0 for row in rows if row["box"][0] > 150} == {True}
    assert [frame.time_s for frame in video_frames(Path("drawn.mp4"))] == pytest.approx(times)


def test_a_portrait_video_is_read_upright():
    (upright,) = noise(1, (32, 48))
    write_video("phone.mp4", [upright.rotate(90, expand=True)] * 2, rotation=-90)
    assert next(video_frames(Path("phone.mp4"))).image.tobytes() == upright.tobytes()


@pytest.mark.parametrize(("name", "options"), [("clip.mp4", {"movflags": "faststart"}), ("clip.mkv", {})])
def test_a_truncated_video_keeps_its_rows(cli, model, name, options):
    content = write_video(Path(name), noise(40), options=options).read_bytes()
    assert cli("predict", model, name, "--cropped")[0] == 0
    Path(name).write_bytes(content[: len(content) // 2])
    status, _, err = cli("predict", model, name, "--cropped", "--out", "rows.csv", "--draw", "drawn.mp4")
    assert status == 1
    assert name in err
    assert 10 < len(read_rows(Path("rows.csv"))) == len(list(video_frames(Path("drawn.mp4")))) < 30


def test_a_playlist_under_a_videos_name_is_not_followed(cli, model):
    write_video("other.mp4", noise(2))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert cli("predict", model, "list.mp4", "--cropped")[:2] == (2, "")


def test_a_webcam_gives_rgb_frames_until_it_stops(monkeypatch, cli, model):
    images = noise(3)

    class Capture:
        def __init__(self, index):
            self.frames = [np.asarray(image)[..., ::-1] for image in images] * (index == 1)

        def read(self):
            return (True, self.frames.pop(0)) if self.frames else (False, None)

        def get(self, _):
            return 30.0

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    rows = json_lines(cli("predict", model, "webcam:1", "--cropped", "--precision", "fp32")[1])
    assert [row["yaw_deg"] for row in rows] == pytest.approx(
        angles(cropped("msa-seq").sequence(images))[:, 0], abs=0.01
    )
    assert "webcam:0: gives no picture" in cli("predict", model, "webcam:0", "--cropped")[2]


@pytest.fixture
def photos():
    Path("photos").mkdir()
    for number, image in zip((1, 2, 10), noise(3), strict=True):
        image.save(f"photos/{number}.png")
    return Path("photos")


def test_one_unreadable_file_is_reported_and_the_rest_are_processed(cli, model, photos):
    for name in ("3.jpg", "notes.txt", "._1.png"):
        (photos / name).write_text("not a picture")
    status, out, err = cli("predict", model, photos, "--cropped", "--draw", "drawn")
    assert (status, err.count("Error")) == (1, 1)
    assert "3.jpg" in err
    assert [row["source"] for row in json_lines(out)] == ["photos/1.png", "photos/2.png", "photos/10.png"]
    assert len(list(Path("drawn").iterdir())) == 3


def test_a_run_that_reads_nothing_keeps_the_old_output(cli, model):
    Path("bad.jpg").write_text("x")
    Path("rows.jsonl").write_text("old")
    assert cli("predict", model, "bad.jpg", "--cropped", "--out", "rows.jsonl")[0] == 2
    assert Path("rows.jsonl").read_text() == "old"


@pytest.mark.parametrize(
    "arguments", ["photos --draw photos", "photos/1.png --draw link.png", "photos --boxes b.jsonl --out b.jsonl"]
)
def test_no_output_overwrites_an_input(cli, model, photos, arguments):
    Path("link.png").symlink_to("photos/1.png")
    Path("b.jsonl").write_text('{"box": [0, 0, 9, 9]}')
    status, _, err = cli("predict", model, *arguments.split())
    assert status == 2
    assert "would overwrite the input" in err


def test_own_boxes_need_no_detector_and_can_be_fed_back(cli, model, photos):
    first = cli("predict", model, photos, "--box", "-5,0,20,25", "--box", "20,5,40,25", "--intrinsics", "50,50,24,16")[
        1
    ]
    Path("boxes.jsonl").write_text(first)
    assert [row["track"] for row in json_lines(first)] == [0, 1] * 3
    assert cli("predict", model, photos, "--boxes", "boxes.jsonl", "--intrinsics", "50,50,24,16")[1] == first
    Path("boxes.jsonl").write_text(json.dumps({"box": [1, 2, 3]}))
    assert "boxes.jsonl, line 1" in cli("predict", model, photos, "--boxes", "boxes.jsonl")[2]
    assert "left,top,right,bottom" in cli("predict", model, photos, "--box", "30,5,10,10")[2]


def test_a_model_that_would_have_to_guess_asks():
    with pytest.raises(GazezooError, match=r"--cropped.*model\.crop"):
        Predictor(untrained(crop=None))
    with pytest.raises(GazezooError, match="relative to the head"):
        Predictor(untrained(label_frame="head"))
    assert Predictor(untrained(crop=None), settings={"model.crop": "face"})(noise(1)[0], boxes=[(0, 0, 9, 9)])


def test_a_lost_track_expires_and_smoothing_goes_the_short_way_round():
    tracker, box = Tracker(), (0, 0, 10, 10)
    assert [tracker.update(frame, [box]) for frame in (0, 20, 100)] == [[0], [0], [1]]
    smoother = Smoother(1 / np.log(2))
    smoother.update(0, 0, np.array([0.6, 0, 0.8]))
    assert smoother.update(0, 1, np.array([-0.6, 0, 0.8])) == pytest.approx([0, 0, 1])
    assert smoother.update(1, 1, np.array([1.0, 0, 0])).tolist() == [1, 0, 0]
