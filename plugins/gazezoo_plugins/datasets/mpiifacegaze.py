"""MPIIFaceGaze (Zhang et al., CVPR Workshops 2017), from its normalized `pXX.mat` files."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from gazezoo import DatasetInfo, GazezooError
from gazezoo_plugins.datasets.download import GAZE, gaze_from_radians, leave_one_out, locate
from gazezoo_plugins.datasets.hdf5 import InHDF5, field, opened

_FILES = "p[0-9][0-9].mat"
_PEOPLE = 15
_SAMPLES = 3000


class MPIIFaceGaze(InHDF5):
    """One fold for each person. Copies from before the 2018 re-issue have `label_frame=z-scaled`."""

    # h5py reverses MATLAB's axes, which also undoes the turn and flip that the files are stored with.
    pixels = "Data/data"
    colour_axis = 0

    table_settings = ("label_frame",)

    def __init__(self, data: Path, label_frame: Literal["normalized", "z-scaled"] = "normalized") -> None:
        self.root = locate(data, _FILES, "p00.mat to p14.mat, from MPIIFaceGaze_normalized.zip")
        self.folds = tuple(sorted(path.stem for path in self.root.glob(_FILES)))
        self.info = DatasetInfo(
            crop="normalized-face",
            label_frame=label_frame,
            licence="MPIIFaceGaze: CC BY-NC-SA 4.0",
            split=f"leave one person out, of {len(self.folds)} (officially {_PEOPLE})",
            official={"test": {"all": _SAMPLES}},
        )

    def rows(self) -> pd.DataFrame:
        rows = pd.concat(map(self._person, self.folds), ignore_index=True)
        # The signs are known only at second hand. The screen was below the camera, so people look down.
        up = -rows["gaze_y"]
        if up.mean() > max(0.05, 4 * up.sem()):
            raise GazezooError(
                f"The labels in {self.root} look {np.degrees(up.mean()):.0f}° up on average, and MPIIFaceGaze's "
                "look down. These files have another sign convention; use the official normalized download."
            )
        return rows

    def _person(self, person: str) -> pd.DataFrame:
        with opened(path := self.root / f"{person}.mat") as file:
            count = self.count(file)
            pitch, yaw, head_pitch, head_yaw = field(file, "Data/label", count, 4)[:, :4].astype(float).T
        rows = pd.DataFrame(
            {"image": [f"{path.name}#{row}" for row in range(count)], "subject": person, "file": str(path)}
        )
        rows[GAZE] = gaze_from_radians(rows, yaw_rad=yaw, pitch_rad=pitch)
        return rows.assign(head_yaw_deg=np.degrees(head_yaw), head_pitch_deg=np.degrees(head_pitch))

    def split(self, rows: pd.DataFrame, fold: str) -> pd.Series:
        return leave_one_out(rows["subject"], fold)
