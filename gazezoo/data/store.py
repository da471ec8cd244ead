"""Preprocessed pixels by row: decoded once into a memory-mapped file, or afresh on every read."""

import mmap
import os
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import torch
from filelock import FileLock
from PIL import Image

from gazezoo.config.specs import Input
from gazezoo.data import cache
from gazezoo.data.leaks import mark_of
from gazezoo.data.source import Source
from gazezoo.data.transforms import preprocess
from gazezoo.errors import GazezooError, first
from gazezoo.io.files import cache_folder, digest
from gazezoo.io.messages import log
from gazezoo.io.progress import Progress

#: Is given a row and its image.
Keep = Callable[[int, Image.Image], None]

_CHUNK = 128
_SPARE_BYTES = 200 * 10**6
_WAYS_OUT = "Set GAZEZOO_CACHE to a folder with more room, or turn the cache off with --no-cache."


class Store:
    """Decodes on every read."""

    def __init__(self, source: Source, spec: Input) -> None:
        self.source = source
        self.spec = spec
        #: [N] each image's own `size` and its `mark`, or zeros until it has been decoded.
        self._facts = source.image_facts

    def prepare(self, rows: np.ndarray) -> dict[int, str]:
        """Get ready to read these rows. Returns those that cannot be read, with the reasons."""

        def keep(row: int, image: Image.Image) -> None:
            self._facts[row] = image.size, mark_of(image)

        return self._decode_all(self._unprepared(rows), keep)

    def read(self, rows: np.ndarray) -> np.ndarray:
        """uint8 [N, channels, height, width]."""
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return np.stack(list(pool.map(lambda row: preprocess(self._decode(row), self.spec), rows)))

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """[N, 2] each image's own width and height."""
        self._require(rows)
        return np.asarray(self._facts["size"][rows], dtype=np.int64)

    def marks(self, rows: np.ndarray) -> np.ndarray:
        """[N] each image's `mark_of`, or 0 for one that cannot be read."""
        if self._unprepared(rows).size:
            self._prepare_quietly(rows)
        return np.asarray(self._facts["mark"][rows])

    def _unprepared(self, rows: np.ndarray) -> np.ndarray:
        return np.unique(rows[self._facts["mark"][rows] == 0])

    def _require(self, rows: np.ndarray) -> None:
        """A sampler may plan rows that its `sources` left out. They are decoded now."""
        if self._unprepared(rows).size and (failures := self._prepare_quietly(rows)):
            raise GazezooError(f"Cannot read {first(failures.values(), 3)}. The sampler's `sources` does not list it.")

    def _prepare_quietly(self, rows: np.ndarray) -> dict[int, str]:
        return self.prepare(rows)

    def _decode(self, row: int) -> Image.Image:
        return self.source.dataset.read(self.source.samples.images[row], max(self.spec.width, self.spec.height))

    def _decode_all(self, rows: np.ndarray, keep: Keep) -> dict[int, str]:
        def decode(chunk: np.ndarray) -> dict[int, str]:
            failed = {}
            for row in chunk.tolist():
                try:
                    keep(row, self._decode(row))
                except GazezooError as error:
                    failed[row] = str(error)
            return failed

        # Neighbouring rows go to one thread, since they often share a video.
        chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
        failures = {}
        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            with Progress(max(1, len(rows)), "reading images") as progress:
                for chunk, failed in zip(chunks, pool.map(decode, chunks), strict=True):
                    failures.update(failed)
                    progress.advance(len(chunk))
        finally:
            pool.shutdown(cancel_futures=True)
        return failures


class CachedStore(Store):
    """One sparse file: each image's size and mark, which are zero until its row is filled, and then each row's pixels.

    Its name holds the data's identity, so changed data gets a new file and the outdated one is deleted.
    """

    def __init__(self, source: Source, spec: Input) -> None:
        super().__init__(source, spec)
        count = len(source.samples)
        header_bytes = source.image_facts.nbytes
        self._row_bytes = int(np.prod(spec.shape))
        self._pixels_start = -(-header_bytes // mmap.PAGESIZE) * mmap.PAGESIZE

        folder = cache_folder("pixels")
        # Without files, only its settings tell one table from another.
        settings = source.reading_settings if source.spec.path else source.spec.dataset.settings
        family = digest(source.name, settings, source.spec.path, spec.shape, source.image_facts.dtype.descr)
        self.path = folder / f"{family}-{source.pixels_id}.u8"
        self._lock = FileLock(folder / f"{family}.lock")
        try:
            # The pixels may be of people, or licensed to this user alone.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock:
                for outdated in set(folder.glob(f"{family}-*.u8")) - {self.path}:
                    with suppress(PermissionError):  # Windows, while another run has it open.
                        outdated.unlink()
                    outdated.with_suffix(".json").unlink(missing_ok=True)
                cache.note_use(self.path, source.name, source.spec.path, spec.size_text)
                self._open(self._pixels_start + count * self._row_bytes)
        except (OSError, GazezooError) as error:
            cause = getattr(error.__cause__ or error, "strerror", error)
            raise GazezooError(f"Cannot make the cache in {folder}: {cause}. {_WAYS_OUT}") from error

        mapped = np.asarray(np.memmap(self._file, np.uint8, "r"))
        self._bytes = len(mapped)
        self._facts = mapped[:header_bytes].view(source.image_facts.dtype)
        self._pixels = mapped[self._pixels_start :].reshape(count, *spec.shape)

    def _open(self, size: int) -> None:
        self.path.touch()
        self._file = self.path.open("r+b", buffering=0)
        if os.fstat(self._file.fileno()).st_size != size:
            self._file.truncate(0)
            self._file.truncate(size)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def prepare(self, rows: np.ndarray) -> dict[int, str]:
        if count := len(self._unprepared(rows)):
            log.info(f"Caching {count:,} images, {count * self._row_bytes / 1e6:,.0f} MB, in {self.path.parent}")
            return self._prepare_quietly(rows)
        return {}

    def read(self, rows: np.ndarray) -> np.ndarray:
        self._require(rows)
        return np.asarray(self._pixels[rows])

    def _unprepared(self, rows: np.ndarray) -> np.ndarray:
        # Reading past the end of a mapped file would kill the process.
        if os.fstat(self._file.fileno()).st_size < self._bytes:
            raise GazezooError(f"The cache {self.path} was cut short while in use. Run the same command again.")
        return super()._unprepared(rows)

    def _prepare_quietly(self, rows: np.ndarray) -> dict[int, str]:
        with self._lock:
            # Another process may have filled some while this one waited.
            rows = self._unprepared(rows)
            needed = len(rows) * self._row_bytes
            cache.evict(self.path, needed + _SPARE_BYTES)
            free = shutil.disk_usage(self.path.parent).free
            if needed + _SPARE_BYTES > free:
                raise GazezooError(
                    f"The cache needs {needed / 1e9:.1f} GB in {self.path.parent}, "
                    f"which has {free / 1e9:.1f} GB free. {_WAYS_OUT}"
                )
            try:
                return self._fill(rows)
            except OSError as error:
                raise GazezooError(f"Cannot write the cache {self.path}: {error.strerror}. {_WAYS_OUT}") from error

    def _fill(self, rows: np.ndarray) -> dict[int, str]:
        facts = self._facts.copy()
        one_at_a_time = threading.Lock()

        # Written to the file: a full disk is then an error, where a write to the map would be a crash.
        def write(content: bytes, place: int) -> None:
            with one_at_a_time:
                self._file.seek(place)
                if self._file.write(content) != len(content):
                    raise OSError(0, "No space left on device")

        def keep(row: int, image: Image.Image) -> None:
            write(preprocess(image, self.spec).tobytes(), self._pixels_start + row * self._row_bytes)
            facts[row] = image.size, mark_of(image)

        try:
            return self._decode_all(rows, keep)
        finally:
            # The pixels reach the disk before the header that vouches for them.
            os.fsync(self._file.fileno())
            write(facts.tobytes(), 0)
