"""Preprocessed pixels by row: decoded once into a memory-mapped file, or afresh on every read."""

import mmap
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path

from gazezoo.config import Input
from gazezoo.console import Progress, say
from gazezoo.data.images import preprocess
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.files import digest

_CHUNK = 128
_SPARE_BYTES = 200 * 10**6
_WAYS_OUT = "Set GAZEZOO_CACHE to a folder with more room, or turn the cache off with --no-cache."


def cache_folder() -> Path:
    return Path(os.environ.get("GAZEZOO_CACHE") or user_cache_path("gazezoo")) / "pixels"


class Store:
    """Decodes on every read."""

    def __init__(self, source: Source, spec: Input) -> None:
        self.source, self.spec = source, spec
        self.shape = (spec.channels, spec.size, spec.size)

    def _decode(self, row: int) -> np.ndarray:
        return preprocess(self.source.dataset.read(self.source.samples.images[row], self.spec.size), self.spec)

    def _decode_all(self, rows: np.ndarray, keep: Callable[[int, np.ndarray], object]) -> dict[int, str]:
        def decode(chunk: np.ndarray) -> Iterator[tuple[int, str]]:
            for row in chunk.tolist():
                try:
                    keep(row, self._decode(row))
                except GazezooError as error:
                    yield row, str(error)

        # Neighbouring rows go to one thread, since they often share a video.
        chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
        progress, failures = Progress(len(rows), "reading images"), {}
        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            for chunk, failed in zip(chunks, pool.map(lambda chunk: dict(decode(chunk)), chunks), strict=True):
                failures.update(failed)
                progress.advance(len(chunk))
        finally:
            pool.shutdown(cancel_futures=True)
        return failures

    def prepare(self, rows: np.ndarray) -> dict[int, str]:
        """Get ready to read these rows. Returns those that cannot be read, with the reasons."""
        unchecked = rows[~self.source.readable[rows]]
        return self._decode_all(unchecked, lambda row, _: self.source.readable.put(row, True))

    def read(self, rows: np.ndarray) -> np.ndarray:
        """uint8 [N, channels, size, size]."""
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return np.stack(list(pool.map(self._decode, rows)))


class CachedStore(Store):
    """One sparse file: a byte for each row that says it is filled, then each row's pixels.

    Its name holds the data's identity, so changed data gets a new file and the outdated one is deleted.
    """

    def __init__(self, source: Source, spec: Input) -> None:
        super().__init__(source, spec)
        count, self._bytes = len(source.samples), int(np.prod(self.shape))
        self._start = -(-count // mmap.PAGESIZE) * mmap.PAGESIZE
        family = digest(source.spec.dataset.model_dump(), source.spec.path, spec.model_dump())
        folder = cache_folder()
        self.path = folder / f"{family}-{source.pixels_id}.u8"
        self._lock = FileLock(folder / f"{family}.lock")
        try:
            # The pixels may be of people, or licensed to this user alone.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock:
                for outdated in set(folder.glob(f"{family}-*.u8")) - {self.path}:
                    outdated.unlink()
                self.path.touch()
                self._file = self.path.open("r+b", buffering=0)
                if os.fstat(self._file.fileno()).st_size != (size := self._start + count * self._bytes):
                    self._file.truncate(0)
                    self._file.truncate(size)
        except OSError as error:
            raise GazezooError(f"Cannot make the cache in {folder}: {error.strerror}. {_WAYS_OUT}") from error
        mapped = np.asarray(np.memmap(self._file, np.uint8, "r"))
        self._filled, self._pixels = mapped[:count], mapped[self._start :].reshape(count, *self.shape)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def prepare(self, rows: np.ndarray) -> dict[int, str]:
        if self._filled[rows].all():
            return {}
        with self._lock:
            rows = rows[self._filled[rows] == 0]
            needed, free = len(rows) * self._bytes, shutil.disk_usage(self.path.parent).free
            if needed + _SPARE_BYTES > free:
                raise GazezooError(
                    f"The cache needs {needed / 1e9:.1f} GB in {self.path.parent}, "
                    f"which has {free / 1e9:.1f} GB free. {_WAYS_OUT}"
                )
            say(f"Caching {len(rows):,} images, {needed / 1e6:,.0f} MB, in {self.path.parent}")
            try:
                return self._fill(rows)
            except OSError as error:
                raise GazezooError(f"Cannot write the cache {self.path}: {error.strerror}. {_WAYS_OUT}") from error

    def _fill(self, rows: np.ndarray) -> dict[int, str]:
        descriptor, filled = self._file.fileno(), self._filled.copy()

        # Written through the descriptor: a full disk is then an error, where a mapped write would be a crash.
        def keep(row: int, pixels: np.ndarray) -> None:
            if os.pwrite(descriptor, pixels.tobytes(), self._start + row * self._bytes) != self._bytes:
                raise OSError(0, "No space left on device")
            filled[row] = 1

        try:
            return self._decode_all(rows, keep)
        finally:
            os.fsync(descriptor)
            os.pwrite(descriptor, filled.tobytes(), 0)

    def read(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._pixels[rows])
