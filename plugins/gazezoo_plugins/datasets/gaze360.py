"""Gaze360 (Kellnhofer et al., ICCV 2019)."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from gazezoo import Dataset, DatasetInfo, GazezooError, first
from gazezoo_plugins.datasets.download import GAZE, gaze_from_vectors, lines, locate

_LISTS = {"train": "train.txt", "val": "validation.txt", "test": "test.txt"}
_FIELDS = ("recordings", "recording", "splits", "split", "person_identity", "frame", "gaze_dir")
_IMAGE = re.compile(r"[^/]+/head/\d+/\d+\.jpg")
#: Gaze360's x points to the image's left and its y up.
TO_OPENCV = np.array([-1, -1, 1])


class Gaze360(Dataset):
    """A subject is a recording, because one person may have several track numbers. A clip is a track."""

    root: Path
    info = DatasetInfo(
        crop="head",
        label_frame="camera-ray",
        licence="Gaze360: research only, no commercial use (trained models included), no redistribution",
        split="official",
        frame_rate_hz=8,
        official={
            "train": {"all": 126_928},
            "val": {"all": 17_038, "front180": 13_981, "front40": 3_626, "back": 3_057},
            "test": {"all": 25_969, "front180": 20_322, "front40": 5_851, "back": 5_647},
        },
    )

    def __init__(self, data: Path) -> None:
        self.folder = locate(data, "imgs/*/head", "imgs/rec_NNN/head/ beside metadata.mat")
        self.root = self.folder / "imgs"

    def rows(self) -> pd.DataFrame:
        lists = {split: self.folder / name for split, name in _LISTS.items() if (self.folder / name).is_file()}
        tables = [_read_list(path, split) for split, path in lists.items()]
        if (metadata := self.folder / "metadata.mat").is_file():
            known = _read_metadata(metadata)
            # A list replaces the file's own account of its split.
            known.loc[known["split"].isin(lists), "split"] = "unused"
            tables.append(known[~known["image"].isin(pd.concat(tables)["image"])] if tables else known)
        elif not lists:
            found = first(sorted(path.name for path in self.folder.iterdir()))
            raise GazezooError(
                f"Expected metadata.mat, or {first(_LISTS.values())}, in {self.folder}. It holds {found}."
            )
        rows = pd.concat(tables, ignore_index=True)
        used = (rows["split"] != "unused").to_numpy()
        rows.loc[used, GAZE] = gaze_from_vectors(rows[used], rows.loc[used, GAZE].to_numpy() * TO_OPENCV)
        rows.loc[~used, GAZE] = np.nan
        return self._with_neighbours(rows)

    def _with_neighbours(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the other frames of each track, unlabelled and in its split, for windows to reach."""
        used = rows[rows["split"] != "unused"]
        split_of = dict(zip((image.rpartition("/")[0] for image in used["image"]), used["split"], strict=True))
        folders = [track for track in split_of if (self.root / track).is_dir()]
        files = {f"{track}/{name}" for track in folders for name in os.listdir(self.root / track)}
        others = sorted(filter(_IMAGE.fullmatch, files - set(rows["image"])))
        rows = pd.concat(
            [rows, pd.DataFrame({"image": others, "split": "unused", "file": "", "line": 0})], ignore_index=True
        )
        parts = rows["image"].str.extract(r"((.+)/head/(\d+))/(\d+)")
        split = rows["split"].where(rows["split"] != "unused", parts[0].map(split_of).fillna("unused"))
        rows = rows.assign(split=split, subject=parts[1], clip=parts[2], frame=parts[3].astype(np.int64))
        return rows.sort_values("image", kind="stable")


def _read_list(path: Path, split: str) -> pd.DataFrame:
    records = []
    for number, line in lines(path):
        try:
            image, x, y, z = line.replace("\\", "/").split()
            if not _IMAGE.fullmatch(image):
                raise ValueError
            records.append((image, float(x), float(y), float(z), number))
        except ValueError:
            raise GazezooError(
                f"{path}, line {number}: expected 'rec_NNN/head/P/F.jpg x y z', not {line[:80]!r}."
            ) from None
    if not records:
        raise GazezooError(f"{path} is empty, which would leave the {split} split empty.")
    return pd.DataFrame(records, columns=["image", *GAZE, "line"]).assign(split=split, file=str(path))


def _read_metadata(path: Path) -> pd.DataFrame:
    try:
        content = loadmat(path, variable_names=_FIELDS)
        recordings, splits = (
            [str(np.ravel(cell)[0]).strip() for cell in content[key].ravel()] for key in ("recordings", "splits")
        )
        numbers = (content[key].ravel().astype(np.int64) for key in ("recording", "person_identity", "frame", "split"))
        records = [
            (f"{recordings[r]}/head/{p:06d}/{f:06d}.jpg", splits[s]) for r, p, f, s in zip(*numbers, strict=True)
        ]
        rows = pd.DataFrame(records, columns=["image", "split"])
        rows[GAZE] = content["gaze_dir"].astype(float)
    except Exception as error:  # SciPy raises many types for a damaged file.
        raise GazezooError(
            f"{path} is not Gaze360's metadata, with {', '.join(_FIELDS)} ({type(error).__name__}: {error})."
        ) from error
    if odd := set(splits) - {*_LISTS, "unused"}:
        raise GazezooError(f"{path} names the split {first(odd)}. Expected train, val, test and unused.")
    return rows.assign(file=str(path), line=0)
