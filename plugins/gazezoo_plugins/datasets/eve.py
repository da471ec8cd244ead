"""EVE (Park et al., ECCV 2020), as 3 s clips at 10 Hz. An image's name is `video#frame:patch`."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import av
import numpy as np
import pandas as pd
from PIL import Image

from gazezoo import Dataset, DatasetInfo, GazezooError
from gazezoo_plugins.datasets.download import GAZE, gaze_from_radians, locate
from gazezoo_plugins.datasets.hdf5 import field, opened

#: Every so many frames make 10 Hz.
_STRIDES = {"basler": 6, "webcam_l": 3, "webcam_c": 3, "webcam_r": 3}
_CLIP_FRAMES = 30
#: The multi-view paper's split. EVE's own test people have no labels.
_SPLIT_OF = {
    **{f"train{number:02d}": "train" if number <= 30 else "val" for number in range(1, 40)},
    **{f"val{number:02d}": "test" for number in range(1, 6)},
}


class EVE(Dataset):
    """`crop` is what supervised methods see. Multi-view methods choose their own patches."""

    root: Path
    table_settings = ("crop",)

    def __init__(self, data: Path, crop: Literal["face", "eyes"] = "face") -> None:
        self.root = locate(
            data, "[tv]*[0-9][0-9]/step*", "folders train01 to train39 and val01 to val05, with step* in them"
        )
        self.info = DatasetInfo(
            crop="normalized-face" if crop == "face" else "eye",
            label_frame="normalized",
            licence="EVE: on request from its authors, under their terms",
            split="train01-30, train31-39 and val01-05, as in Gideon et al. (2022); 10 Hz",
            patches=("face",) if crop == "face" else ("left", "right"),
            frame_rate_hz=10,
        )
        self._thread = threading.local()

    def rows(self) -> pd.DataFrame:
        steps = [step for name in _SPLIT_OF for step in sorted((self.root / name).glob("step*"))]
        files = [
            step / f"{camera}.h5" for step in steps if "eye_tracker_calibration" not in step.name for camera in _STRIDES
        ]
        # A camera with video but no .h5 file is kept, so that it is reported.
        files = [path for path in files if path.exists() or path.with_name(f"{path.stem}_eyes.mp4").exists()]
        if not files:
            raise GazezooError(f"{self.root} has no step*/<camera>.h5 under train01 to train39 or val01 to val05.")
        return pd.concat(map(_recording, files), ignore_index=True)

    def file(self, image: str) -> str:
        return f"{self.root}/{image.rpartition('#')[0]}"

    def read(self, image: str, size: int) -> Image.Image:
        path = self.file(image)
        (number, patch) = image.rpartition("#")[2].split(":")
        picture = self._frame(path, int(number))
        if patch == "face":
            return picture
        width, height = picture.size
        if width != 2 * height:
            raise GazezooError(f"{path}: its frames are {width}×{height}, not two square eyes side by side")
        # The subject's right eye is on the image's left.
        return picture.crop((0, 0, height, height) if patch == "right" else (height, 0, width, height))

    def _frame(self, path: str, number: int) -> Image.Image:
        """Each thread plays its video forward, and opens it again only to go back."""
        # Taken out, so that a failure leaves no broken decoder behind.
        playing, at, frame, frames = vars(self._thread).pop("state", ("", 0, None, None))
        if playing != path or at > number:
            at = -1
            frames = _decode(path)
        while at < number:
            at = at + 1
            frame = next(frames, None)
            if frame is None:
                raise GazezooError(f"{path}: has {at} frames, but its .h5 file has a row {number}")
        self._thread.state = path, at, frame, frames
        picture: Image.Image = frame.to_image()
        return picture


def _decode(path: str) -> Iterator[Any]:
    try:
        with av.open(path, format="mp4") as container:
            yield from container.decode(video=0)
    except (av.FFmpegError, OSError) as error:
        raise GazezooError(f"{path}: {error.strerror}") from error


def _recording(path: Path) -> pd.DataFrame:
    subject, step, camera, stride = *path.parts[-3:-1], path.stem, _STRIDES[path.stem]
    tables = []
    with opened(path) as file:
        count = len(field(file, "face_h/data", columns=2))

        def group(name: str) -> tuple[np.ndarray, np.ndarray]:
            data = field(file, f"{name}/data", count, 2)
            validity = field(file, f"{name}/validity", count)
            return data[:][::stride].astype(float), validity[:][::stride].ravel().astype(bool)

        head, found = group("face_h")
        numbers = np.arange(0, count, stride)
        clip, frame = np.divmod(numbers // stride, _CLIP_FRAMES)
        head_deg = np.where(found[:, None], np.degrees(head), np.nan)
        for patch in ("left", "right", "face"):
            video = f"{subject}/{step}/{camera}_{'face' if patch == 'face' else 'eyes'}.mp4"
            rows = pd.DataFrame({"image": [f"{video}#{number}:{patch}" for number in numbers], "file": str(path)})
            # No head pose means no picture of that patch. No gaze means a picture without a label.
            seen = group(f"{patch}_h")[1] if f"{patch}_h" in file else found
            angles, tracked = group(f"{patch}_g_tobii")
            gaze = np.full((len(rows), 3), np.nan)
            gaze[tracked] = gaze_from_radians(rows[tracked], yaw_rad=angles[tracked, 1], pitch_rad=angles[tracked, 0])
            rows[GAZE] = gaze
            tables.append(
                rows.assign(patch=patch, valid=seen, frame=frame, clip=[f"{step}/{number}" for number in clip])
            )
            tables[-1][["head_pitch_deg", "head_yaw_deg"]] = head_deg[:, :2]
    # Both eyes of a frame stand together, so that it is decoded once.
    rows = pd.concat([pd.concat(tables[:2]).sort_index(kind="stable"), tables[2]])
    return rows.assign(subject=subject, split=_SPLIT_OF[subject], camera=camera)
