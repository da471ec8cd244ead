"""The files that hold a dataset's images, and digests of their content that are worked out only once."""

import hashlib
import os
import stat
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import torch

from gazezoo.errors import GazezooError
from gazezoo.io.files import atomic, cache_folder
from gazezoo.io.progress import Progress

#: Files go to the threads in groups of about this size, counting each as 64 kB at least.
_GROUP_BYTES = 2**24
_LEAST_BYTES = 2**16
_NO_FILE = (0, 0, 0)


class ImageFiles:
    """`files` has each row's file, or None. Their digests are remembered in the cache under `cache_name`."""

    def __init__(self, files: Sequence[str | None], cache_name: str) -> None:
        #: [N] each row's place among the distinct `names`, or -1.
        self.of_row, self.names = pd.factorize(np.array(files, dtype=object))
        #: [files, 3] each file's size, and the times when its content and its status last changed.
        self.stamps = np.fromiter(map(_stamp, self.names), np.dtype((np.int64, 3)), len(self.names))
        self._memory = cache_folder("digests") / f"{cache_name}.npz"
        self._digests = np.zeros(len(self.names), dtype=np.uint64)

    def digests(self, rows: np.ndarray, remember: bool) -> np.ndarray:
        """[len(rows)] a 64-bit digest of each row's file. It is 0 where there is none, or none that can be read."""
        files = self.of_row[rows]
        wanted = np.unique(files[files >= 0])
        if remember and self._unknown(wanted).size:
            self._recall()
        if (unknown := self._unknown(wanted)).size:
            self._read(unknown)
            if remember:
                self._remember()
        return np.asarray(np.r_[self._digests, np.uint64(0)][files])

    def _unknown(self, files: np.ndarray) -> np.ndarray:
        exists = self.stamps[files].any(1)
        return np.asarray(files[exists & (self._digests[files] == 0)])

    def _read(self, files: np.ndarray) -> None:
        work = np.maximum(self.stamps[files, 0], _LEAST_BYTES)
        group_of_file = work.cumsum() // _GROUP_BYTES
        groups = np.split(files, np.flatnonzero(np.diff(group_of_file)) + 1)

        def read_group(group: np.ndarray) -> int:
            self._digests[group] = [_digest(name) for name in self.names[group]]
            return len(group)

        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            with Progress(len(files), "looking through the files") as progress:
                for count in pool.map(read_group, groups):
                    progress.advance(count)
        finally:
            pool.shutdown(cancel_futures=True)

    def _keys(self) -> np.ndarray:
        """Stands for a file as it is now, at its present path."""
        table = pd.DataFrame(self.stamps).assign(name=pd.Series(self.names, dtype=object))
        return np.asarray(pd.util.hash_pandas_object(table, index=False, categorize=False))

    def _recall(self) -> None:
        # Whatever is lost or damaged is only worked out again.
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(self._memory) as stored:
            places = pd.Index(stored["keys"]).get_indexer(self._keys())
            found = places >= 0
            self._digests[found] = stored["digests"][places[found]]

    def _remember(self) -> None:
        known = self._digests != 0
        with suppress(GazezooError), atomic(self._memory) as scratch:
            np.savez(scratch, keys=self._keys()[known], digests=self._digests[known])


def _stamp(name: str) -> tuple[int, int, int]:
    """The status time moves with any write, even by a program that then puts the old modification time back."""
    try:
        status = os.stat(name)
    except (OSError, ValueError):
        return _NO_FILE
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else _NO_FILE


def _digest(name: str) -> int:
    content = hashlib.sha256()
    try:
        with open(name, "rb", buffering=0) as file:
            while block := file.read(_LEAST_BYTES):
                content.update(block)
    except OSError:
        return 0
    return int.from_bytes(content.digest()[:8])
