"""Tells glibc which freed memory to keep. Left alone, it returns each large tensor and faults its pages in again."""

import ctypes
import mmap
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import torch

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_SPARE = 2**25


def keep_freed_memory(*, grow: bool = True) -> None:
    """Unless the heap may `grow`, a large tensor that finds no room in it is only borrowed from the system."""
    if _GLIBC:
        _GLIBC.mallopt(_TRIM_THRESHOLD, -1)
        _GLIBC.mallopt(_MMAP_THRESHOLD, 2**20)
        _GLIBC.mallopt(_MMAP_MAX, 0 if grow else 2**16)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


@contextmanager
def borrowing() -> Iterator[None]:
    """For work that is done once, such as converting weights, whose leavings would only be holes in the heap."""
    keep_freed_memory(grow=False)
    try:
        yield
    finally:
        keep_freed_memory()
        release_freed_memory()


class BoundedHeap:
    """Inside this block, the heap has room for `share` of what the first forward pass took, and for `extra` bytes.

    A backward pass asks for its largest tensors last, when the heap is full of smaller holes. A heap that is free
    to grow therefore ends up half as large again as the most that is ever in use.
    """

    def __init__(self, share: float, extra: int) -> None:
        self._share, self._extra, self._waiting = share, extra, False

    def __enter__(self) -> Self:
        self._waiting = bool(_GLIBC)
        return self

    def __exit__(self, *_: object) -> None:
        keep_freed_memory()
        release_freed_memory()

    @contextmanager
    def forward_pass(self) -> Iterator[None]:
        if not self._waiting:
            yield
            return
        self._waiting = False
        keep_freed_memory(grow=False)
        release_freed_memory()
        before = _resident()
        yield
        keep_freed_memory()
        # Freed at once and never touched, it takes no memory until tensors move in.
        torch.empty(int(self._share * max(0, _resident() - before)) + self._extra + _SPARE, dtype=torch.uint8)
        keep_freed_memory(grow=False)


def _resident() -> int:
    """This process's bytes in memory, mapped files aside."""
    _, resident, of_files, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - of_files) * mmap.PAGESIZE
