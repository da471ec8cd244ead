import json
import shutil
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

import gazezoo
import layouts
from gazezoo import GazezooError, registry
from gazezoo.reports.metrics import SUBSETS
from support import BRIEF, sets, source_of

ROOT = Path("downloads/unpacked")
CASES = {
    "gaze360": ("gaze360", layouts.gaze360, {}),
    "gaze360-lists": ("gaze360", partial(layouts.gaze360, lists=True), {}),
    **{
        f"rtgene-{kind}": ("rtgene", partial(layouts.rtgene, images=kind), {"images": kind})
        for kind in layouts.RTGENE_FILES
    },
    "eve": ("eve", layouts.eve, {}),
    "mpiifacegaze": ("mpiifacegaze", layouts.mpiifacegaze, {}),
    "xgaze": ("xgaze", layouts.xgaze, {}),
    **{f"gazehub-{kind}": ("gazehub", partial(layouts.gazehub, kind=kind), {}) for kind in layouts.GAZEHUB},
    "gazehub-eyes": ("gazehub", partial(layouts.gazehub, kind="mpiifacegaze", eyes=True), {"crop": "eyes"}),
}


def written(case):
    name, write, settings = CASES[case]
    return write(ROOT), source_of(name, ROOT.parent, **settings)


def bench(name, settings=None, **arguments):
    arguments = {"backbones": ["tiny"], "methods": ["static"], "seeds": 1, **arguments}
    # These layouts show the same few pictures for several people.
    settings = BRIEF | {"trust": "repeats"} | (settings or {})
    return gazezoo.bench(dataset=name, data=ROOT, settings=settings, **arguments)


@pytest.mark.parametrize("case", CASES)
def test_known_samples_come_back_and_bench(case):
    expected, source = written(case)
    samples = source.samples
    rows = np.flatnonzero(samples.valid & np.isfinite(samples.gaze).all(1))
    assert set(samples.images[rows]) == set(expected)
    for image, gaze in zip(samples.images[rows], samples.gaze[rows], strict=True):
        assert source.dataset.read(image, 32).tobytes() == expected[image].image.tobytes()
        assert gaze == pytest.approx(expected[image].gaze, abs=1e-5)
    results = bench(source.name, {f"dataset.{key}": value for key, value in CASES[case][2].items()})
    assert results.rows[0].error_deg > 0
    assert results.protocol.folds == list(source.dataset.folds)


def test_label_conversions_by_hand():
    """Each file says: 30° toward the image's left and 10° down, which is (−0.4924, 0.1736, −0.8529)."""
    yaw, pitch = 0.5235988, -0.1745329
    for case in ("gaze360-lists", "rtgene-original-wide", "mpiifacegaze", "xgaze", "eve"):
        CASES[case][1](Path(case))
    Path("gaze360-lists/train.txt").write_text("rec_000/head/000007/000000.jpg 0.4924039 -0.1736482 -0.8528685 \n")
    Path("rtgene-original-wide/s000_glasses/label_combined.txt").write_text(f"3, [0, 0], [{yaw}, {pitch}], 1\n")
    for path, key in (
        ("mpiifacegaze/p00.mat", "Data/label"),
        ("xgaze/train/subject0000.h5", "face_gaze"),
        ("eve/train01/step008_image_MIT-i1/basler.h5", "left_g_tobii/data"),
    ):
        with h5py.File(path, "r+") as file:
            file[key][0, :2] = pitch, yaw
    sources = [source_of(case.partition("-")[0], Path(case)) for case in sorted(path.name for path in Path().iterdir())]
    for name, text in (
        ("p00", f"Image Origin WhichEye 3DGaze 3DHead 2DGaze\na b left -0.4924,0.1736,-0.8529 0 {yaw},{pitch}"),
        ("test", f"Face Left Right Origin 3DGaze 2DGaze\na b c d 0.4924,-0.1736,-0.8529 {yaw},{pitch}"),
        ("train", f"face gaze head origin\na {pitch},{yaw} 0 b"),
    ):
        Path(f"{name}.label").write_text(text)
        sources.append(source_of("gazehub", Path(f"{name}.label")))
    for source in sources:
        assert source.samples.gaze[0] == pytest.approx((-0.4924, 0.1736, -0.8529), abs=1e-4), source.name


@pytest.mark.parametrize("case", ["gaze360", "gaze360-lists"])
def test_gaze360_windows_reach_frames_outside_the_lists(case):
    samples = written(case)[1].fold()
    anchors = np.flatnonzero(samples.having("split", "test") & samples.rows["frame"].isin([1, 7]))
    assert samples.rows["frame"].to_numpy()[samples.window(anchors, np.arange(-3, 4))].tolist() == [
        [0, 0, 0, 1, 2, 3, 4],
        [4, 5, 6, 7, 8, 9, 9],
    ]


def test_the_gaze360_bench_is_the_papers_table(cli):
    layouts.gaze360(ROOT)
    grid = gazezoo.Bench(backbones=["hardnet68"], dataset="gaze360", data=ROOT)
    assert str(grid).count("100 epochs of batch 64 at 224 px, from imagenet") == len(grid.jobs) == 9
    assert all(cell.as_published for cell in grid.grid.cells)
    out = cli(
        "bench",
        "--backbone",
        "shufflenet",
        "--method",
        "static",
        "--seeds",
        1,
        "--dataset",
        "gaze360",
        "--data",
        ROOT,
        *sets(BRIEF),
    )[1]
    assert "(published 17.96 ± 0.06)" in out
    assert "Protocol: head crops, labels in the camera-ray frame, test split (official)" in out


@pytest.mark.parametrize(
    "suite", [e.name for e in gazezoo.list_parts("suite") if e.name.startswith(("multizoom", "multiview"))]
)
def test_each_papers_suite_plans_and_its_figures_have_a_place(suite):
    plan = registry.find("suite", suite).document()
    data = {"dataset": "synthetic", "settings": {"dataset.train": 8, "dataset.val": 1, "dataset.test": 1}}
    if plan["dataset"] != "eve":
        getattr(layouts, plan["dataset"])(ROOT)
        data = {"data": ROOT}
    grid = gazezoo.Bench(suite, backbones=["tiny"], image_size=16, pretrained=False, **data).grid
    assert [cell.unsupported for cell in grid.cells] == [None] * len(grid.cells)
    headings = [cell.headings for cell in grid.cells]
    places = {(method, name) for _, method, variant in headings for name in ([variant] if variant else SUBSETS)}
    for backbone, methods in plan.get("published", {}).get("figures", {}).items():
        assert backbone in plan["backbones"]
        assert {(method, name) for method in methods.keys() - {"test-mean"} for name in methods[method]} <= places


def test_rtgene_folds_and_its_refusal_of_camera_frame_models(trained):
    source = written("rtgene-original-wide")[1]
    sides = source.fold("B").rows.groupby("subject", observed=True)["split"].first()
    assert sides.to_dict() == {"s000": "val", "s001": "train", "s003": "test", "s005": "train"}
    with pytest.raises(GazezooError, match="cannot be compared"):
        gazezoo.evaluate(trained, dataset="rtgene", data=ROOT, fold="A")
    assert "need video" in bench("rtgene", methods=["msa-seq", "static"]).rows[0].reason


def test_eval_crosses_datasets_and_says_when_the_crops_differ(trained):
    written("mpiifacegaze")
    results = gazezoo.evaluate(trained, dataset="mpiifacegaze", data=ROOT, split="all")
    assert results.rows[0].samples == 30
    assert "trained on head crops, and these are normalized-face crops" in str(results)


def test_eve_has_the_papers_split_clips_and_validity():
    samples = written("eve")[1].fold()
    rows = samples.rows
    assert rows.groupby("subject", observed=True)["split"].first().to_dict() == {
        "train01": "train",
        "train31": "val",
        "val01": "test",
    }
    assert set(rows.groupby(["subject", "clip", "camera", "patch"], observed=True).size()) == {30, 2}
    assert set(map(tuple, rows.loc[~samples.valid, ["frame", "patch"]].to_numpy())) == {(2, "left")}
    assert set(rows["frame"][np.isnan(samples.gaze[:, 0])]) == {1}
    assert rows.loc[0, ["head_yaw_deg", "head_pitch_deg"]].tolist() == pytest.approx([-11.459, 5.73], abs=1e-3)


@pytest.mark.parametrize("case", ["eve", "xgaze"])
def test_multi_view_methods_run_on_it(case):
    written(case)
    assert bench(case, {"probe.shots": 5, "probe.steps": 2}, methods=["basis-mean"]).rows[0].runs == 8


def test_gazehub_names_the_subjects_eye_and_tests_rtgene_on_its_test_lists():
    rows = written("gazehub-eyes")[1].samples.rows
    assert rows["image"][rows["patch"] == "left"].str.contains("/right/").all()
    shutil.rmtree(ROOT)
    counts = written("gazehub-rtgene")[1].fold("train1").rows["split"].value_counts()
    assert (counts["train"], counts["val"], counts["test"]) == (9, 4, 4)


@pytest.mark.parametrize("name", ["gaze360", "rtgene", "eve", "mpiifacegaze", "xgaze", "gazehub"])
def test_a_wrong_folder_says_what_was_expected_and_found(name):
    Path("holiday/beach").mkdir(parents=True)
    with pytest.raises(GazezooError, match=r"Expected .* holiday holds beach"):
        source_of(name, Path("holiday"))


@pytest.mark.parametrize(
    ("case", "file", "change", "message"),
    [
        ("gaze360-lists", "test.txt", lambda text: text + text, r"test\.txt, line 8 repeats the image of .*line 1 "),
        (
            "gaze360-lists",
            "test.txt",
            lambda text: text + "rec_069/head/000007/000000.jpg nan 0 1",
            r"test\.txt, line 8: the label is not",
        ),
        ("gaze360-lists", "test.txt", lambda text: "", r"test\.txt is empty"),
        ("gaze360", "metadata.mat", lambda text: text[:200], "not Gaze360's metadata"),
        (
            "rtgene-original-wide",
            "s001_glasses/label_combined.txt",
            lambda text: text + "9, [0, 0], [0",
            "line 5: expected",
        ),
        (
            "rtgene-original-wide",
            "s001_glasses/label_combined.txt",
            lambda text: "3, [0, 0], [30, 10], 1",
            "line 1: .* in radians",
        ),
        ("xgaze", "train/subject0003.h5", lambda text: text[:900], r"subject0003\.h5 cannot be read"),
        (
            "gazehub-mpiigaze",
            "Label/p00.label",
            lambda text: text + "\na b left 0,0,-1 0 0.5,0 0 0 0 0",
            "line 11: 2DGaze.* disagrees",
        ),
        (
            "gazehub-mpiigaze",
            "Label/p00.label",
            lambda text: "Face Left Right Grid Origin whicheye 2DPoint",
            "points on a screen",
        ),
    ],
)
def test_a_bad_file_is_named(case, file, change, message):
    name, write, _ = CASES[case]
    write(ROOT)
    (ROOT / file).write_text(change((ROOT / file).read_text("latin-1")), "latin-1")
    with pytest.raises(GazezooError, match=message):
        source_of(name, ROOT)


def test_unverified_facts_are_checked_against_the_files():
    layouts.mpiifacegaze(Path("flipped"), sign=-1)
    with pytest.raises(GazezooError, match="another sign convention"):
        source_of("mpiifacegaze", Path("flipped"))
    expected = layouts.gazehub(ROOT, "xgaze")
    (ROOT / "Label/train.label").rename(ROOT / "Label/trainYP.label")
    with pytest.raises(GazezooError, match=r"dataset\.order"):
        source_of("gazehub", ROOT)
    assert source_of("gazehub", ROOT, order="pitch-yaw").samples.gaze[0] == pytest.approx(
        next(iter(expected.values())).gaze, abs=1e-5
    )


def test_data_check_counts_and_finds_unreadable_images(cli):
    expected = layouts.gaze360(ROOT)
    command = ("data", "check", "--dataset", "gaze360", "--data", ROOT)
    status, out, _ = cli(*command, "--json")
    test = json.loads(out)["splits"]["test"]
    yaws = [abs(np.degrees(sample.yaw)) for name, sample in expected.items() if "rec_069" in name]
    assert (status, test["samples"], test["subjects"], test["unlabelled"]) == (0, 7, 1, 3)
    assert (test["subsets"]["front180"], test["subsets"]["front40"]) == (
        sum(y <= 90 for y in yaws),
        sum(y <= 20 for y in yaws),
    )
    (ROOT / "imgs/rec_069/head/000007/000000.jpg").unlink()
    status, out, _ = cli(*command)
    assert status == 1
    assert all(text in out for text in ("7 (official 25,969)", "1 unreadable images", "000000.jpg"))


def test_data_check_reports_overlap_and_data_show_spares_the_images(cli, table):
    table.write_text(table.read_text().replace("p4,test,c", "p0,test,d"))
    data = ("--dataset", "table", "--data", table)
    assert "On both sides of a split: p0 (test and train)" in cli("data", "check", *data)[1]
    assert cli("data", "show", *data, "--count", 9)[:2] == (0, "samples.png\n")
    assert gazezoo.read_image("samples.png").size == (8 * 162, 2 * 176)
    assert cli("data", "show", *data, "--out", table.with_name("p0_0.png"))[0] == 2
