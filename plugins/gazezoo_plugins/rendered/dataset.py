"""The `rendered` dataset: any number of seeded people, in clips from synchronized cameras."""

import hashlib
import io
import zipfile
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
import torch
from PIL import Image
from pydantic import Field, NonNegativeInt

from gazezoo import Crop, Dataset, DatasetInfo, GazezooError, ImageSize, cache_folder
from gazezoo_plugins.rendered.facekit import content_digest, model_folder
from gazezoo_plugins.rendered.pictures import EYES, PATCHES, Shoot
from gazezoo_plugins.rendered.shards import Shard, read_labels, render_missing

#: Validation and test people keep their numbers, and so their looks, however many train.
_FIRST_PERSON = {"test": 0, "val": 1_000_000, "train": 2_000_000}
_MOST_PICTURES = 20_000_000
_PICTURES_IN_A_SHARD = 1500
_MAIN_PATCHES = {"head": ("head",), "face": ("face",), "normalized-face": ("face",), "eye": EYES}

People = Annotated[int, Field(ge=1, le=1_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Distance = Annotated[float, Field(ge=250, le=20_000)]


class Rendered(Dataset):
    """People drawn from ICT-FaceKit, whose folder is `--data`. They are rendered once, into the cache.

    Settings:
        train, val, test: How many people each split has.
        clips, frames, cameras: Each person's clips, each clip's frames, and the cameras that see each frame.
        crop: The pictures that single-crop methods learn from.
        patches: The pictures to draw. By default all but `frame`, the camera's whole picture.
        turn_deg: The standard deviation of the head's yaw.
        blinks, glasses: The share of frames with closing eyes, and of people with glasses.
        frame_size: Of the `frame` pictures.
        distance_mm: The nearest and the farthest that a camera stands.
        face_span_mm: What a `face` crop spans. By default, what `predict` cuts.
        seed: Draws other people.
    """

    table_settings = ("train", "val", "test")

    def __init__(
        self,
        data: Path,
        train: People = 48,
        val: People = 4,
        test: People = 10,
        clips: Annotated[int, Field(ge=1, le=1000)] = 2,
        frames: Annotated[int, Field(ge=1, le=10_000)] = 8,
        cameras: Annotated[int, Field(ge=1, le=16)] = 3,
        crop: Crop = "head",
        patches: tuple[Literal["head", "face", "left", "right", "frame"], ...] = ("head", "face", "left", "right"),
        turn_deg: Annotated[float, Field(ge=0, le=90)] = 20,
        blinks: Share = 0.03,
        glasses: Share = 0.35,
        frame_size: ImageSize = (640, 480),
        distance_mm: tuple[Distance, Distance] = (350, 2500),
        face_span_mm: Annotated[float, Field(ge=80, le=400)] = 152,
        seed: NonNegativeInt = 0,
    ) -> None:
        main = _MAIN_PATCHES[crop]
        if not set(main) <= set(patches):
            raise GazezooError(f"dataset.crop={crop} needs {' and '.join(main)} among dataset.patches.")
        if distance_mm[0] > distance_mm[1]:
            raise GazezooError("dataset.distance_mm is the nearest distance, and then the farthest.")
        is_level = crop in ("normalized-face", "eye")
        self.model_folder = model_folder(data)
        self.people = {"train": train, "val": val, "test": test}
        self.shoot = Shoot(
            seed=seed,
            clips=clips,
            frames=frames,
            cameras=cameras,
            patches=tuple(patch for patch in PATCHES if patch in patches),
            level_face=is_level,
            face_span_mm=float(face_span_mm),
            turn_deg=float(turn_deg),
            blinks=float(blinks),
            glasses=float(glasses),
            frame_size=(frame_size, frame_size) if isinstance(frame_size, int) else frame_size,
            distance_mm=(float(distance_mm[0]), float(distance_mm[1])),
        )
        each = clips * frames * cameras * len(self.shoot.patches)
        if (pictures := each * (train + val + test)) > _MOST_PICTURES:
            raise GazezooError(f"These settings ask for {pictures:,} pictures, and the limit is {_MOST_PICTURES:,}.")
        self._people_in_a_shard = max(1, _PICTURES_IN_A_SHARD // each)
        self.info = DatasetInfo(
            crop=crop,
            label_frame="normalized" if is_level else "camera-ray",
            licence="rendered from ICT-FaceKit (MIT), free to use",
            split="by person",
            synthetic=True,
            lifelike=True,
            patches=main,
            recipe="quick",
            frame_rate_hz=10,
        )

    def rows(self) -> pd.DataFrame:
        shards = {split: self._shards(split) for split in self.people}
        every_shard = [shard for of_split in shards.values() for shard in of_split]
        kit_file = self._folder.parent / "facekit.npz"
        render_missing(every_shard, self.shoot, self.model_folder, kit_file, torch.get_num_threads())
        tables = [read_labels(shard).assign(split=split) for split, of_split in shards.items() for shard in of_split]
        rows = pd.concat(tables, ignore_index=True)
        rows["subject"] = f"s{self.shoot.seed}p" + rows.pop("person").astype(str)
        return rows.astype({"clip": str, "camera": str})

    def file(self, image: str) -> str:
        return self._file_of_person[int(image.partition("/")[0])]

    def read(self, image: str, size: int) -> Image.Image:
        path = self.file(image)
        try:
            return Image.open(io.BytesIO(_archive(path).read(image))).convert("RGB")
        except (OSError, zipfile.BadZipFile) as error:
            raise GazezooError(f"{path} is damaged or gone ({error}). Delete it, and it is rendered again.") from error

    @cached_property
    def _folder(self) -> Path:
        """Named by all that decides the pictures."""
        settings = hashlib.sha256(repr((self.revision, self.shoot)).encode()).hexdigest()[:16]
        return cache_folder("rendered") / content_digest(self.model_folder) / settings

    @cached_property
    def _file_of_person(self) -> dict[int, str]:
        shards = [shard for split in self.people for shard in self._shards(split)]
        return {person: str(shard.path) for shard in shards for person in shard.people}

    def _shards(self, split: str) -> list[Shard]:
        people = range(_FIRST_PERSON[split], _FIRST_PERSON[split] + self.people[split])
        groups = [people[at : at + self._people_in_a_shard] for at in range(0, len(people), self._people_in_a_shard)]
        return [Shard(self._folder / f"{group[0]}-{group[-1]}.zip", group) for group in groups]


@lru_cache(32)
def _archive(path: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)
