"""ETH-XGaze (Zhang et al., ECCV 2020), at 224 or 448 px."""

from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo import DatasetInfo, GazezooError, Settings, read_json
from gazezoo_plugins.datasets.download import GAZE, gaze_from_radians, locate
from gazezoo_plugins.datasets.hdf5 import InHDF5, field, opened

_FACES_ONLY: Settings = {"among": ["face"], "patches": 1}


class XGaze(InHDF5):
    """The official test labels are withheld, so validation and test people are drawn from `train/`.

    Each person is one clip, whose frames are separate fixations seen by up to 18 cameras.
    """

    pixels = "face_patch"
    colour_axis = 2
    info = DatasetInfo(
        crop="normalized-face",
        label_frame="normalized",
        licence="ETH-XGaze: CC BY-NC-SA 4.0 with further conditions",
        split="drawn from the official training people, so not comparable with the leaderboard",
        parts={"sampler basis": _FACES_ONLY, "sampler pairwise": _FACES_ONLY},
        video=False,
    )

    def __init__(self, data: Path) -> None:
        self.root = locate(data, "train/subject*.h5", "train/subjectNNNN.h5 beside train_test_split.json")

    def rows(self) -> pd.DataFrame:
        names = sorted(path.name for path in self.root.glob("train/subject*.h5"))
        if (listing := self.root / "train_test_split.json").exists():
            content = read_json(listing)
            if not (isinstance(content, dict) and isinstance(content.get("train"), list) and content["train"]):
                raise GazezooError(f"{listing} has no list of files under 'train'.")
            names = sorted(map(str, content["train"]))
        return pd.concat(map(self._person, names), ignore_index=True)

    def _person(self, name: str) -> pd.DataFrame:
        with opened(path := self.root / "train" / name) as file:
            count = self.count(file)
            gaze, head = (field(file, key, count, 2)[:].astype(float) for key in ("face_gaze", "face_head_pose"))
            frame, camera = (
                field(file, key, count)[:].ravel().astype(np.int64) for key in ("frame_index", "cam_index")
            )
        rows = pd.DataFrame(
            {"image": [f"train/{name}#{row}" for row in range(count)], "file": str(path), "patch": "face"}
        )
        rows[GAZE] = gaze_from_radians(rows, yaw_rad=gaze[:, 1], pitch_rad=gaze[:, 0])
        rows[["head_pitch_deg", "head_yaw_deg"]] = np.degrees(head[:, :2])
        return rows.assign(subject=path.stem, clip=path.stem, frame=frame, camera=camera.astype(str))
