"""Finds a table's subject, split and label columns under the names that people give them."""

import difflib
import re
from pathlib import Path

from gazezoo import GazezooError
from gazezoo_plugins.datasets.sheet import Sheet

DEGREES = ("yaw_deg", "pitch_deg")
RADIANS = ("yaw_rad", "pitch_rad")
VECTOR = ("gaze_x", "gaze_y", "gaze_z")
HEAD = ("head_yaw_deg", "head_pitch_deg")
NAMES = ("subject", "clip", "camera")
COLUMNS = ("image", *DEGREES, *RADIANS, *VECTOR, *HEAD, *NAMES, "split", "frame", "patch")
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
    "unused": "unused",
}

_PERSON = "subject|subj|sub|participant|person|people|user|identity|individual|patient|volunteer|driver|actor|observer"
#: Names that can only mean the person, such as `participant`, `PersonID` and `subj_no`.
_SUBJECT = re.compile(
    rf"({_PERSON}|proband|speaker|child|student)s?_?(id|no|nr|num|number|name|code|idx|index)?|[psu]id"
)
#: Names that may mean the person or the split.
_MAYBE_SUBJECT = ("id", "name", "who", "group", "face_id")
_MAYBE_SPLIT = re.compile(
    r"(is_|in_)?(train|test|val|valid|holdout)(ing|ation)?(_?(set|split|test))?|(data_?)?(set|subset|partition|usage)"
)
#: The same labels, with `gaze` in front.
_LABELS = {f"gaze_{name}": name for name in (*DEGREES, *RADIANS)}
_WAY_OUT = "Rename it either way, or leave it unread with --set trust=columns."


def other_names(sample: Sheet, is_trusted: bool) -> dict[str, str]:
    """The file's own name for each column that it calls otherwise. `sample` has every column.

    A column that is passed over could be the split or the people, so one that is in doubt stops the run.
    """
    spare = [name for name in sample.cells if name not in COLUMNS]
    found: dict[str, str] = {}
    if not is_trusted and "subject" not in sample.header:
        found |= _only(sample.path, "subject", [name for name in spare if _SUBJECT.fullmatch(name)])
    if not is_trusted and "split" not in sample.header:
        found |= _only(sample.path, "split", [name for name in spare if _holds_splits(sample, name)])
    if not any(name in sample.header for name in (*DEGREES, *RADIANS, *VECTOR)):
        found |= {_LABELS[name]: name for name in spare if name in _LABELS}
    if not is_trusted:
        _refuse_doubtful(sample, [name for name in spare if name not in found.values()], {*sample.header, *found})
    return found


def _only(path: Path, meaning: str, candidates: list[str]) -> dict[str, str]:
    if len(candidates) > 1:
        raise GazezooError(f"{path}: is {' or '.join(map(repr, candidates))} the {meaning}? Call that one {meaning!r}.")
    return dict.fromkeys([meaning], candidates[0]) if candidates else {}


def _holds_splits(sample: Sheet, name: str) -> bool:
    """Whatever its name, a column with words such as train and test is the split."""
    words = {cell.lower() for cell in sample.cells[name].unique()}
    return len({SPLIT_WORDS[word] for word in words & SPLIT_WORDS.keys()}) > 1


def _refuse_doubtful(sample: Sheet, spare: list[str], present: set[str]) -> None:
    absent = [name for name in COLUMNS if name not in present]
    labelled = any(name in present for name in (*DEGREES, *RADIANS, *VECTOR))
    for name in spare:
        if name in ("yaw", "pitch", "gaze_yaw", "gaze_pitch") and not labelled:
            angle = name.removeprefix("gaze_")
            raise GazezooError(f"{sample.path}: {name!r} has no unit. Call it {angle}_deg or {angle}_rad.")
        groups_rows = 1 < sample.cells[name].nunique() < len(sample.cells)
        meanings = difflib.get_close_matches(name, absent, 1, 0.8)
        if groups_rows and name in _MAYBE_SUBJECT:
            meanings = ["subject"]
        elif groups_rows and _MAYBE_SPLIT.fullmatch(name):
            meanings = ["split"]
        matters = ("subject", "split") if labelled else ("subject", "split", *DEGREES, *RADIANS)
        if meanings and meanings[0] in absent and meanings[0] in matters:
            raise GazezooError(f"{sample.path}: is the column {name!r} meant as {meanings[0]!r}? {_WAY_OUT}")
