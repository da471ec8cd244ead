"""Reading users' text files, and writing ours so that a crash or a full disk keeps the old ones."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from gazezoo.errors import GazezooError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path. The file or folder written there takes the name `path` once it is whole."""
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if scratch.is_file():
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise GazezooError(f"Cannot write {path}: {error.strerror or error}. What was there is kept.") from error
    finally:
        _remove(scratch)


def remove_partials(folder: Path) -> None:
    """Delete what killed writers left in a folder. The caller must hold that folder's lock."""
    for path in folder.glob(f".*.{'[0-9a-f]' * 8}.partial*"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def refuse_existing(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GazezooError(f"{folder} already exists, and is never overwritten. Choose another --out, or remove it.")


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Report a failure to open or decode a text file as the user's to mend.

    Args:
        path: The file, for the message.

    Returns:
        A context manager that turns those failures into a `GazezooError`.

    Example:
        >>> with gazezoo.reading("labels.csv"), open("labels.csv", encoding="utf-8-sig") as file:
        ...     header = file.readline()
    """
    try:
        yield
    except UnicodeDecodeError as error:
        raise GazezooError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from error
    except OSError as error:
        raise GazezooError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """Read a UTF-8 file, with or without a byte-order mark.

    Args:
        path: The file.

    Returns:
        Its text. A file that cannot be read raises a `GazezooError`.

    Example:
        >>> gazezoo.read_text(Path("labels.csv"))[:5]
        'image'
    """
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    """Read a JSON file.

    Args:
        path: The file.

    Returns:
        Its content. A file that cannot be read or parsed raises a `GazezooError`.

    Example:
        >>> gazezoo.read_json(Path("run/model/config.json"))["crop"]
        'face'
    """
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise GazezooError(f"{path} is not valid JSON: {error}.") from error


def digest(*values: Any) -> str:
    """A short, stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:12]


def slug(*words: object) -> str:
    """Join words into one harmless file name."""
    harmless = [re.sub(r"[^A-Za-z0-9.-]+", "-", str(word)) for word in words if word]
    return "_".join(word.strip("-.")[:48] for word in harmless)


def cache_folder(name: str) -> Path:
    """One of the folders under `GAZEZOO_CACHE`, or else under the user's cache folder."""
    return Path(os.environ.get("GAZEZOO_CACHE") or user_cache_path("gazezoo")) / name


def move_aside(paths: Iterable[Path], folder: Path) -> Path | None:
    """Move those of `paths` that exist from `folder` into a new one under `folder/earlier`, and return that."""
    existing = [path for path in paths if path.exists()]
    if not existing:
        return None
    aside = folder / "earlier" / f"{datetime.now():%Y-%m-%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    for path in existing:
        target = aside / path.relative_to(folder)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        except OSError as error:
            raise GazezooError(f"Cannot move {path} to {target}: {error.strerror}.") from error
    return aside
