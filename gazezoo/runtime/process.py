"""Changes to the whole process. Commands make them. A Python program gets them only if it asks."""

import atexit
import ctypes
import gc
import os
import platform
import warnings

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4

_tuned = False


def tune_process() -> None:
    """Set this process up as the `gazezoo` command does, for the rest of its life.

    Without this call, gazezoo leaves the process as it found it. With it:

    - glibc keeps freed memory for the next tensor, which makes the CPU faster.
    - The garbage collector searches old objects less often.
    - Pillow does not warn of large pictures. gazezoo's own limit of 120 megapixels still holds.
    - Under `torchrun`, `train`, `evaluate`, `fewshot` and `bench` share their work among the processes.

    It takes no arguments and returns nothing.

    Example:
        >>> gazezoo.tune_process()  # doctest: +SKIP
    """
    global _tuned
    _tuned = True
    _keep_freed_memory()
    # Importing torch makes about a million objects. Searching them all for cycles takes a second.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    # By its text, because importing Pillow would slow `gazezoo list` down.
    warnings.filterwarnings("ignore", message=r"Image size \(\d+ pixels\) exceeds limit")


def _keep_freed_memory() -> None:
    """Stop glibc from returning freed memory (M_TRIM_THRESHOLD), and from mapping large blocks apart (M_MMAP_MAX).

    Left alone, it gives each large tensor back to the system, and the next one faults its pages in again.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
        libc.mallopt(_M_MMAP_MAX, 0)


def launched_with_others() -> bool:
    """Whether `torchrun` started this process as one of several."""
    return os.environ.get("WORLD_SIZE", "1") != "1"


def join_process_group(cuda_index: int | None) -> tuple[int, int]:
    """This process's rank and the number of processes. Only a tuned process joins a group, or uses its host's."""
    if not (_tuned and launched_with_others()):
        return 0, 1
    import torch
    import torch.distributed as dist

    if cuda_index is not None:
        torch.cuda.set_device(cuda_index)
    if not dist.is_initialized():
        dist.init_process_group("gloo" if cuda_index is None else "cpu:gloo,cuda:nccl")
        atexit.register(_leave_process_group)
    return dist.get_rank(), dist.get_world_size()


def _leave_process_group() -> None:
    import torch.distributed as dist

    if dist.is_initialized():
        dist.destroy_process_group()
