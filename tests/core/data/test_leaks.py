import shutil
from pathlib import Path

import pytest
from PIL import Image

import gazezoo
from gazezoo import GazezooError
from support import read_rows, train_on, write_rows, write_table


def edited(table, change):
    rows = [change(dict(row)) for row in read_rows(table)]
    return write_rows(table.with_name("edited.csv"), [row for row in rows if row])


def test_the_same_pixels_on_both_sides_are_refused_whatever_the_file(table, cli):
    Image.open(table.with_name("p0_3.png")).save(table.with_name("p3_0.png"), compress_level=1)
    with pytest.raises(GazezooError, match="same picture is in"):
        train_on(table, "run")
    assert cli("data", "check", "--dataset", "table", "--data", table)[0] != 0
    assert train_on(table, "run", trust="repeats").exists()


@pytest.mark.parametrize("names", [("01", "1"), ("Ann", "ann"), ("1.0", "1")])
def test_one_person_under_two_spellings(table, names):
    spelt = {"p0": names[0], "p4": names[1]}
    with pytest.raises(GazezooError, match=names[0]):
        train_on(edited(table, lambda row: row | {"subject": spelt.get(row["subject"], row["subject"])}), "run")


SWAP = {"p0": "test", "p4": "train"}


@pytest.mark.parametrize(
    "disguise",
    [
        lambda row: row,
        lambda row: row if row["frame"] != "0" else None,
        lambda row: row | {"subject": "new " + row["subject"]},
        lambda row: {key: row[key] for key in ("image", "yaw_deg", "pitch_deg", "split")},
    ],
)
def test_eval_knows_the_training_people_however_the_table_was_edited(table, disguise):
    model = train_on(table, "run")
    swapped = edited(table, lambda row: disguise(row | {"split": SWAP.get(row["subject"], row["split"])}))
    with pytest.raises(GazezooError, match="trained or chosen on"):
        gazezoo.evaluate(model, dataset="table", data=swapped)


def test_a_drawn_split_says_so(table):
    unsplit = edited(table, lambda row: {key: value for key, value in row.items() if key != "split"})
    results = gazezoo.evaluate(train_on(unsplit, "run"), dataset="table", data=unsplit)
    assert "drawn" in results.protocol.split_rule
    assert "own" not in results.protocol.split_rule


def test_whole_frames_are_not_taken_for_face_crops(table):
    for row in read_rows(table):
        path = table.with_name(row["image"])
        Image.open(path).resize((640, 480)).save(path, compress_level=0)
    with pytest.raises(GazezooError, match="trust=crops"):
        train_on(table, "run", **{"dataset.crop": "face"})


def test_data_check_does_not_pass_a_table_without_labels(table, cli):
    unlabelled = edited(table, lambda row: row | {"yaw_deg": "", "pitch_deg": ""})
    assert "No problem found" in cli("data", "check", "--dataset", "table", "--data", table)[1]
    assert "No problem found" not in cli("data", "check", "--dataset", "table", "--data", unlabelled)[1]


def test_the_cache_is_listed_evicted_and_cleared(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEZOO_CACHE", str(tmp_path / "cache"))
    train_on(write_table(Path("first").absolute()), "one")
    before = len(gazezoo.list_cache())
    assert before
    shutil.move("first", "second")
    assert not all(entry.usable for entry in gazezoo.list_cache())
    train_on(Path("second"), "two")
    assert [entry.usable for entry in gazezoo.list_cache()] == [True] * before
    assert gazezoo.clear_cache() > 0
    assert not gazezoo.list_cache()
