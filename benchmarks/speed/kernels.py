"""Times training steps with each CPU kernel on and off, and prints what each gains as a Markdown table.

    python benchmarks/speed/kernels.py [--precision bf16] [--rounds N] [WORD ...]

A kernel's gain is the time of a step without it, over that with all kernels, less one. The settings take turns in
one process, on the same batch. Run it on a quiet machine.
"""

import argparse
import statistics
import time
from typing import get_args

import gazezoo
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import Kernel, Part, RuntimeSpec
from gazezoo.data.trial import trial_batch
from gazezoo.models.assembly import build
from gazezoo.runtime.device import Runtime

BACKBONES = ("resnet18", "hardnet68", "squeezenet", "shufflenet", "mobilenet")
#: Method, recipe, input size and batch size: the speed table's, the default bench's, and the multi-view paper's.
WORK = (("msa", "default", 224, 16), ("msa", "default", 48, 32), ("basis-confidence", "paper", 128, 4))
BFLOAT16_ONLY = ("small-maps", "depthwise")


def gains(backbone: str, work: tuple, runtime: Runtime, names: list[str], rounds: int) -> list[float]:
    method, recipe, size, batch_size = work
    task = runtime.place(build(resolve(Part(name=backbone), method, recipe, {"image_size": size}).model)).train()
    batch = trial_batch(task, batch_size)

    def seconds(left_out: str | None) -> float:
        kernels = tuple(name for name in runtime.kernels if name != left_out)
        with runtime.but(kernels=kernels).running(task, training=True):
            start = time.perf_counter()
            task(batch).loss.backward()
            task.zero_grad()
            return time.perf_counter() - start

    _warm_up, *timed = ({name: seconds(name) for name in [None, *names]} for _ in range(rounds + 1))
    return [statistics.median(times[name] / times[None] for times in timed) - 1 for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows whose names hold one of these")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    gazezoo.tune_process()
    runtime = Runtime.alone(RuntimeSpec(device="cpu", precision=options.precision))
    names = [name for name in get_args(Kernel) if runtime.precision == "bf16" or name not in BFLOAT16_ONLY]
    print(f"| Step, {runtime.precision} | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|")
    for work in WORK:
        for backbone in BACKBONES:
            row = f"{work[0]}, {work[2]} px, {backbone}"
            if not options.words or any(word in row for word in options.words):
                cells = (f"{gain:+.0%}" for gain in gains(backbone, work, runtime, names, options.rounds))
                print(f"| {row} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
