"""Rendered people, kept in the cache as zip files of JPEG pictures with their labels."""

import io
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import joblib
import numpy as np
import pandas as pd

from gazezoo import Progress, atomic
from gazezoo_plugins.rendered.facekit import FaceKit, read_facekit
from gazezoo_plugins.rendered.pictures import EYES, Shoot, pictures_of
from gazezoo_plugins.rendered.template import Template

_LABELS = "labels.npy"


class Shard(NamedTuple):
    path: Path
    people: range


def render_missing(shards: Sequence[Shard], shoot: Shoot, model_folder: Path, kit_file: Path, processes: int) -> None:
    """Render the shards that the cache lacks. `kit_file` keeps the head's meshes, which are slow to parse."""
    missing = [shard for shard in shards if not shard.path.exists()]
    if not missing:
        return
    if not kit_file.exists():
        kit = read_facekit(model_folder)
        with atomic(kit_file) as scratch:
            np.savez(scratch, **vars(kit))
    jobs = (joblib.delayed(_render)(shard, shoot, kit_file) for shard in missing)
    parallel = joblib.Parallel(min(processes, len(missing)), return_as="generator_unordered")
    with Progress(sum(len(shard.people) for shard in missing), "rendering people") as progress:
        for people in parallel(jobs):
            progress.advance(people)


def read_labels(shard: Shard) -> pd.DataFrame:
    with zipfile.ZipFile(shard.path) as archive:
        return pd.DataFrame(np.load(io.BytesIO(archive.read(_LABELS))))


@cache
def _template(kit_file: Path) -> Template:
    with np.load(kit_file) as arrays:
        return Template.of(FaceKit(**arrays))


def _render(shard: Shard, shoot: Shoot, kit_file: Path) -> int:
    template = _template(kit_file)
    if set(shoot.patches) <= set(EYES):
        template = template.around_the_eyes()
    rows = []
    # The pictures are too small to share between threads.
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with atomic(shard.path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for person in shard.people:
                for row, file in pictures_of(template, shoot, person):
                    name = "{person}/{clip}/{frame}/{camera}/{patch}.jpg".format_map(row)
                    # A ZipInfo has a fixed date, so that the same pictures make the same file.
                    archive.writestr(zipfile.ZipInfo(name), file)
                    rows.append({"image": name, **row})
            archive.writestr(zipfile.ZipInfo(_LABELS), _as_npy(pd.DataFrame(rows)))
    finally:
        cv2.setNumThreads(threads)
    return len(shard.people)


def _as_npy(table: pd.DataFrame) -> bytes:
    types = dict.fromkeys(table.select_dtypes("float"), "f4") | {"image": "U40", "patch": "U8"}
    content = io.BytesIO()
    np.save(content, table.to_records(index=False, column_dtypes=types))
    return content.getvalue()
