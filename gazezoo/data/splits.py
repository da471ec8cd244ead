"""Completes a dataset's splits, and refuses tables that would leak or mislead."""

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
    """Each subject (or else clip) that is in several splits, with those splits. Letter case is ignored."""
    unit = unit_of(samples)
    if unit is None:
        return {}
    used = samples.having("split", *set(SPLITS) - set(excused))
    pairs = samples.rows.loc[used, [unit, "split"]].drop_duplicates().astype(str)
    sides = pairs.groupby(pairs[unit].str.casefold())["split"].unique()
    return {str(name): sorted(splits) for name, splits in sides.items() if len(splits) > 1}


def refuse_overlap(samples: Samples, excused: tuple[str, ...]) -> None:
    if shared := overlap(samples, excused):
        unit = unit_of(samples)
        names = first(f"{name} ({' and '.join(splits)})" for name, splits in shared.items())
        raise GazezooError(f"A {unit} on both sides of a split flatters the error: {names}. Keep each {unit} in one.")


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
