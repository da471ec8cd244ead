"""The one training loop. It sees training batches and a validation measure, and never test data."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from gazezoo.config import Recipe
from gazezoo.console import say
from gazezoo.errors import GazezooError, TrainingError
from gazezoo.kernels import quick_kernels
from gazezoo.memory import BoundedHeap
from gazezoo.runtime import Runtime, seeded
from gazezoo.training.average import Average
from gazezoo.training.signals import Interrupted, deferred_signals
from gazezoo.training.state import Curves, State, load_checkpoint, save_checkpoint

# Reading the loss makes the host wait for the device, so it is read only this often.
_LOG_EVERY = 20


class Validation(NamedTuple):
    loss: float
    score: float


@dataclass(frozen=True)
class Course:
    """What a model is trained on."""

    #: One epoch's examples, in order. Every epoch has as many.
    epoch: Callable[[np.random.Generator], np.ndarray]
    #: Some of those examples, and the epoch's number, to what the model takes.
    batch: Callable[[np.ndarray, int], Any]
    validate: Callable[[], Validation]
    #: Told the share of the training that each step finishes, and where it stands.
    advance: Callable[[float, str], None] = lambda share, detail: None
    #: Told the share that needs no work, after a resume or an early stop.
    skip: Callable[[float], None] = lambda share: None


def step_counts(recipe: Recipe, examples: int, world: int = 1) -> tuple[int, int]:
    """Steps in an epoch and in all. A last batch is dropped only if some pass would get under two examples."""
    least = 2 * recipe.accumulate * world
    if min(examples, recipe.batch_size) < least:
        raise GazezooError(
            f"A batch needs at least {least} examples (2 for each process and accumulated pass), "
            f"but the batch size is {recipe.batch_size} and an epoch has {examples}."
        )
    per_epoch = examples // recipe.batch_size + (examples % recipe.batch_size >= least)
    return per_epoch, recipe.steps or per_epoch * (recipe.epochs or 1)


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    ramp = min(1.0, (step + 1) / (recipe.warmup * steps)) if recipe.warmup else 1.0
    decay = (1 + math.cos(math.pi * step / steps)) / 2 if recipe.schedule == "cosine" else 1.0
    return recipe.lr * min(ramp, decay)


class Trainer:
    """Trains `model`, whose forward pass gives a `Step`. With a `folder`, it resumes and saves there."""

    def __init__(
        self, model: nn.Module, course: Course, recipe: Recipe, runtime: Runtime, seed: int, folder: Path | None = None
    ) -> None:
        self.model, self.course, self.recipe = model, course, recipe
        self.runtime, self.seed, self.folder = runtime, seed, folder
        trained = [p for p in model.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in trained if p.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, recipe.lr, recipe.betas, fused=True)
        self.scaler = torch.GradScaler(runtime.device.type, enabled=runtime.dtype == torch.float16)
        self._saved = {"model": model, "optimizer": self.optimizer, "scaler": self.scaler}
        self.average = Average(model, recipe.average) if recipe.average else None
        if self.average:
            self._saved["average"] = self.average
        self.state = load_checkpoint(folder, self._saved) if folder else State()
        self._network = DistributedDataParallel(model) if runtime.world > 1 else model
        self._epoch, self._order = 0, course.epoch(np.random.default_rng([seed, 0]))
        self.per_epoch, self.steps = step_counts(recipe, len(self._order), runtime.world)
        self._losses: list[Tensor] = []
        # As much as float32's activations would take, and each weight's gradient, two moments and a passing copy.
        self._heap = BoundedHeap(4 / runtime.dtype.itemsize, 4 * sum(p.nbytes for p in trained))

    def fit(self) -> State:
        """Train to the end, and leave the model in eval mode with its best weights."""
        state, writes = self.state, self.folder if self.runtime.leads else None
        if state.step:
            say(f"Resuming at step {state.step:,} of {self.steps:,}.")
        self.course.skip(state.step / self.steps)
        curves = Curves(writes, self.runtime.spec.tensorboard) if writes else None
        saved = started = time.monotonic()
        started -= state.seconds
        self.model.train().zero_grad()
        try:
            with seeded(self.seed), deferred_signals() as signals, self._fast_path():
                while state.step < self.steps and state.stale < (self.recipe.patience or math.inf):
                    self._step()
                    validating = state.step % (self.recipe.validate_every or self.per_epoch) == 0
                    validating |= state.step == self.steps
                    stop = self._agreed(signals[0] if signals else 0)
                    saving = writes and (stop or time.monotonic() - saved >= self.runtime.spec.checkpoint_seconds)
                    state.seconds = time.monotonic() - started
                    if validating or saving or len(self._losses) == _LOG_EVERY:
                        self._log(validating)
                    if writes and saving:
                        save_checkpoint(writes, state, self._saved)
                        saved = time.monotonic()
                    if curves and (validating or saving):
                        curves.write(state)
                    if stop:
                        if writes:
                            say(f"Stopped, and saved step {state.step:,}. The same command continues from there.")
                        raise Interrupted(stop)
                    best = f", best validation {state.best_score:.4g}" if state.best_step else ""
                    self.course.advance(1 / self.steps, f"step {state.step:,} of {self.steps:,}{best}")
            if curves:
                curves.write(state)
        finally:
            if curves:
                curves.close()
        self.course.skip(1 - state.step / self.steps)
        self.model.load_state_dict(state.best_weights)
        self.model.eval()
        return state

    @contextmanager
    def _fast_path(self) -> Iterator[None]:
        if self.runtime.device.type != "cpu":
            yield
            return
        with self._heap, quick_kernels(self.model):
            yield

    def _step(self) -> None:
        step, runtime, recipe = self.state.step, self.runtime, self.recipe
        epoch, place = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self.course.epoch(np.random.default_rng([self.seed, epoch]))
        rows = self._order[place * recipe.batch_size : (place + 1) * recipe.batch_size]
        runtime.reseed(int(np.random.SeedSequence([self.seed, step, runtime.rank]).generate_state(1)[0]))
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(recipe, step, self.steps)
        passes = np.array_split(np.array_split(rows, runtime.world)[runtime.rank], recipe.accumulate)
        total = torch.zeros((), device=runtime.device)
        for some in passes:
            waits = isinstance(self._network, DistributedDataParallel) and some is not passes[-1]
            with self._network.no_sync() if waits else nullcontext():  # type: ignore[operator]
                with self._heap.forward_pass():
                    # DDP averages over processes, so each example then weighs 1 / len(rows).
                    loss = self._network(self.course.batch(some, epoch)).loss * (len(some) * runtime.world / len(rows))
                self.scaler.scale(loss).backward()
            total += loss.detach()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self._losses.append(total)
        self.state.step += 1
        if self.average:
            self.average.update(self.state.step)

    def _agreed(self, signal: int) -> int:
        """All processes stop after the same step, whichever got the signal."""
        if self.runtime.world == 1:
            return signal
        shared = torch.tensor(signal)
        dist.all_reduce(shared, dist.ReduceOp.MAX)
        return int(shared)

    def _log(self, validating: bool) -> None:
        state = self.state
        point = {
            "step": state.step,
            "epoch": state.step / self.per_epoch,
            "seconds": state.seconds,
            "lr": self.optimizer.param_groups[0]["lr"],
            "train_loss": torch.stack(self._losses).mean().item(),
        }
        self._losses.clear()
        self._require_finite(point["train_loss"], "loss")
        if validating:
            with self.average.applied() if self.average else nullcontext():
                point["val_loss"], point["val_score"] = self._validate()
        state.curves.append(point)

    def _validate(self) -> Validation:
        state = self.state
        if self.runtime.world > 1:
            for buffer in self.model.buffers():
                dist.broadcast(buffer, 0)
        self.model.eval()
        with torch.no_grad():
            result = self.course.validate()
        self.model.train()
        self._require_finite(result.score, "validation measure")
        if result.score < state.best_score and state.step >= self.recipe.choose_from * self.steps:
            state.best_step, state.best_score = state.step, result.score
            state.best_weights.clear()
            state.best_weights = {key: value.to("cpu", copy=True) for key, value in self.model.state_dict().items()}
        state.stale = 0 if result.loss < state.best_loss else state.stale + 1
        state.best_loss = min(state.best_loss, result.loss)
        return result

    def _require_finite(self, value: float, what: str) -> None:
        if not math.isfinite(value):
            raise TrainingError(
                f"The {what} became NaN or infinite by step {self.state.step:,}. "
                f"Try a learning rate below {self.recipe.lr:g} (--set lr=VALUE), or --precision fp32."
            )
