"""Times gazezoo beside the baseline, and prints a Markdown table. Run it on a quiet machine.

    python benchmarks/speed/run.py [--gpu] [WORD ...]     only the rows whose names hold one of the words

Each measurement has a process of its own, so that neither side inherits the other's memory or settings.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
GPU = "--gpu" in sys.argv
BATCH, WARM, STEPS = (64, 10, 60) if GPU else (16, 2, 4)


class Measured(NamedTuple):
    seconds: float
    peak_gb: float
    output: str


def measure(*command: object) -> Measured:
    start = time.perf_counter()
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return Measured(time.perf_counter() - start, usage.ru_maxrss / 1e6, output)


@cache
def call(side: str, function: str, *arguments: object) -> Measured:
    return measure(sys.executable, "-c", f"import {side}; print({side}.{function}(*{arguments!r}))")


def gazezoo(*arguments: object) -> Measured:
    return measure(Path(sys.executable).with_name("gazezoo"), *arguments)


def row(baseline: float, ours: float, unit: str, *runs: Measured) -> str:
    memory = " / ".join(f"{run.peak_gb:.1f}" for run in runs)
    return f"{baseline:.3g} | {ours:.4g} | {unit} | {ours / baseline:.2f}× | {memory}"


def api(function: str, *arguments: object, unit: str = "samples/s", ours: tuple[object, ...] | None = None) -> str:
    runs = call("baseline", function, *arguments), call("ours", function, *(ours or arguments))
    return row(float(runs[0].output), float(runs[1].output), unit, *runs)


def cli(count: int, baseline: tuple[object, ...], *command: object) -> str:
    """Whole processes, from start-up to exit."""
    runs = call("baseline", *baseline), gazezoo(*command)
    return row(count / runs[0].seconds, count / runs[1].seconds, "samples/s", *runs)


def start_up(*arguments: str) -> str:
    return f"- | {statistics.median(gazezoo(*arguments).seconds for _ in range(11)):.3f} | s | - | -"


def rows() -> Iterator[tuple[str, Callable[[], str]]]:
    for backbone in ("resnet18", "hardnet68", "squeezenet", "shufflenet", "mobilenet"):
        work = ("heads.csv", backbone, "msa", 224, BATCH, WARM, STEPS)
        yield f"MSA training, {backbone}", partial(api, "train", *work)
        if backbone in ("resnet18", "hardnet68"):
            yield f"MSA training, {backbone}, fp32", partial(api, "train", *work, ours=(*work, "fp32"))
    yield "MSA training, resnet18, 64 px", partial(api, "train", "heads.csv", "resnet18", "msa", 64, BATCH, 5, 20)
    yield (
        "Basis pretraining, 128 px",
        partial(api, "train", "eyes.csv", "resnet18", "basis-confidence", 128, BATCH, WARM, STEPS),
    )
    for batch in (16, 64):
        yield f"Loading on one core, batch {batch}", partial(api, "load", "heads.csv", batch, 512 // batch)
    for shots in (100, 500):
        yield f"32 probes, {shots} shots", partial(api, "probes", 3, shots, unit="probes/s", ours=(32, shots))
    yield "Predicting one crop, msa", partial(api, "predict", "msa", "crop.jpg", 40, 3)
    for method in ("msa-seq", "gaze360-lstm"):
        for frames in (16, 120):
            yield (
                f"Video, {method}, {frames} frames",
                partial(api, "predict", method, f"{frames}.mp4", min(frames - 2, 30), 2),
            )
    work = ("train", "heads.csv", "resnet18", "msa", 224, BATCH, WARM, STEPS)
    train = "train --backbone resnet18 --method msa --dataset table --data heads.csv --no-pretrained --out run"
    budget = ("--batch-size", BATCH, "--set", f"steps={WARM + STEPS}", "--set", "val_samples=1")
    yield (
        f"Command line: train, {WARM + STEPS} steps",
        partial(cli, BATCH * (WARM + STEPS), work, *train.split(), *budget),
    )
    for model, source, count in (("msa", "crop.jpg", 1), ("msa-seq", "120.mp4", 120), ("gaze360-lstm", "120.mp4", 120)):
        command = ("predict", model, source, "--cropped")
        yield (
            f"Command line: predict, {model}, {count} frames",
            partial(cli, count, ("predict", model, source, count, 0), *command),
        )
    for word in ("--help", "list"):
        yield f"Command line: {word}", partial(start_up, word)


def main() -> None:
    words = [word for word in sys.argv[1:] if word != "--gpu"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"PYTHONPATH": str(HERE), "GAZEZOO_CACHE": folder} | ({} if GPU else {"CUDA_VISIBLE_DEVICES": ""})
        measure(sys.executable, HERE / "inputs.py")
        print("| Work | Baseline | gazezoo | Unit | Ratio | Peak GB, baseline / gazezoo |\n|---|---|---|---|---|---|")
        for name, cells in rows():
            if not words or any(word in name for word in words):
                print(f"| {name} | {cells()} |", flush=True)


if __name__ == "__main__":
    main()
