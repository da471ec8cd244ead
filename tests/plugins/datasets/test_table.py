import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazezoo import GazezooError
from support import damaged, source_of

CLEAN = "image,yaw_deg,pitch_deg,subject,split,frame\na/é.png,30.5,-10,Zoë,train,1\nb.png,,,007,val,2\n"


def read(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return source_of(path=Path(folder)).samples.rows.drop(columns=["file", "line"])


def rows_of(columns, cells):
    return f"image,{columns}\n" + "".join(f"{number}.png,{cells(number)}\n" for number in range(40))


def test_a_clean_table():
    rows = read(CLEAN)
    assert rows[["image", "subject", "split", "frame"]].to_numpy().tolist() == [
        ["a/é.png", "Zoë", "train", 1],
        ["b.png", "007", "val", 2],
    ]
    assert rows.loc[0, ["gaze_x", "gaze_y", "gaze_z"]].tolist() == pytest.approx(
        [-0.49983, 0.17365, -0.84854], abs=1e-5
    )
    assert np.isnan(rows.loc[1, "gaze_x"])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("30.5", "30,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("30.5", '"30,5"').replace("-10", "−10°"),
        CLEAN.replace("image,yaw_deg,pitch_deg", " Image ,Yaw (deg),PITCH DEG"),
        "Gaze labels, day 1\n\n" + CLEAN.replace("\n", "\n\n") + ",,,,,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("a/", ".\\a\\"),
        CLEAN.replace("Zoë", "Zoe\u0308"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Labels of each image, day 1\n" + CLEAN,
        CLEAN.replace("subject", "Participant").replace("split", "set"),
        CLEAN.replace("subject", "subject_id"),
        CLEAN.replace("yaw_deg,pitch_deg", "gaze_yaw_deg,gaze_pitch_deg"),
        CLEAN.replace("train,1", "Training,1.0").replace("val", "Validation"),
    ],
)
def test_a_table_as_people_save_it_reads_the_same(content):
    assert read(content).equals(read(CLEAN))


def test_a_no_break_space_does_not_make_another_person():
    assert read("image,subject\na,Ann Lee\nb,Ann\u00a0Lee")["subject"].nunique() == 1


@pytest.mark.parametrize("label", ["yaw_rad,pitch_rad\na,0.5235988,0", "gaze_x,gaze_y,gaze_z\na,-1,0,-1.7320508"])
def test_radians_and_vectors(label):
    assert read("image," + label).loc[0, ["gaze_x", "gaze_y", "gaze_z"]].tolist() == pytest.approx([-0.5, 0, -0.866025])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("_deg", ""), "'yaw' has no unit"),
        (CLEAN.replace("_deg", "_rad"), "line 2: yaw_rad '30.5' is beyond"),
        (CLEAN.replace("30.5", "NaN"), "line 2: yaw_deg 'NaN' is not a number"),
        (CLEAN.replace("30.5", ""), "line 2: yaw_deg '' is empty, but the rest"),
        (CLEAN.replace("30.5", "30,5"), "line 2: 7 cells"),
        (CLEAN[:-8], "line 3: 4 cells"),
        (CLEAN + "\n./b.png,1,1,x,test,3", "line 5 repeats the image of .*line 3"),
        (CLEAN.replace("val", "holdout"), "line 3: split 'holdout' is not one of"),
        (CLEAN.replace("007", ""), "line 3: subject '' is empty"),
        (CLEAN.replace("frame", "split"), "two 'split' columns"),
        (CLEAN.replace(",2\n", ',"2,000"\n'), "line 3: frame '2,000' is not a whole number"),
        (CLEAN.replace("image", "file"), "no header with an 'image' column"),
        (CLEAN.splitlines()[0], "has no samples"),
        ("image,gaze_x,gaze_y,gaze_z\na,0,0,0", "line 2.*length zero"),
        (CLEAN.replace("Zoë", '"Zoë'), "line 2"),
        (rows_of("yaw_deg,pitch_deg", lambda n: f"{n / 50 - 0.4},{n / 200}"), "radians"),
        (rows_of("gaze_x,gaze_y,gaze_z", lambda n: f"{n / 100},0,1"), "away"),
        (rows_of("gaze_x,gaze_y,gaze_z", lambda n: f'{n * 10},25,"-1,4{n:02}"'), "thousand"),
    ],
)
def test_a_fault_is_named_with_its_line(content, message):
    with pytest.raises(GazezooError, match=message):
        read(content)


@given(st.text("ab ,;\"'|#é", min_size=1).filter(lambda name: name == " ".join(name.split())), st.sampled_from(",;\t"))
def test_any_name_survives_any_delimiter(name, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([["image", "subject"], ["a.png", name]])
    assert read(text.getvalue()).loc[0, "subject"] == name


def test_excels_plain_csv_keeps_its_accents():
    names = ["José García", "Jürgen Müller", "Françoise Lefèvre"]
    content = "image,subject\n" + "".join(f"{number}.png,{names[number % 3]}\n" for number in range(12))
    assert read(content.encode("cp1252"))["subject"].tolist()[:3] == names


GOOD = "image,yaw_deg,pitch_deg,subject,note\n" + "".join(f"{n}.png,{9 * n},-4,p{n},fine\n" for n in range(6))


@settings(max_examples=150)
@given(damaged(GOOD, ['"', ",", ";", "\n", "\r", "\0", "\ufeff", "\x1a", '""', "\n\n", "#"]))
def test_damage_to_one_line_never_changes_or_drops_the_others(damage):
    content, line = damage
    try:
        rows = read(content)
    except GazezooError:
        return
    columns = ["image", "subject", "gaze_x", "gaze_y"]
    good = read(GOOD)[columns].drop(index=line - 1, errors="ignore")
    assert len(rows) == 6
    assert rows[columns].drop(index=line - 1, errors="ignore").astype(str).equals(good.astype(str))
