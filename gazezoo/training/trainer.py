"""The one training loop. It sees training batches and a validation measure, and never test data."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from gazezoo.config.recipe import Recipe
from gazezoo.errors import GazezooError, TrainingError
from gazezoo.io.messages import log
from gazezoo.runtime.device import Runtime, reseed, seeded
from gazezoo.training.average import Average
from gazezoo.training.checkpoint import Curves, State, load_checkpoint, save_checkpoint
from gazezoo.training.optimizers import make_optimizer
from gazezoo.training.signals import Interrupted, deferred_signals

# Reading the loss makes the host wait for the device, so it is read only this often.
_LOG_EVERY = 20


class Validation(NamedTuple):
    loss: float
    score: float


@dataclass(frozen=True)
class Callbacks:
    """How the trainer gets its batches and its validations, and whom it tells of its progress."""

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
    per_epoch, left_over = divmod(examples, recipe.batch_size)
    if left_over >= least:
        per_epoch += 1
    return per_epoch, recipe.steps or per_epoch * (recipe.epochs or 1)


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    ramp = min(1.0, (step + 1) / (recipe.warmup * steps)) if recipe.warmup else 1.0
    decay = (1 + math.cos(math.pi * step / steps)) / 2 if recipe.schedule == "cosine" else 1.0
    return recipe.lr * min(ramp, decay)


class Trainer:
    """Trains `model`, whose forward pass gives a `Step`. With a `folder`, it resumes and saves there."""

    def __init__(
        self,
        model: nn.Module,
        callbacks: Callbacks,
        recipe: Recipe,
        runtime: Runtime,
        seed: int,
        folder: Path | None = None,
    ) -> None:
        self.model = model
        self.callbacks = callbacks
        self.recipe = recipe
        self.runtime = runtime
        self.seed = seed
        #: Where this process writes, if it does.
        self.folder = folder if runtime.leads else None
        self.optimizer = make_optimizer(model, recipe, runtime.dtype)
        self.scaler = torch.GradScaler(runtime.device.type, enabled=runtime.dtype == torch.float16)
        self.average = Average(model, recipe.average) if recipe.average else None
        self._saved: dict[str, Any] = {"model": model, "optimizer": self.optimizer, "scaler": self.scaler}
        if self.average:
            self._saved["average"] = self.average
        self.state = load_checkpoint(folder, self._saved) if folder else State()
        self._network = DistributedDataParallel(model) if runtime.world > 1 else model
        self._epoch = 0
        self._order = callbacks.epoch(np.random.default_rng([seed, 0]))
        self.per_epoch, self.steps = step_counts(recipe, len(self._order), runtime.world)
        self._losses: list[Tensor] = []

    def fit(self) -> State:
        """Train to the end, and leave the model in eval mode with its best weights."""
        state = self.state
        if state.step:
            log.info(f"Resuming at step {state.step:,} of {self.steps:,}.")
        self.callbacks.skip(state.step / self.steps)
        self.model.train().zero_grad()
        with ExitStack() as stack:
            curves = None
            if self.folder:
                curves = Curves(self.folder, self.runtime.spec.tensorboard)
                stack.callback(curves.close)
            stack.enter_context(seeded(self.seed, self.runtime.device))
            stack.enter_context(self.runtime.running(self.model, training=True))
            self._take_steps(stack.enter_context(deferred_signals()), curves)
            if curves:
                curves.write(state)
        self.callbacks.skip(1 - state.step / self.steps)
        self.model.load_state_dict(state.best_weights)
        self.model.eval()
        return state

    def _take_steps(self, signals: list[int], curves: Curves | None) -> None:
        state = self.state
        validate_every = self.recipe.validate_every or self.per_epoch
        patience = self.recipe.patience or math.inf
        last_saved = time.monotonic()
        started = last_saved - state.seconds
        while state.step < self.steps and state.stale < patience:
            self._step()
            state.seconds = time.monotonic() - started
            stop = self._agreed(signals[0] if signals else 0)
            validating = state.step % validate_every == 0 or state.step == self.steps
            checkpoint_due = time.monotonic() - last_saved >= self.runtime.spec.checkpoint_seconds
            saving = self.folder is not None and (stop or checkpoint_due)

            if validating or saving or len(self._losses) == _LOG_EVERY:
                self._log(validating)
            if self.folder and saving:
                save_checkpoint(self.folder, state, self._saved)
                last_saved = time.monotonic()
            if curves and (validating or saving):
                curves.write(state)
            if stop:
                if self.folder:
                    log.warning(f"Stopped, and saved step {state.step:,}. The same command continues from there.")
                raise Interrupted(stop)
            best = f", best validation {state.best_score:.4g}" if state.best_step else ""
            self.callbacks.advance(1 / self.steps, f"step {state.step:,} of {self.steps:,}{best}")

    def _step(self) -> None:
        step = self.state.step
        runtime = self.runtime
        epoch, place = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = self.callbacks.epoch(np.random.default_rng([self.seed, epoch]))
        rows = self._order[place * self.recipe.batch_size : (place + 1) * self.recipe.batch_size]
        (step_seed,) = np.random.SeedSequence([self.seed, step, runtime.rank]).generate_state(1)
        reseed(int(step_seed), runtime.device)
        for group in self.optimizer.param_groups:
            group["lr"] = group.get("lr_share", 1) * learning_rate(self.recipe, step, self.steps)

        own_rows = np.array_split(rows, runtime.world)[runtime.rank]
        passes = np.array_split(own_rows, self.recipe.accumulate)
        total = torch.zeros((), device=runtime.device)
        for some in passes:
            more_to_come = isinstance(self._network, DistributedDataParallel) and some is not passes[-1]
            with self._network.no_sync() if more_to_come else nullcontext():  # type: ignore[operator]
                # DDP averages over processes, so each example then weighs 1 / len(rows).
                weight = len(some) * runtime.world / len(rows)
                loss = self._network(self.callbacks.batch(some, epoch)).loss * weight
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
            result = self.callbacks.validate()
        self.model.train()
        self._require_finite(result.score, "validation measure")
        if result.score < state.best_score and state.step >= self.recipe.choose_from * self.steps:
            state.best_step = state.step
            state.best_score = result.score
            # Freed first, so that there are never two copies.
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
