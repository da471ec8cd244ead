"""Where and how a model runs: device, precision and the processes that share the work."""

import copy
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar

import torch
import torch.distributed as dist
from pydantic import Field
from torch import nn

from gazezoo.config import Document
from gazezoo.errors import GazezooError, TrainingError
from gazezoo.interfaces.backbone import Backbone
from gazezoo.memory import keep_freed_memory

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=nn.Module)

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class RuntimeSpec(Document):
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    cache: bool = True
    tensorboard: bool = False
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120


class Runtime:
    def __init__(self, spec: RuntimeSpec | None = None) -> None:
        self.spec = spec = spec or RuntimeSpec()
        self.cache = spec.cache
        self.device = _device(spec.device)
        self.precision: str = _best_precision(self.device) if spec.precision == "auto" else spec.precision
        self.dtype = _DTYPES[self.precision]
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.deterministic = True
            if self.precision == "fp32":
                torch.backends.cudnn.allow_tf32 = False
        keep_freed_memory()
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not dist.is_initialized():
            dist.init_process_group("cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo")
        self.rank, self.world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        #: Whether this process is the one that writes files.
        self.leads = self.rank == 0

    def place(self, model: M) -> M:
        """Move a model to the device, with its backbone in the fast layout and precision."""
        model.to(self.device)
        for module in model.modules():
            if isinstance(module, Backbone):
                module.precision = self.dtype
            elif isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
        return model

    def views_at_once(self, size: int) -> int:
        """How many images of this size make a good batch for inference: a power of two, so that few are left over."""
        pixels = 2**19 if self.device.type == "cpu" else 2**24
        return 1 << max(0, (pixels // size**2).bit_length() - 1)

    def reseed(self, seed: int) -> None:
        """`torch.manual_seed` records a stack trace for each kind of device not in use, which a small step feels."""
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)

    def alone(self) -> "Runtime":
        """This runtime for work that each process does in full."""
        runtime = copy.copy(self)
        runtime.rank, runtime.world = 0, 1
        return runtime

    def gather(self, value: T) -> list[T]:
        """Every process's value, in rank order."""
        values: list[Any] = [value] * self.world
        if self.world > 1:
            dist.all_gather_object(values, value)
        return values

    def share_out(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`work` on each item, each done by exactly one process. All get every result, in order."""
        shares = self.gather([work(item) for item in items[self.rank :: self.world]])
        return [shares[index % self.world][index // self.world] for index in range(len(items))]

    def describe(self) -> dict[str, Any]:
        cuda = self.device.type == "cuda"
        return {
            "device": torch.cuda.get_device_name(self.device) if cuda else f"{self.device.type} {platform.machine()}",
            "threads": torch.get_num_threads(),
            "processes": self.world,
            "precision": self.precision,
        }


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        device = torch.device(name)
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        raise GazezooError(f"The device {name!r} cannot be used ({cause}). Try --device cpu.") from error
    return device


def _best_precision(device: torch.device) -> str:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for a block, and give the caller its own random state back."""
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if torch.cuda.is_initialized() else []):
        torch.manual_seed(seed)
        yield


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error)):
            raise
        raise TrainingError(
            "Out of memory. Anything already saved is kept. --set accumulate=4 keeps the batch size "
            "in a quarter of the memory; a smaller --image-size helps too."
        ) from error
