"""Small models and data that many tests share."""

import csv
import sys

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import nn

import gazezoo
from gazezoo.assembly import build
from gazezoo.config import Part
from gazezoo.data.source import DataSpec, Source
from gazezoo.geometry import to_vector
from gazezoo.settings import resolve

GAZEZOO = [sys.executable, "-m", "gazezoo"]
#: A few steps on a few synthetic people.
SMALL = {"dataset.train": 2, "dataset.val": 1, "dataset.test": 1, "dataset.clips": 2}
BRIEF = {"steps": 3, "image_size": 16, "batch_size": 8, "pretrained": False}


class Tiny(gazezoo.Backbone):
    def __init__(self, dropout: float = 0.0, **settings):
        layers = [
            nn.Conv2d(3, 16, 4, 2, 1),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Conv2d(16, 32, 4, 2, 1),
        ]
        super().__init__(nn.Sequential(*layers, nn.ReLU()), 32, **settings)


def sets(*layers):
    return [word for layer in layers for key, value in layer.items() for word in ("--set", f"{key}={value}")]


def model_of(method, backbone="tiny", recipe="default", **settings):
    return build(resolve(Part(name=backbone), method, recipe, {"image_size": 16, **settings}).model)


def source_of(dataset="table", path=None, **settings):
    return Source(DataSpec(dataset=Part(name=dataset, settings=settings), path=path))


def vector(yaw_deg, pitch_deg=0.0):
    return to_vector(yaw_rad=torch.tensor(float(yaw_deg)).deg2rad(), pitch_rad=torch.tensor(float(pitch_deg)).deg2rad())


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_table(folder, splits=("train", "train", "train", "val", "test"), frames=9):
    """One person for each split given. Each picture is noise with a bright side that tells its yaw."""
    folder.mkdir(parents=True)
    rng, rows = np.random.default_rng(0), []
    for person, split in enumerate(splits):
        for frame in range(frames):
            yaw, name = round(rng.uniform(-40, 40), 2), f"p{person}_{frame}.png"
            pixels = rng.uniform(90, 160, (16, 16, 3)) + np.linspace(2 * yaw, -2 * yaw, 16)[:, None]
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name)
            place = {"subject": f"p{person}", "split": split, "clip": "c", "frame": frame}
            rows.append({"image": name, "yaw_deg": yaw, "pitch_deg": round(rng.uniform(-9, 9), 2), **place})
    return write_rows(folder / "labels.csv", rows)


def train_on(table, out, method="static-wavg", seed=0, **settings):
    return gazezoo.train(
        backbone="tiny", method=method, dataset="table", data=table, out=out, seed=seed, settings=BRIEF | settings
    )


def same_weights(a, b):
    a, b = (load_file(folder / "model.safetensors") for folder in (a, b))
    return a.keys() == b.keys() and all(torch.equal(a[key], b[key]) for key in a)


def figures(results):
    """Everything in a result but its timing."""
    return [row.model_dump(exclude={"latency_ms"}) for row in results.rows]
