"""Trains one of the eye locator's two networks on rendered people, and writes the weights that ship.

python benchmarks/rendered_eyes/train_locator.py refiner|finder ICT-FaceKit RUN [--steps N] [--people N]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import locator_examples as examples
import numpy as np
import torch
from decoys import Decoys
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

import gazezoo
from gazezoo.config.recipe import Recipe
from gazezoo.config.specs import RuntimeSpec
from gazezoo.io.messages import messages_on_stderr
from gazezoo.runtime.device import Runtime
from gazezoo.training.trainer import Callbacks, Trainer, Validation
from gazezoo_plugins.locator.networks import CELL, EYE_SPAN, WEIGHTS, Finder, Refiner

MM_PER_PIXEL = 63 / EYE_SPAN
RUNTIME = Runtime.alone(RuntimeSpec(device="cpu"))


class QuickTrunk(nn.Sequential):
    """The same layers, in bfloat16 where the CPU has it."""

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=RUNTIME.precision == "bf16"):
            return super().forward(images).float()


class RefinerTask(nn.Module):
    """Its score is the mean error of the eyes' centres, in mm."""

    def __init__(self) -> None:
        super().__init__()
        self.network = Refiner(batch_norm=True)
        self.decoys = Decoys(examples.backdrops(6000, seed=2))

    def forward(self, batch: dict[str, Tensor]) -> gazezoo.Step:
        answer = self.network(batch["images"])
        if self.training:
            self.decoys.follow(answer)
        misses = answer.corners - batch["corners"]
        errors = (
            0.35 * misses.abs().mean((1, 2))
            + 1.0 * (answer.opening - batch["opening"]).abs().mean(1)
            + 2.5 * (answer.head - batch["head"]).abs().mean(1)
            + 2.0 * (answer.log_size - batch["log_size"]).abs()
        )
        doubt = functional.binary_cross_entropy_with_logits(answer.logit, batch["is_face"])
        centre_errors = misses.unflatten(1, (2, 2)).mean(2).norm(dim=-1).mean(1)[batch["weight"] == 1]
        return gazezoo.Step((errors * batch["weight"]).mean() + doubt, MM_PER_PIXEL * centre_errors.detach())


class FinderTask(nn.Module):
    """Its score is its loss."""

    def __init__(self) -> None:
        super().__init__()
        self.network = Finder(batch_norm=True)

    def forward(self, batch: dict[str, Tensor]) -> gazezoo.Step:
        logit, eyes = self.network(batch["images"])
        is_face = batch["distance"] < 0.75 * CELL
        is_empty = batch["distance"] > 1.4 * CELL
        errors = (eyes - batch["eyes"][:, None, None]).abs().mean((-2, -1)) / batch["span"][:, None, None]
        doubt = functional.softplus(-logit)[is_face].sum() + functional.softplus(logit)[is_empty].sum()
        loss = doubt / is_face.sum() + 6 * errors[~is_empty].mean()
        return gazezoo.Step(loss, loss.detach()[None])


def folded_weights(network: Refiner | Finder) -> dict[str, Tensor]:
    layers = list(network.eval().trunk)
    pairs = zip(layers[::3], layers[1::3], strict=True)
    network.trunk = nn.Sequential(*(layer for pair in pairs for layer in (fuse_conv_bn_eval(*pair), nn.ReLU())))
    return {name: tensor.half().contiguous() for name, tensor in network.state_dict().items()}


def example_maker(network: str, source: gazezoo.Dataset, split: str) -> tuple[Callable[..., examples.Example], int]:
    """A function from a row and a random generator to an example, and the number of rows."""
    faces = examples.Pictures(source, "face", split)
    empty = examples.backdrops(len(faces.images) // 4, seed=split == "train")
    if network == "refiner":
        return partial(examples.refiner_example, faces, empty), len(faces.images)
    return partial(examples.finder_example, examples.Pictures(source, "frame", split), faces, empty), len(faces.images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["refiner", "finder"])
    parser.add_argument("data", type=Path, help="ICT-FaceKit's folder")
    parser.add_argument("run", type=Path, help="a folder for checkpoints and curves")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--people", type=int, default=9_000)
    options = parser.parse_args()
    gazezoo.tune_process()
    torch.manual_seed(0)

    source = examples.dataset(options.data, options.people)
    training, count = example_maker(options.network, source, "train")
    validation, validation_count = example_maker(options.network, source, "val")
    fixed = np.random.default_rng(0)
    held_out = examples.stack([validation(row, fixed) for row in range(validation_count)])
    task = RefinerTask() if options.network == "refiner" else FinderTask()
    task.network.trunk = QuickTrunk(*task.network.trunk)
    task.to(memory_format=torch.channels_last)

    def batch(rows: np.ndarray, epoch: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([epoch, rows[0]])
        decoys = task.decoys.show(12) if isinstance(task, RefinerTask) else []
        return examples.stack([training(row, rng) for row in rows] + decoys)

    def validate() -> Validation:
        loss, scores = task(held_out)
        return Validation(loss.item(), scores.mean().item())

    recipe = Recipe(
        steps=options.steps,
        optimizer="muon",
        batch_size=44,
        lr=3e-3,
        weight_decay=0.05,
        schedule="cosine",
        warmup=0.03,
        choose_from=0.95,
    )
    options.run.mkdir(parents=True, exist_ok=True)
    with gazezoo.Progress(1, options.network) as progress:
        callbacks = Callbacks(lambda rng: rng.permutation(count), batch, validate, progress.advance, progress.skip)
        state = Trainer(task, callbacks, recipe, RUNTIME, 0, options.run).fit()
    save_file(folded_weights(task.network), WEIGHTS / f"{options.network}.safetensors")
    print(f"Validation score {state.best_score:.3f}, on synthetic data.")


if __name__ == "__main__":
    with messages_on_stderr():
        main()
