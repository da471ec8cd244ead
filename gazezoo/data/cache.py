"""What the cache holds, and what of it can go. All of it can be made again."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gazezoo.errors import GazezooError
from gazezoo.io.files import cache_folder, write_json

#: The folders that gazezoo makes. Nothing else in the cache's folder is ever touched.
_PIXELS = "pixels"
_OTHERS = {"digests": "digests of image files", "rendered": "rendered people"}
_PIXEL_FILES = "????????????-????????????.u8"
_UNUSED_DAYS = 30


class CacheEntry(NamedTuple):
    """One file or folder of the cache.

    Attributes:
        path: Where it is.
        size: The bytes that it takes on the disk.
        content: What it holds.
        usable: False once its data has gone, or if an older version made it.

    Example:
        >>> all(entry.size >= 0 for entry in gazezoo.list_cache())
        True
    """

    path: Path
    size: int
    content: str
    usable: bool


def list_cache() -> list[CacheEntry]:
    """List what the cache holds. It takes no arguments.

    Returns:
        Its entries, the largest first.

    Example:
        >>> gigabytes = sum(entry.size for entry in gazezoo.list_cache()) / 1e9
    """
    entries = _pixel_entries()
    for name, content in _OTHERS.items():
        if (folder := cache_folder(name)).is_dir():
            entries.append(CacheEntry(folder, sum(map(_size_on_disk, folder.rglob("*"))), content, True))
    return sorted(entries, key=lambda entry: -entry.size)


def clear_cache() -> int:
    """Delete all that `list_cache` lists. It takes no arguments.

    Returns:
        The bytes that were freed.

    Example:
        >>> gazezoo.clear_cache()  # doctest: +SKIP
    """
    entries = list_cache()
    for entry in entries:
        try:
            _delete(entry.path)
        except OSError as error:
            raise GazezooError(f"Cannot delete {entry.path}: {error.strerror}.") from error
    return sum(entry.size for entry in entries)


def note_use(path: Path, dataset: str, data: Path | None, size: str) -> None:
    """Record what a file of pixels holds, and that it was used just now."""
    write_json(path.with_suffix(".json"), {"dataset": dataset, "data": str(data) if data else None, "size": size})


def evict(keep: Path, needed_bytes: int) -> None:
    """Delete pixels that cannot be used or have lain unused, and then the least recently used until there is room."""
    others = [entry for entry in _pixel_entries() if entry.path != keep]
    for entry in sorted(others, key=lambda entry: (entry.usable, _last_use(entry.path))):
        is_stale = time.time() - _last_use(entry.path) > _UNUSED_DAYS * 24 * 3600
        if is_stale or not entry.usable or shutil.disk_usage(keep.parent).free < needed_bytes:
            # A run that has it open keeps its pixels. Windows refuses to delete it then.
            with suppress(OSError):
                _delete(entry.path)


def _pixel_entries() -> list[CacheEntry]:
    entries = []
    for path in cache_folder(_PIXELS).glob(_PIXEL_FILES):
        try:
            note = json.loads(path.with_suffix(".json").read_text())
            content = f"{note['data'] or note['dataset']} at {note['size']} px"
            usable = note["data"] is None or Path(note["data"]).exists()
        except (OSError, ValueError, KeyError, TypeError):
            content = "pixels of an older version"
            usable = False
        entries.append(CacheEntry(path, _size_on_disk(path), content, usable))
    return entries


def _last_use(path: Path) -> float:
    with suppress(OSError):
        return path.with_suffix(".json").stat().st_mtime
    return 0.0


def _size_on_disk(path: Path) -> int:
    """A file of pixels is sparse until it is filled."""
    with suppress(OSError):
        status = path.stat()
        return min(status.st_size, 512 * getattr(status, "st_blocks", status.st_size))
    return 0


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
        path.with_suffix(".json").unlink(missing_ok=True)
