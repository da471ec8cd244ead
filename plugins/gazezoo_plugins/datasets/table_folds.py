"""Cross-validation on a table: which fold tests each row."""

import hashlib
from pathlib import Path
from typing import Literal

import pandas as pd

from gazezoo import GazezooError


def folds_of_people(rows: pd.DataFrame, folds: int | Literal["subjects"], path: Path) -> pd.Series:
    """People are dealt out by a hash of their names, so the order of the rows makes no difference."""
    if "subject" not in rows or (rows["subject"] == "").all():
        raise GazezooError(f"{path} has no 'subject' column, and dataset.folds deals out people.")
    if folds == "subjects":
        return rows["subject"]
    people = sorted(rows["subject"].unique(), key=lambda name: hashlib.sha256(name.encode()).digest())
    if len(people) < folds:
        raise GazezooError(f"{path} has {len(people)} people, too few for {folds} folds.")
    return rows["subject"].map({name: str(1 + place % folds) for place, name in enumerate(people)})
