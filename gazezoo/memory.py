"""Tells glibc which freed memory to keep. Left alone, it returns each large tensor and faults its pages in again."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
# Holes under `_LARGE` bytes are soon filled again, and plain code keeps blocks of that size on its heap too.
_SMALL, _LARGE = 2**20, 2**24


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
        keep_freed_memory(_SMALL)
        _release()
        before = _resident()
        yield
        _make_room(int(self._share * max(0, _resident() - before)) + self._extra)
        keep_freed_memory(_LARGE)


def _make_room(size: int) -> None:
    """A block that is freed untouched takes no memory until tensors move in. If it is refused, they are borrowed."""
    assert _GLIBC
    keep_freed_memory()
    # A training that nearly fills the machine has nothing to spare for holes.
    size = min(size, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    _GLIBC.malloc.restype = ctypes.c_void_p
    _GLIBC.free(ctypes.c_void_p(_GLIBC.malloc(ctypes.c_size_t(size))))


def _resident() -> int:
    """This process's bytes in memory, mapped files aside."""
    _, resident, of_files, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - of_files) * os.sysconf("SC_PAGE_SIZE")
