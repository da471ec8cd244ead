import os
from pathlib import Path

import pytest

import gazezoo
from gazezoo import GazezooError, Predictor
from support import noise, read_rows, untrained, write_video


@pytest.fixture
def predictor():
    Path("photos").mkdir()
    for number, image in enumerate(noise(20)):
        image.save(f"photos/{number}.png")
    return Predictor(untrained())


BOXES = [(0, 0, 30, 30)]


@pytest.mark.parametrize(("option", "name"), [("out", "labels.csv"), ("out", "notes.jsonl"), ("draw", "holiday.jpg")])
def test_a_users_file_is_never_replaced_but_ours_is(predictor, option, name):
    if option == "draw":
        noise(1)[0].save(name)
    else:
        Path(name).write_text('{"source": "a", "box": [1, 2, 3, 4]}' if "json" in name else "source,yaw_deg\na,3\n")
    theirs = Path(name).read_bytes()
    with pytest.raises(GazezooError, match="not replaced"):
        gazezoo.predict(predictor, "photos/0.png", boxes=BOXES, **{option: name})
    assert Path(name).read_bytes() == theirs

    Path(name).unlink()
    versions = set()
    for number in range(2):
        gazezoo.predict(predictor, f"photos/{number}.png", boxes=BOXES, **{option: name})
        versions.add(Path(name).read_bytes())
    assert len(versions) == 2


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "a.avif", "a.bmp", "a.mp4", "a.mov", "a.mkv"])
def test_each_kind_of_drawing_is_known_as_ours(predictor, name):
    write_video(name, noise(2)) if name[2] == "m" else noise(1)[0].save(name)
    for _ in range(2):
        assert gazezoo.predict(predictor, name, boxes=BOXES, draw="drawn").rows
    with pytest.raises(GazezooError, match="not replaced"):
        gazezoo.predict(
            predictor, "photos/0.png" if name[2] != "m" else next(Path("drawn").iterdir()), boxes=BOXES, draw=name
        )


def test_a_stopped_run_keeps_both_the_finished_rows_and_its_own(predictor):
    def stop_late(frame):
        if frame.source.endswith("12.png"):
            raise KeyboardInterrupt
        return BOXES

    gazezoo.predict(predictor, "photos", boxes=BOXES, out="rows.csv")
    with pytest.raises(KeyboardInterrupt):
        gazezoo.predict(predictor, "photos", boxes=stop_late, out="rows.csv")
    assert [len(read_rows(Path(name))) for name in ("rows.csv", "rows.unfinished.csv")] == [20, 8]


def test_a_run_that_lost_inputs_keeps_the_fuller_file(predictor):
    gazezoo.predict(predictor, "photos", boxes=BOXES, out="rows.csv")
    Path("photos/3.png").write_text("damaged")
    gazezoo.predict(predictor, "photos", boxes=BOXES, out="rows.csv")
    assert [len(read_rows(Path(name))) for name in ("rows.csv", "rows.unfinished.csv")] == [20, 19]


def test_what_a_killed_run_left_is_removed(predictor):
    left = Path(".rows.0123abcd.partial.csv")
    left.touch()
    os.utime(left, (0, 0))
    gazezoo.predict(predictor, "photos/0.png", boxes=BOXES, out="rows.csv")
    assert not left.exists()


def test_drawings_in_a_subfolder_of_the_input_are_not_read_back(predictor):
    counts = [gazezoo.predict(predictor, "photos", boxes=BOXES, draw="photos/drawn").frames for _ in range(2)]
    assert counts == [20, 20]
