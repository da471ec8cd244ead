"""How long a large dataset takes to index, and whether training holds more images when there are more.

python benchmarks/indexing.py
"""

import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import savemat

import gazezoo
from gazezoo.config.specs import DataSpec, Part
from gazezoo.data.content import Selection, content_id
from gazezoo.data.source import Source


def memory_gb(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def write_table(count: int) -> None:
    row, (yaw, pitch) = np.arange(count), np.random.default_rng(0).uniform(-80, 80, (2, count)).round(4)
    columns = {"subject": row * 100 // count, "clip": row // 50, "frame": row % 50, "yaw_deg": yaw, "pitch_deg": pitch}
    pd.DataFrame({"image": [f"images/{number:08d}.jpg" for number in row], **columns}).to_csv("labels.csv", index=False)


def write_gaze360(count: int) -> None:
    row = np.arange(count)
    recording = row * 80 // count
    fields = {"recording": recording, "person_identity": row // 200, "frame": row % 200, "split": recording % 3}
    names = {"recordings": [f"rec_{number:03d}" for number in range(80)], "splits": ["train", "val", "test", "unused"]}
    cells = {key: np.array(values, dtype=object) for key, values in names.items()}
    savemat("metadata.mat", {**fields, **cells, "gaze_dir": np.tile([0.0, 0.0, -1.0], (count, 1))})
    for number, track, frame in zip(recording, row // 200, row % 200, strict=True):
        os.makedirs(folder := f"imgs/rec_{number:03d}/head/{track:06d}", exist_ok=True)
        os.close(os.open(f"{folder}/{frame:06d}.jpg", os.O_CREAT))


def index(dataset: str) -> str:
    """Read, check and split the table, and identify the data by its files."""
    start = time.perf_counter()
    source = Source(DataSpec(dataset=Part(name=dataset), path=Path()))
    source.fold()
    indexed = time.perf_counter()
    assert content_id(source, Selection(fold="", splits=("all",), columns=()), remember=False)
    return f"{indexed - start:.1f} s | {time.perf_counter() - indexed:.1f} s | {memory_gb('VmHWM'):.2f} GB"


def train(count: int) -> str:
    gazezoo.tune_process()
    write_table(count)
    Path("images").mkdir(exist_ok=True)
    Image.new("RGB", (224, 224), "grey").save("one.jpg")
    for number in range(count):
        Path(f"images/{number:08d}.jpg").write_bytes(Path("one.jpg").read_bytes())
    options = {"pretrained": False, "batch_size": 8, "settings": {"steps": 10, "val_samples": 8}}
    gazezoo.train(backbone="shufflenet", method="static", dataset="table", data=".", out=f"run{count}", **options)
    # The allocator keeps what was freed, so this is the peak, without the mapped cache.
    return f"{count * 224 * 224 * 3 / 1e9:.2f} GB | {memory_gb('RssAnon'):.2f} GB"


def apart(function: Callable[..., str | None], argument: object) -> str | None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, argument).result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["GAZEZOO_CACHE"] = scratch
        print("| Dataset | Rows | Indexing | Looking at every file | Peak memory |\n|---|---|---|---|---|")
        for name, write, rows in (
            ("gaze360", write_gaze360, 200_000),
            ("table", write_table, 200_000),
            ("table", write_table, 2_000_000),
        ):
            apart(write, rows)
            print(f"| {name} | {rows:,} | {apart(index, name)} |", flush=True)
        print("\n| Images | Their pixels | Training's memory |\n|---|---|---|")
        for rows in (500, 10_000):
            print(f"| {rows:,} | {apart(train, rows)} |", flush=True)
