"""The `synthetic` dataset: short clips from four synchronized cameras, with head, face and eye pictures."""

from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd
import torch
from PIL import Image
from pydantic import Field, NonNegativeInt, PositiveInt

from gazezoo import Dataset, DatasetInfo
from gazezoo.geometry import to_angles
from gazezoo_plugins.datasets.synthetic import scene
from gazezoo_plugins.datasets.synthetic.render import render

# Small inputs are rendered larger and shrunk, so that an iris can move by less than a pixel.
_LEAST_SIZE = 96
#: Validation and test people keep their numbers, and so their looks, however many train.
_FIRST_SUBJECT = {"test": 0, "val": 1000, "train": 2000}
People = Annotated[int, Field(ge=1, le=1000)]


class Synthetic(Dataset):
    """Settings: how many people are in each split, how many `clips` each has, and the `seed` that draws them."""

    info = DatasetInfo(
        crop="head",
        label_frame="camera-ray",
        licence="synthetic, free to use",
        split="by person",
        synthetic=True,
        patches=("head",),
        recipe="quick",
    )

    table_settings = ("train", "val", "test", "clips")

    def __init__(
        self, train: People = 48, val: People = 4, test: People = 10, clips: PositiveInt = 5, seed: NonNegativeInt = 0
    ) -> None:
        self.people = {"train": train, "val": val, "test": test}
        self.clips = clips
        self.seed = seed

    def rows(self) -> pd.DataFrame:
        people = [(split, _FIRST_SUBJECT[split] + k) for split, count in self.people.items() for k in range(count)]
        views = list(product(range(scene.FRAMES), range(scene.CAMERAS), scene.PATCHES))
        names = []
        gaze = []
        face = []
        valid = []
        for (split, subject), number in product(people, range(self.clips)):
            clip = scene.clip(self.seed, subject, number)
            gaze.append(clip.seen(clip.eyes))
            face.append(clip.seen(np.tile(scene.FORWARD, (scene.FRAMES, 1))))
            valid.append(clip.valid)
            names += [
                (
                    f"{subject}/{number}/{frame}/{camera}/{patch}",
                    f"p{subject}",
                    split,
                    str(number),
                    frame,
                    str(camera),
                    patch,
                )
                for frame, camera, patch in views
            ]
        x, y, z = np.reshape(gaze, (-1, 3)).T
        head = to_angles(torch.from_numpy(np.reshape(face, (-1, 3))))
        return pd.DataFrame(names, columns=["image", "subject", "split", "clip", "frame", "camera", "patch"]).assign(
            gaze_x=x,
            gaze_y=y,
            gaze_z=z,
            head_yaw_deg=head.yaw_deg.numpy(),
            head_pitch_deg=head.pitch_deg.numpy(),
            valid=np.ravel(valid),
        )

    def read(self, image: str, size: int) -> Image.Image:
        *numbers, patch = image.split("/")
        subject, number, frame, camera = map(int, numbers)
        clip = scene.clip(self.seed, subject, number)
        return render(clip, frame, camera, scene.PATCHES.index(patch), max(size, _LEAST_SIZE))
