"""Completes a dataset's splits, and refuses tables that would leak or mislead."""

import re
import unicodedata

import numpy as np
import pandas as pd

from gazezoo.errors import GazezooError, first
from gazezoo.interfaces.samples import Samples
from gazezoo.io.files import digest

SPLITS = ("train", "val", "test")
_HELD_OUT = 0.15


def unit_of(samples: Samples) -> str | None:
    """The column whose values must each stay on one side of a split."""
    for column in ("subject", "clip"):
        if not samples.having(column, "").all():
            return column
    return None


def _usual_spellings(names: pd.Series) -> pd.Series:
    """For each name, the first of those that differ from it only as `P-01`, `p1` and `p 1.0` do."""
    first_of: dict[tuple[str, ...], str] = {}
    return names.map({name: first_of.setdefault(_bare(name), name) for name in sorted(names.unique())})


def _bare(name: str) -> tuple[str, ...]:
    """Without case, punctuation, leading zeros, or the ".0" that a spreadsheet gives a number."""
    text = re.sub(r"(?<=\d)[.,]0+$", "", unicodedata.normalize("NFKC", name).casefold())
    runs = re.findall(r"\d+|\D+", text)
    words = [run.lstrip("0") or "0" if run.isdecimal() else re.sub(r"[\s_\-.,']+", "", run) for run in runs]
    return tuple(filter(None, words)) or (name,)


def complete(samples: Samples) -> tuple[Samples, dict[str, list[str]]]:
    """Draw whichever of the validation and test splits is lacking, and say what went into each."""
    split = samples.rows["split"].to_numpy(dtype=object, copy=True)
    unit = unit_of(samples)
    if (split == "").all():
        if unit is None:
            raise GazezooError("The data has no 'split', 'subject' or 'clip' column. Add one, to split it by.")
        split[:] = "train"
        lacking = ["test", "val"]
    elif "train" in split and "val" not in split:
        lacking = ["val"]
    else:
        return samples, {}
    names = samples.rows[unit or "image"].astype(str)
    if unit:
        # One person under two spellings goes to one side.
        names = _usual_spellings(names)
    # Ordered by a hash of the name: the draw ignores row order and the training seed.
    pool = sorted(names[split == "train"].unique(), key=digest)
    if len(pool) <= len(lacking):
        raise GazezooError(
            f"There are {len(pool)} {unit or 'image'}s to train on, too few to set some aside for "
            f"{' and '.join(lacking)}. Add more, or give every split in a 'split' column."
        )
    count = max(1, round(_HELD_OUT * len(pool)))
    drawn = {}
    for index, name in enumerate(lacking):
        chosen = pool[index * count : (index + 1) * count]
        split[names.isin(chosen).to_numpy() & (split == "train")] = name
        drawn[name] = sorted(chosen)
    return samples.assign(split=split), drawn


def overlap(samples: Samples, excused: tuple[str, ...] = ()) -> dict[str, list[str]]:
    """Each subject (or else clip) that is in several splits, with those splits, however it is spelt."""
    unit = unit_of(samples)
    if unit is None:
        return {}
    used = samples.having("split", *set(SPLITS) - set(excused))
    pairs = samples.rows.loc[used, [unit, "split"]].drop_duplicates().astype(str)
    pairs["usual"] = _usual_spellings(pairs[unit])
    crossing = pairs[pairs.groupby("usual")["split"].transform("nunique") > 1]
    return {" = ".join(sorted(set(one[unit]))): sorted(set(one["split"])) for _, one in crossing.groupby("usual")}


def refuse_overlap(samples: Samples, excused: tuple[str, ...]) -> None:
    if shared := overlap(samples, excused):
        unit = unit_of(samples)
        names = first(f"{name} ({' and '.join(splits)})" for name, splits in shared.items())
        raise GazezooError(
            f"A {unit} on both sides of a split flatters the error: {names}. "
            f"Keep each {unit} in one, and give different ones clearly different names."
        )


def refuse_duplicates(samples: Samples) -> None:
    rows = samples.rows
    located = (rows["frame"] >= 0) & (rows["clip"] != "")
    for columns, among in ((["image"], rows), (["subject", "clip", "frame", "camera", "patch"], rows[located])):
        repeats = among.index[among.duplicated(columns)]
        if len(repeats):
            same: pd.Series = (among[columns] == among.loc[repeats[0], columns]).all(axis=1)
            original = among.index[np.argmax(same)]
            raise GazezooError(
                f"{samples.where(repeats[0])} repeats the {', '.join(columns)} of {samples.where(original)}"
                f" ({len(repeats):,} duplicate rows in all). Keep one of each."
            )
