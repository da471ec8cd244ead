"""The renderer, and what was trained on it. They share a file so that one process compiles the renderer."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

import gazezoo
from gazezoo import GazezooError, Predictor
from gazezoo.geometry import angular_error_deg, unit
from gazezoo.testing import check_part
from gazezoo_plugins.rendered.dataset import Rendered
from support import BRIEF, json_lines, read_rows, sets, write_video

pytestmark = pytest.mark.xdist_group("rendered")

FEW = {"train": 2, "val": 1, "test": 1, "clips": 1, "frames": 8, "cameras": 2}
GAZE = ["gaze_x", "gaze_y", "gaze_z"]
#: People at a laptop, whom no shipped weights have seen.
LAPTOP = {"train": 1, "val": 1, "clips": 1, "cameras": 1, "distance_mm": (500, 700), "turn_deg": 12, "seed": 77}


def points(rows, *names):
    return np.stack([rows[[f"{name}_x_px", f"{name}_y_px"]].to_numpy() for name in names], 1)


def centres(rows):
    return points(rows, "right_inner", "right_outer", "left_inner", "left_outer").reshape(-1, 2, 2, 2).mean(2)


def frames_of(facekit, **settings):
    dataset = Rendered(facekit, patches=("head", "frame"), **LAPTOP | settings)
    rows = dataset.rows().query("patch == 'frame' and split == 'test'")
    return rows, [dataset.read(name, 0) for name in rows["image"]]


def predict_each(rows, images):
    cameras = [(focal, focal, 320, 240) for focal in rows["focal_px"]]
    predictor = Predictor("rendered-eyes")
    found = []
    for camera, image in zip(cameras, images, strict=True):
        predictor.intrinsics = gazezoo.Intrinsics(*camera)
        (face,) = predictor(image)
        found.append(face)
    return found


def errors_deg(found, truth):
    return angular_error_deg(torch.tensor([face.gaze for face in found]).double(), torch.tensor(truth).double()).numpy()


def test_it_keeps_the_contract_and_is_rendered_once(facekit, monkeypatch):
    assert "images" in check_part("dataset", "rendered", FEW, data=facekit)
    monkeypatch.setattr("gazezoo_plugins.rendered.shards._render", None)
    assert len(Rendered(facekit / "FaceXModel", **FEW).rows()) == 4 * 8 * 2 * 4


def test_a_person_depends_on_the_seed_and_on_no_other_person(facekit):
    eyes = {"crop": "eye", "patches": ("left", "right"), "val": 1, "test": 1, "clips": 1, "frames": 1, "cameras": 1}

    def first_picture(**settings):
        return Rendered(facekit, **eyes, **settings)

    few, more, other = first_picture(train=1), first_picture(train=3), first_picture(train=1, seed=1)
    name = few.rows()["image"][0]
    assert len(more.rows()) == 10
    assert set(other.rows()["subject"]).isdisjoint(few.rows()["subject"])
    assert few.read(name, 0).tobytes() == more.read(name, 0).tobytes() != other.read(name, 0).tobytes()


def test_the_labels_are_what_the_pixels_show(facekit):
    settings = {"train": 60, "val": 1, "test": 1, "clips": 2, "frames": 1, "cameras": 1}
    dataset = Rendered(facekit, crop="eye", patches=("left", "right"), turn_deg=0, blinks=0, glasses=0, **settings)
    rows = dataset.rows().query("patch == 'left'")
    iris, inner, outer = points(rows, "left_iris", "left_inner", "left_outer").transpose(1, 0, 2)
    # The person's left eye is on the picture's right, so its outer corner is too.
    assert (outer[:, 0] > inner[:, 0]).all()
    offsets = (iris - (inner + outer) / 2) / (outer - inner)[:, :1]
    assert np.corrcoef(offsets[:, 0], rows["gaze_x"])[0, 1] > 0.97
    # People differ most in how high the iris rests between the corners.
    assert np.corrcoef(offsets[:, 1], rows["gaze_y"])[0, 1] > 0.7

    darker = []
    for name, (x, y), width, gaze_x in zip(rows["image"], iris, (outer - inner)[:, 0], rows["gaze_x"], strict=True):
        image = dataset.read(name, 0).convert("L")
        on_the_white = x - np.sign(gaze_x) * 0.3 * width
        darker.append(image.getpixel((int(x), int(y + 1))) < image.getpixel((int(on_the_white), int(y + 1))))
    assert np.mean(darker) > 0.8


def test_synchronized_cameras_see_one_gaze_relative_to_the_head(facekit):
    rows = Rendered(facekit, **FEW).rows().query("patch == 'head'")
    poses = rows[["head_yaw_deg", "head_pitch_deg", "head_roll_deg"]].to_numpy()
    heads = [gazezoo.geometry.rotation_from_degrees(yaw_deg=y, pitch_deg=p, roll_deg=r) for y, p, r in poses]
    in_head = np.einsum("nji,nj->ni", heads, rows[GAZE].to_numpy())
    first = (rows["camera"] == "0").to_numpy()
    assert np.abs(rows[GAZE].to_numpy()[first] - rows[GAZE].to_numpy()[~first]).max() > 0.2
    np.testing.assert_allclose(in_head[first], in_head[~first], atol=1e-4)


@pytest.mark.parametrize("method", ["msa-seq", "symmetric-eyes", "basis-confidence"])
def test_each_family_of_methods_trains_on_it(facekit, method):
    settings = BRIEF | {f"dataset.{key}": value for key, value in FEW.items()} | {"batch_size": 4}
    folder = gazezoo.train(
        backbone="tiny", method=method, dataset="rendered", data=facekit, out="run", settings=settings
    )
    assert gazezoo.load_model(folder).config.data.synthetic


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset.patches": "[left]"}, "needs head among"),
        ({"dataset.train": 10**6}, "the limit is"),
        ({"dataset.distance_mm": "[900,400]"}, "nearest"),
    ],
)
def test_settings_that_cannot_be_met_are_refused_before_any_rendering(facekit, cli, settings, message):
    status, _, err = cli("data", "check", "--dataset", "rendered", "--data", facekit, *sets(settings))
    assert (status, message in err) == (2, True)


def test_another_folder_or_a_damaged_mesh_is_named(facekit):
    with pytest.raises(GazezooError, match="ICT-FaceKit"):
        Rendered(Path())
    shutil.copytree(facekit, "copy", copy_function=os.symlink)
    mesh = Path("copy/FaceXModel/generic_neutral_mesh.obj")
    text = mesh.read_text()
    mesh.unlink()
    mesh.write_text(text[:100_000])
    with pytest.raises(GazezooError, match=r"generic_neutral_mesh\.obj has [\d,]+ vertices"):
        Rendered(Path("copy"), **FEW).rows()


def test_whole_frames_give_the_rows_that_their_labels_say(facekit):
    rows, images = frames_of(facekit, test=16, frames=1, blinks=0, glasses=0)
    found = predict_each(rows, images)
    origins = rows[["origin_x_mm", "origin_y_mm", "origin_z_mm"]].to_numpy()

    def median_miss(field, truth):
        return np.median(np.abs(np.array([getattr(face, field) for face in found]) - truth))

    assert np.median(errors_deg(found, rows[GAZE].to_numpy())) < 6
    assert median_miss("eyes", centres(rows)) < 1.5
    assert median_miss("head_yaw_deg", rows["head_yaw_deg"]) < 4
    assert median_miss("head_pitch_deg", rows["head_pitch_deg"]) < 5
    assert median_miss("head_roll_deg", rows["head_roll_deg"]) < 2
    assert np.median(np.abs(np.array([face.origin_mm[2] for face in found]) / origins[:, 2] - 1)) < 0.08
    off_lens = np.degrees(np.arccos((-unit(origins) * rows[GAZE].to_numpy()).sum(1)))
    assert median_miss("off_lens_deg", off_lens) < 4


def test_shut_eyes_give_no_confident_gaze(facekit):
    rows, images = frames_of(facekit, test=12, frames=1, blinks=1, glasses=0)
    found = predict_each(rows, images)
    shut = [face for face, opening in zip(found, rows["left_opening_mm"], strict=True) if opening < 0.1]
    assert len(shut) > 3
    assert np.median([face.eyes_open for face in shut]) < 0.1
    assert min(face.uncertainty_deg for face in shut) > 15


def test_the_answer_moves_with_a_mirrored_or_rolled_picture(facekit):
    _, images = frames_of(facekit, test=16, frames=1, blinks=0, glasses=0)
    predictor = Predictor("rendered-eyes")
    square = ImageOps.expand(images[0], (80, 160))
    (upright,) = predictor(square)
    assert errors_deg(predictor(ImageOps.mirror(square)), np.array(upright.gaze) * [-1, 1, 1]) < 0.5
    (rolled,) = predictor(square.rotate(-40, Image.Resampling.BICUBIC))
    roll = gazezoo.geometry.rotation_from_degrees(yaw_deg=0, pitch_deg=0, roll_deg=40)
    assert errors_deg([rolled], roll @ upright.gaze) < 2


def test_a_video_is_followed_without_a_search_in_each_frame(facekit, cli, monkeypatch):
    rows, images = frames_of(facekit, test=1, frames=10, blinks=0, glasses=0)
    blank = Image.new("RGB", images[0].size, "grey")
    write_video("clip.mp4", [*images[:6], blank, *images[6:]])
    from gazezoo_plugins.locator.near import NearFaces

    searches = []
    detect = NearFaces.detect
    monkeypatch.setattr(NearFaces, "detect", lambda self, image: searches.append(1) or detect(self, image))
    status, _, err = cli("predict", "rendered-eyes", "clip.mp4", "--out", "rows.csv", "--draw", "drawn.mp4")
    written = read_rows(Path("rows.csv"))
    assert (status, len(searches)) == (0, 3)
    assert [(int(row["frame"]), row["track"]) for row in written] == [(n, "0") for n in range(11) if n != 6]
    assert np.abs([float(row["eye1_x"]) for row in written] - centres(rows)[:, 0, 0]).max() < 3
    assert "No face was found in 1 of 11 frames" in err


def test_a_rough_guess_at_the_eyes_stands_in_for_the_detector(facekit, cli):
    rows, images = frames_of(facekit, test=16, frames=1, blinks=0, glasses=0)
    Path("photos").mkdir()
    images[0].save("photos/a.png")
    (found,) = json_lines(cli("predict", "rendered-eyes", "photos/a.png")[1])
    # In the other order, a tenth of their span away, and named from the file's own folder.
    guess = (centres(rows)[0, ::-1] + [5, -4]).tolist()
    Path("photos/eyes.jsonl").write_text(f'{{"source": "a.png", "eyes": {guess}}}')
    (guessed,) = json_lines(
        cli("predict", "rendered-eyes", "photos", "--boxes", "photos/eyes.jsonl", "--detector", "x")[1]
    )
    assert np.abs(np.subtract(guessed["eyes"], found["eyes"])).max() < 0.5
    assert guessed["yaw_deg"] == pytest.approx(found["yaw_deg"], abs=1)
