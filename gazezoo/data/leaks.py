"""Tells pictures and people apart by their content, so that neither can be on both sides of a score."""

import base64
import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd
from PIL import Image

from gazezoo.errors import GazezooError
from gazezoo.interfaces.samples import Samples

#: The mark of a picture that is all one colour, such as a dropped frame. Those are alike without being the same.
BLANK = 1
_LEAST_CONTRAST = 8
#: How many marks a model folder keeps. Beyond that, it keeps as many of each person's as fit.
_MOST_KEPT = 40_000
_STORED = np.dtype(">u8")


def mark_of(image: Image.Image) -> int:
    """64 bits that stand for a decoded picture, whatever its file's name or format. Never 0."""
    sparse = np.asarray(image.resize((16, 16), Image.Resampling.NEAREST))
    if np.ptp(sparse, axis=(0, 1)).max() < _LEAST_CONTRAST:
        return BLANK
    return int.from_bytes(hashlib.sha256(image.tobytes()).digest()[:8]) | 2


def shared_pictures(samples: Samples, by_split: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> str | None:
    """A sentence on the pictures that are in several splits, if any. Each split gives its rows and their marks."""
    if len(by_split) < 2:
        return None
    tables = [pd.DataFrame({"row": rows, "mark": marks, "split": split}) for split, (rows, marks) in by_split.items()]
    table = pd.concat(tables).query("mark > @BLANK").drop_duplicates(["mark", "split"])
    repeats = table[table.duplicated("mark")]
    if repeats.empty:
        return None
    one, other = table[table["mark"] == repeats["mark"].iloc[0]].head(2).itertuples()
    return (
        f"The same picture is in {one.split} ({samples.where(one.row)}) and in {other.split} "
        f"({samples.where(other.row)}); {len(repeats):,} are repeated in all"
    )


def refuse_shared_pictures(samples: Samples, by_split: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    if problem := shared_pictures(samples, by_split):
        raise GazezooError(
            f"{problem}. That flatters the error. Keep each picture on one side, or go on with --set trust=repeats."
        )


def pack(marks: np.ndarray, people: np.ndarray) -> str:
    """Text for a model folder. No picture or name can be had back from it."""
    table = pd.DataFrame({"mark": marks, "person": people}).query("mark > @BLANK").sort_values("mark")
    turn = table.groupby("person").cumcount().to_numpy()
    kept = table["mark"].to_numpy()[turn.argsort(kind="stable")[:_MOST_KEPT]]
    return _as_text(kept)


def _as_text(marks: np.ndarray) -> str:
    return base64.b64encode(np.unique(marks).astype(_STORED).tobytes()).decode()


def unpack(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), _STORED).astype(np.uint64)


def joined(*texts: str) -> str:
    """The marks of a model that has learnt from all of these."""
    return _as_text(np.concatenate([unpack(text) for text in texts]))
