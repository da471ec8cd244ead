"""Reading users' text files, and writing ours so that a crash or a full disk keeps the old ones."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import charset_normalizer
from platformdirs import user_cache_path

from gazezoo.errors import GazezooError

StrPath = str | os.PathLike[str]

#: A file's name may have 255 bytes, and a letter up to four.
_STEM_IN_SCRATCH = 50
_PARTIALS = f".*.{'[0-9a-f]' * 8}.partial*"
#: Windows' own, for the most used scripts. Central Europe's cannot be told from Western Europe's in a list of names.
_ENCODINGS = ["utf_16", "cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "cp950"]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Write a file or folder so that it is either whole or absent.

    Args:
        path: Its name once it is whole.

    Returns:
        A context manager that gives the scratch path to write to.

    Example:
        >>> with gazezoo.atomic(Path("notes.txt")) as scratch:
        ...     _ = scratch.write_text("whole")
    """
    with scratch_beside(path) as scratch:
        yield scratch
        put_in_place(scratch, path)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden name to write `path` under. Whatever is still there at the end is removed."""
    scratch = path.with_name(f".{path.stem[:_STEM_IN_SCRATCH]}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except OSError as error:
        raise GazezooError(f"Cannot write {path}: {error.strerror or error}. What was there is kept.") from error
    finally:
        _remove(scratch)


def put_in_place(scratch: Path, path: Path) -> None:
    if scratch.is_file():
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
    scratch.replace(path)


def remove_partials(folder: Path) -> None:
    """Delete what killed writers left in a folder. The caller must hold that folder's lock."""
    for path in folder.glob(_PARTIALS):
        _remove(path)


def remove_partials_of(paths: Iterable[Path], older_than: float) -> None:
    """Delete what killed writers of these files left, if it has not been written to since that time."""
    stems = {(path.parent, f".{path.stem[:_STEM_IN_SCRATCH]}") for path in paths}
    for folder in {folder for folder, _ in stems}:
        for path in folder.glob(_PARTIALS):
            stem = path.name.rpartition(".partial")[0].rpartition(".")[0]
            with suppress(OSError):
                if (folder, stem) in stems and path.stat().st_mtime < older_than:
                    _remove(path)


def _remove(path: Path) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path)
    elif os.path.exists(path):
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
    """Read a text file in UTF-8, or in any encoding that Excel, Notepad or PowerShell saves.

    Args:
        path: The file.

    Returns:
        Its text. A file that cannot be read raises a `GazezooError`.

    Example:
        >>> gazezoo.read_text(Path("labels.csv"))[:5]
        'image'
    """
    require_regular_file(path)
    with reading(path):
        content = path.read_bytes()
    # A short text in UTF-8 can look likelier in another encoding, and never is.
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise GazezooError(f"{path} is not a text file. Save it as UTF-8 text (in Excel: 'CSV UTF-8').")
    return str(decoded)


def require_regular_file(path: StrPath) -> None:
    """Opening a pipe or a device could wait for ever."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise GazezooError(f"{path} is a {'folder' if os.path.isdir(path) else 'pipe or a device'}, not a file.")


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


def sha256_of(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def slug(*words: object) -> str:
    """Join words into one harmless file name."""
    harmless = [re.sub(r"[^A-Za-z0-9.-]+", "-", str(word)) for word in words if word]
    return "_".join(word.strip("-.")[:48] for word in harmless)


def cache_folder(name: str) -> Path:
    """A folder for files that can be made again, under `GAZEZOO_CACHE` or the user's own cache.

    Args:
        name: Its name.

    Returns:
        Its path. It may not exist yet.

    Example:
        >>> gazezoo.cache_folder("rendered").name
        'rendered'
    """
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
