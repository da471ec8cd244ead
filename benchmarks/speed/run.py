"""Times gazezoo beside the baseline, and prints a Markdown table. Run it on a quiet Linux machine."""

import argparse
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from processes import Measured, measure

HERE = Path(__file__).resolve().parent
BASIS = "eyes.csv", "resnet18", "basis-confidence"


class Pair(NamedTuple):
    """One round's rates and peak memory."""

    baseline: float
    ours: float
    baseline_gb: float
    ours_gb: float


@cache
def call(side: str, function: str, *arguments: object) -> Measured:
    return measure(sys.executable, "-c", f"import {side}; print({side}.{function}(*{arguments!r}))")


def gazezoo(*arguments: object) -> Measured:
    shutil.rmtree("run", ignore_errors=True)
    return measure(Path(sys.executable).with_name("gazezoo"), *arguments)


def api(function: str, *arguments: object, ours: tuple[object, ...] | None = None) -> Pair:
    runs = call("baseline", function, *arguments), call("ours", function, *(ours or arguments))
    return Pair(*(float(run.output) for run in runs), *(run.peak_gb for run in runs))


def cli(count: int, baseline: tuple[object, ...], *command: object) -> Pair:
    """Whole processes, from start-up to exit."""
    runs = call("baseline", *baseline), gazezoo(*command)
    return Pair(*(count / run.seconds for run in runs), *(run.peak_gb for run in runs))


def main_rows(batch: int, warm: int, steps: int) -> Iterator[tuple[str, Callable[[], Pair]]]:
    for backbone in ("resnet18", "hardnet68", "squeezenet", "shufflenet", "mobilenet"):
        work = ("heads.csv", backbone, "msa", 224, batch, warm, steps)
        yield f"MSA training, {backbone}", partial(api, "train", *work)
        yield f"MSA training, {backbone}, fp32", partial(api, "train", *work, ours=(*work, "default", "fp32"))
    yield "Basis pretraining, 128 px", partial(api, "train", *BASIS, 128, batch, warm, steps)
    yield "Loading on one core", partial(api, "load", "heads.csv", 16, 32)
    yield "32 probes, 100 shots", partial(api, "probes", 3, 100, ours=(32, 100))
    yield "Predicting one crop, msa", partial(api, "predict", "msa", "crop.jpg", 40, 3)
    for method in ("msa-seq", "gaze360-lstm"):
        yield f"Video, {method}, 120 frames", partial(api, "predict", method, "120.mp4", 30, 2)


def further_rows(batch: int, warm: int, steps: int) -> Iterator[tuple[str, Callable[[], Pair]]]:
    msa, basis = partial(api, "train", "heads.csv"), partial(api, "train", *BASIS)
    yield f"MSA training, resnet18, batch {3 * batch}", partial(msa, "resnet18", "msa", 224, 3 * batch, 2, steps // 3)
    yield "MSA training, resnet18, 64 px", partial(msa, "resnet18", "msa", 64, batch, 10, 30)
    for backbone in ("timm/regnety_008", "timm/efficientnet_b0"):
        yield f"MSA training, {backbone}, 128 px", partial(msa, backbone, "msa", 128, batch, warm, steps)
    yield "Basis pretraining, 128 px, paper recipe", partial(basis, 128, batch, warm, steps, "paper")
    yield "Basis pretraining, 32 px", partial(basis, 32, batch, 10, 30)
    yield "Loading on one core, batch 64", partial(api, "load", "heads.csv", 64, 8)
    yield "32 probes, 500 shots", partial(api, "probes", 3, 500, ours=(32, 500))
    for method in ("msa-seq", "gaze360-lstm"):
        yield f"Video, {method}, 16 frames", partial(api, "predict", method, "16.mp4", 14, 2)
    work = ("train", "heads.csv", "resnet18", "msa", 224, batch, warm, steps)
    train = "train --backbone resnet18 --method msa --dataset table --data heads.csv --no-pretrained --out run"
    budget = ("--batch-size", batch, "--set", f"steps={warm + steps}", "--set", "val_samples=1")
    yield (
        f"Command line: train, {warm + steps} steps",
        partial(cli, batch * (warm + steps), work, *train.split(), *budget),
    )
    for model, source, count in (("msa", "crop.jpg", 1), ("msa-seq", "120.mp4", 120), ("gaze360-lstm", "120.mp4", 120)):
        yield (
            f"Command line: predict, {model}, {f'{count} frames' if count > 1 else 'one crop'}",
            partial(cli, count, ("predict", model, source, count, 0), "predict", model, source, "--cropped"),
        )


def line(name: str, pairs: list[Pair]) -> str:
    ratios, middle = [pair.ours / pair.baseline for pair in pairs], Pair(*map(median, zip(*pairs, strict=True)))
    return (
        f"| {name} | {middle.baseline:.3g} | {middle.ours:.4g} | **{median(ratios):.2f}×** | "
        f"{min(ratios):.2f} to {max(ratios):.2f} | {middle.baseline_gb:.2f} / {middle.ours_gb:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows whose names hold one of these")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--further", action="store_true", help="other sizes and backbones, and the command line")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = further_rows if options.further else main_rows
    found: dict[str, list[Pair]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"PYTHONPATH": str(HERE), "GAZEZOO_CACHE": folder}
        os.environ |= {} if options.gpu else {"CUDA_VISIBLE_DEVICES": ""}
        measure(sys.executable, HERE / "inputs.py")
        for _ in range(options.rounds):
            call.cache_clear()
            for name, run in rows(64, 10, 60) if options.gpu else rows(16, 3, 6):
                if not options.words or any(word in name for word in options.words):
                    found[name].append(run())
                    print(line(name, found[name][-1:]), file=sys.stderr, flush=True)
    print("| Work | Baseline | gazezoo | Ratio | Range | Peak GB, baseline / gazezoo |\n|---|---|---|---|---|---|")
    print(*(line(name, pairs) for name, pairs in found.items()), "", sep="\n")
    for word in ("--help", "list"):
        command = (Path(sys.executable).with_name("gazezoo"), word)
        print(f"- `gazezoo {word}` takes {median(measure(*command).seconds for _ in range(11)):.2f} s.")


if __name__ == "__main__":
    main()
