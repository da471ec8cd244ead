"""What `predict` is given: pictures, folders, videos, webcams and tables."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gazezoo.errors import GazezooError, first
from gazezoo.inference.frames import WEBCAM, is_webcam
from gazezoo.io.files import StrPath
from gazezoo.io.messages import log
from gazezoo.io.video import media_kind


@dataclass(frozen=True)
class Item:
    path: Path
    #: Its path below the folder that was named, which its drawing takes too.
    name: Path
    kind: Literal["image", "video", "webcam", "table"]


def _natural(path: Path) -> list[tuple[int, str]]:
    """frame2 comes before frame10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", path.as_posix())]


def find_inputs(inputs: Sequence[StrPath], sequence: bool) -> list[Item]:
    items = [item for name in inputs for item in _expand(Path(name))]
    if sequence:
        if other := next((item for item in items if item.kind != "image"), None):
            raise GazezooError(f"--sequence takes images, and {other.path} is a {other.kind}. Leave it out for those.")
        items.sort(key=lambda item: _natural(item.path))
    return items


def _expand(path: Path) -> Iterator[Item]:
    if is_webcam(path):
        yield Item(path, Path(str(path).replace(":", "") + ".mp4"), "webcam")
    elif os.path.isdir(path):
        yield from _in_folder(path)
    elif not os.path.exists(path):
        raise GazezooError(f"{path} does not exist. An input is an image, a video, a folder or {WEBCAM}0.")
    elif path.suffix.lower() in (".csv", ".tsv"):
        yield Item(path, Path(path.name), "table")
    else:
        yield Item(path, Path(path.name), media_kind(path) or "image")


def _in_folder(folder: Path) -> list[Item]:
    items = []
    skipped = []
    for path in sorted(_walk(folder), key=_natural):
        name = path.relative_to(folder)
        kind = None if path.name.startswith(".") else media_kind(path)
        if kind:
            items.append(Item(path, name, kind))
        else:
            skipped.append(name)
    if not items:
        raise GazezooError(f"{folder} holds no image or video.")
    if skipped:
        log.warning(f"{folder}: skipped {len(skipped):,} that are hidden, or no image or video: {first(skipped)}.")
    return items


def _walk(top: Path) -> Iterator[Path]:
    """The files below a folder, through links too. A subfolder that is hidden or was seen before stands for itself."""

    def refuse(error: OSError) -> None:
        raise GazezooError(f"Cannot list {error.filename}: {error.strerror}.")

    seen = {top.resolve()}
    for folder, subfolders, files in os.walk(top, onerror=refuse, followlinks=True):
        yield from (Path(folder, name) for name in files)
        for path in sorted((Path(folder, name) for name in subfolders), key=Path.is_symlink):
            if path.name.startswith(".") or path.resolve() in seen:
                subfolders.remove(path.name)
                yield path
            else:
                seen.add(path.resolve())


def group_by_patch(items: Sequence[Item], patches: Sequence[str]) -> list[dict[str, Path]]:
    """Put together the crops whose paths differ only in a patch's name, as `7_left.png` and `7_right.png` do."""
    word = re.compile(rf"(?<![a-z])(?:{'|'.join(patches)})(?![a-z])", re.IGNORECASE)
    examples: dict[str, dict[str, Path]] = {}
    for item in items:
        found = word.findall(item.path.as_posix())
        if not found:
            raise GazezooError(
                f"This model takes the patches {' and '.join(patches)} together, and {item.path} is not named as "
                f"one. Name the crops like 7_{patches[0]}.png and 7_{patches[1]}.png, or list them in a table."
            )
        patch = found[-1].lower()
        # A folder's name may hold any patch's: only the last word tells which this is.
        example = word.sub("*", item.path.as_posix())
        examples.setdefault(example, {})
        if examples[example].setdefault(patch, item.path) != item.path:
            raise GazezooError(f"{examples[example][patch]} and {item.path} are named as the same {patch} crop.")
    return [{patch: paths[patch] for patch in patches if patch in paths} for paths in examples.values()]
