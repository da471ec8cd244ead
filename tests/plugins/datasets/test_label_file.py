import tempfile
from pathlib import Path

from hypothesis import given, settings

from gazezoo import GazezooError
from support import damaged, source_of

GOOD = "Face Left Right Origin 3DGaze 2DGaze\n" + "".join(
    f"train/Face/{n}.jpg l.jpg r.jpg rec_00{n}/head/1/1.jpg 0.6,0.0,-0.8 0.6435,0.0\n" for n in range(5)
)


def read(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Label").mkdir()
        Path(folder, "Label", "train.label").write_bytes(content.encode())
        return source_of("gazehub", Path(folder)).samples.rows


def test_a_good_file():
    assert read(GOOD)["gaze_x"].astype(float).round(3).tolist() == [-0.6] * 5


@settings(max_examples=100)
@given(damaged(GOOD, ['"', ",", " ", "\t", "\n", "\r", "\0", "\ufeff", "#"]))
def test_damage_gives_the_same_labels_or_an_error(damage):
    try:
        rows = read(damage[0])
    except GazezooError:
        return
    assert rows["gaze_x"].astype(float).round(3).tolist() == [-0.6] * 5
