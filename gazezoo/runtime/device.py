"""A runtime: the device, precision, layout and kernels that a model runs with, and the processes that share it."""

import os
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar, get_args

import torch
import torch.distributed as dist
from torch import nn

from gazezoo.config.specs import Input, Kernel, RuntimeSpec
from gazezoo.errors import GazezooError, TrainingError
from gazezoo.interfaces.backbone import Backbone
from gazezoo.io.messages import log
from gazezoo.runtime.kernels import quick_kernels
from gazezoo.runtime.process import join_process_group, launched_with_others

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=nn.Module)

CPU = torch.device("cpu")
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
#: The kernels that speed up a forward pass alone.
_INFERENCE_KERNELS = ("instance-norm",)
#: As the CPU's allocator, Windows, CUDA and MPS, and cuBLAS and cuDNN word it.
_OUT_OF_MEMORY = re.compile("allocate memory|not enough memory|out of memory|_ALLOC_FAILED|_ALLOCATION_FAILED")


@dataclass(frozen=True)
class Runtime:
    spec: RuntimeSpec
    device: torch.device
    #: `fp32`, `bf16` or `fp16`, and never `auto`.
    precision: str
    kernels: tuple[Kernel, ...]
    channels_last: bool = True
    rank: int = 0
    #: How many processes share the work.
    world: int = 1

    @classmethod
    def alone(cls, spec: RuntimeSpec | None = None) -> "Runtime":
        """For work that this process does in full."""
        spec = spec or RuntimeSpec()
        device = _device(spec.device)
        precision = _best_precision(device) if spec.precision == "auto" else spec.precision
        kernels = get_args(Kernel) if spec.kernels is True else spec.kernels or ()
        return cls(spec, device, precision, kernels if device.type == "cpu" else ())

    @classmethod
    def shared(cls, spec: RuntimeSpec) -> "Runtime":
        """For work that the processes of a `torchrun` share."""
        runtime = cls.alone(spec)
        rank, world = join_process_group(runtime.device.index if runtime.device.type == "cuda" else None)
        if world == 1 and launched_with_others():
            log.warning("This process works alone. To share the work under torchrun, call gazezoo.tune_process().")
        return replace(runtime, rank=rank, world=world)

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[self.precision]

    @property
    def leads(self) -> bool:
        """Whether this process is the one that writes files."""
        return self.rank == 0

    def but(self, **changes: Any) -> "Runtime":
        return replace(self, **changes)

    def place(self, model: M) -> M:
        """Move a model to the device, and set its backbone's precision and layout. Changes `model` in place."""
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        model.to(self.device)
        for module in model.modules():
            if isinstance(module, Backbone):
                module.precision = self.dtype
                module.memory_format = layout
            elif isinstance(module, nn.Conv2d | nn.ConvTranspose2d) and isinstance(module.weight, nn.Parameter):
                module.weight.data = module.weight.data.contiguous(memory_format=layout)
        return model

    def kernels_in(self, model: nn.Module, training: bool) -> ExitStack:
        """Switch the CPU kernels on in a model, until the result is closed."""
        return quick_kernels(model, [name for name in self.kernels if training or name in _INFERENCE_KERNELS])

    @contextmanager
    def exactly(self) -> Iterator[None]:
        """Compute in the stated precision and repeatably, whatever the caller has set. Its flags come back after."""
        with ExitStack() as stack:
            if torch.is_autocast_enabled(self.device.type):
                stack.enter_context(torch.autocast(self.device.type, enabled=False))
            if self.device.type == "cuda":
                stack.enter_context(torch.cuda.device(self.device))
                stack.enter_context(flag(torch.backends.cudnn, "deterministic", True))
                if self.precision == "fp32":
                    stack.enter_context(flag(torch.backends.cudnn, "allow_tf32", False))
            yield

    @contextmanager
    def running(self, model: nn.Module, training: bool = False) -> Iterator[None]:
        """The block in which a placed model trains or predicts."""
        with self.exactly(), self.kernels_in(model, training), torch.set_grad_enabled(training):
            yield

    def views_at_once(self, spec: Input) -> int:
        """How many images make a good batch for inference: a power of two, so that few are left over."""
        pixels = 2**19 if self.device.type == "cpu" else 2**24
        fitting = max(1, pixels // (spec.width * spec.height))
        return int(2 ** (fitting.bit_length() - 1))

    def gather(self, value: T) -> list[T]:
        """Every process's value, in rank order."""
        values: list[Any] = [value] * self.world
        if self.world > 1:
            dist.all_gather_object(values, value)
        return values

    def agreed(self, value: T) -> T:
        """The first process's value, for a decision that all must take alike."""
        return self.gather(value)[0]

    def wait_for_all(self) -> None:
        self.gather(None)

    def own_share(self, items: Sequence[T]) -> Sequence[T]:
        """The items that fall to this process."""
        return items[self.rank :: self.world]

    def share_out(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`work` on each item, each done by exactly one process. All get every result, in order."""
        shares = self.gather([work(item) for item in self.own_share(items)])
        return [shares[index % self.world][index // self.world] for index in range(len(items))]

    def __str__(self) -> str:
        return f"{self.describe()['device']}, in {self.precision}"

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
        return _best_device()
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        device = torch.device(name)
        # A GPU that this build of torch has no kernels for can hold a tensor, and fails only when it computes.
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise GazezooError(f"The device {name!r} cannot be used ({cause}). Try --device cpu.") from error
    return device


def _best_device() -> torch.device:
    for name, is_there in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
        if is_there():
            try:
                return _device(name)
            except GazezooError as error:
                log.warning(f"{str(error).removesuffix(' Try --device cpu.')} The CPU is used instead.")
    return CPU


def _best_precision(device: torch.device) -> str:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


@contextmanager
def flag(owner: object, name: str, value: object) -> Iterator[None]:
    """Set one of torch's global flags for a block."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def reseed(seed: int, device: torch.device) -> None:
    """Seed the CPU and `device` alone. `torch.manual_seed` would reach every other device too, and is slower."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed torch for a block, and give the caller its own random state back."""
    if device.type == "cpu":
        fork = torch.random.fork_rng(devices=[])
    else:
        fork = torch.random.fork_rng(devices=[device], device_type=device.type)
    with fork:
        reseed(seed, device)
        yield


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError | torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        raise TrainingError(
            "Out of memory. Anything already saved is kept. --set accumulate=4 keeps the batch size "
            "in a quarter of the memory; a smaller --image-size helps too."
        ) from error
