"""Small models and data that many tests share."""

import csv
import json
import sys
from fractions import Fraction

import av
import numpy as np
import torch
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file
from torch import nn

import gazezoo
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import DataSpec, Part
from gazezoo.data.source import Source
from gazezoo.geometry import to_vector
from gazezoo.models.assembly import build
from gazezoo.models.model_folder import ModelConfig, TrainingData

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


class Whole(gazezoo.Backbone):
    """Its last convolution spans the whole of a 24 px picture, so it soon learns where things are."""

    def __init__(self):
        layers = [nn.Conv2d(3, 16, 4, 2, 1), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 64, 12), nn.BatchNorm2d(64)]
        super().__init__(nn.Sequential(*layers, nn.ReLU()), 64)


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


def write_table(folder, splits=("train", "train", "train", "val", "test"), frames=9, seed=0):
    """One person for each split given. Each picture is noise with a bright side that tells its yaw."""
    folder.mkdir(parents=True)
    rng, rows = np.random.default_rng(seed), []
    for person, split in enumerate(splits):
        for frame in range(frames):
            yaw, name = round(rng.uniform(-40, 40), 2), f"p{person}_{frame}.png"
            pixels = rng.uniform(90, 160, (16, 16, 3)) + np.linspace(2 * yaw, -2 * yaw, 16)[:, None]
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name)
            place = {"subject": f"p{person}", "split": split, "clip": "c", "frame": frame}
            rows.append({"image": name, "yaw_deg": yaw, "pitch_deg": round(rng.uniform(-9, 9), 2), **place})
    return write_rows(folder / "labels.csv", rows)


def write_eyes(folder, splits=("train", "train", "train", "val", "test"), frames=8):
    """Both eyes of each frame, 24×16 px, with a bright pupil whose place follows the gaze and is a landmark."""
    folder.mkdir(parents=True)
    rng, rows = np.random.default_rng(0), []
    for person, split in enumerate(splits):
        for frame in range(frames):
            yaw, pitch, head_yaw = rng.integers(-30, 31), rng.integers(-15, 16), rng.integers(-30, 31)
            for patch, shade in (("right", 30), ("left", 70)):
                x, y = int(12 - yaw // 6), int(8 - pitch // 6)
                pixels = rng.integers(shade, shade + 20, (16, 24, 3), dtype=np.uint8)
                pixels[y - 1 : y + 1, x - 1 : x + 1] = 255
                Image.fromarray(pixels).save(folder / f"p{person}_{frame}_{patch}.png")
                rows.append(
                    {"image": f"p{person}_{frame}_{patch}.png", "yaw_deg": yaw, "pitch_deg": pitch}
                    | {"subject": f"p{person}", "split": split, "clip": "c", "frame": frame, "patch": patch}
                    | {"head_yaw_deg": head_yaw, "head_pitch_deg": 0, "pupil_x_px": x, "pupil_y_px": y}
                )
    return write_rows(folder / "labels.csv", rows)


def errors_deg(predictions, rows):
    """Of `Prediction` objects against a table's rows."""
    truth = torch.stack([vector(row["yaw_deg"], row["pitch_deg"]) for row in rows])
    return gazezoo.geometry.angular_error_deg(torch.tensor([p.gaze for p in predictions]).float(), truth)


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


def untrained(method="msa", crop="head", label_frame="camera-ray", **settings):
    """A model whose answer depends visibly on its input."""
    task = model_of(method, **settings)
    if not isinstance(task, gazezoo.GazeTask):
        task = build(task.probe({"patches": 2, "instants": 2}))
    for module in task.backbone.modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data *= 3
    config = ModelConfig(
        model=task.spec, crop=crop, label_frame=label_frame, data=TrainingData(dataset="table"), licence="CC0"
    )
    return gazezoo.Model(task, config)


def write_video(path, images, times=None, rotation=0, options=None, rate=10):
    """Lossless H.264, with frames at `times` in seconds."""
    with av.open(str(path), "w", options=options or {}) as container:
        width, height = images[0].size
        lossless = {"crf": "0", "preset": "ultrafast"}
        stream = container.add_stream(
            "libx264rgb", rate, lossless, pix_fmt="rgb24", width=width, height=height, time_base=Fraction(1, 600)
        )
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = round(600 * (times[number] if times else number / rate)), Fraction(1, 600)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def noise(count, size=(48, 32)):
    rng = np.random.default_rng(0)
    return [Image.fromarray(rng.integers(0, 256, (4, 4, 3), dtype=np.uint8)).resize(size) for _ in range(count)]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@st.composite
def damaged(draw, content, marks):
    """A file with one of `marks` put in somewhere, and the number of the line that has it, from 0."""
    place = draw(st.integers(0, len(content)))
    return content[:place] + draw(st.sampled_from(marks)) + content[place:], content[:place].count("\n")
