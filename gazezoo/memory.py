"""Tells glibc which freed memory to keep. Left alone, it returns each large tensor and faults its pages in again."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
# Left alone, glibc never grows the heap for a block of `_LARGE` bytes.
_SMALL, _LARGE = 2**20, 2**25


def keep_freed_memory(borrow_from: int = 0) -> None:
    """A block of at least `borrow_from` bytes that finds no room in the heap is only borrowed from the system."""
    if _GLIBC:
        _GLIBC.mallopt(_TRIM_THRESHOLD, -1)
        _GLIBC.mallopt(_MMAP_THRESHOLD, borrow_from)
        _GLIBC.mallopt(_MMAP_MAX, 2**16 if borrow_from else 0)


def _release() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


@contextmanager
def borrowing() -> Iterator[None]:
    """For work that is done once, such as converting weights, whose leavings would only be holes in the heap."""
    keep_freed_memory(_SMALL)
    try:
        yield
    finally:
        keep_freed_memory()
        _release()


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
        _release()

    @contextmanager
    def forward_pass(self) -> Iterator[None]:
        if not self._waiting:
            yield
            return
        self._waiting = False
        keep_freed_memory(_LARGE)
        _release()
        before = _usage()
        yield
        taken, borrowed = np.maximum(_usage() - before, 0)
        _make_room(int(max(0, self._share * taken - (taken - borrowed))) + self._extra)
        # Where most tensors are under `_LARGE`, plain code keeps them on its heap too, and pays for the same holes.
        keep_freed_memory(_SMALL if 2 * borrowed > taken else _LARGE)


def _make_room(size: int) -> None:
    """A block that is freed untouched takes no memory until tensors move in. If it is refused, they are borrowed."""
    assert _GLIBC
    keep_freed_memory()
    # A training that nearly fills the machine has nothing to spare for holes.
    size = min(size, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    _GLIBC.malloc.restype = ctypes.c_void_p
    _GLIBC.free(ctypes.c_void_p(_GLIBC.malloc(ctypes.c_size_t(size))))


def _usage() -> np.ndarray:
    """This process's bytes in memory, mapped files aside, and how many of those lie outside the heap."""
    areas = re.findall(rb"(\[heap\])?\nSize:.*?Anonymous: +(\d+)", Path("/proc/self/smaps").read_bytes(), re.DOTALL)
    return 1024 * np.array([(int(kb), 0 if heap else int(kb)) for heap, kb in areas]).sum(0)
