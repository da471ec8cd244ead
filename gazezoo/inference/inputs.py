"""What `predict` is given: pictures, folders, videos, webcams and tables, and the user's own boxes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, FiniteFloat, ValidationError

from gazezoo.config.document import explain
from gazezoo.errors import GazezooError
from gazezoo.inference.frames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, WEBCAM, Frame, is_webcam
from gazezoo.interfaces.detector import Box
from gazezoo.io.files import StrPath, read_text

#: HEIC is listed so that it is reported as unreadable, and not passed over as if it were no picture.
_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".heic", ".heif"}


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
    def item(file: Path, name: Path) -> Item:
        return Item(file, name, "video" if file.suffix.lower() in VIDEO_SUFFIXES else "image")

    if is_webcam(path):
        yield Item(path, Path(str(path).replace(":", "") + ".mp4"), "webcam")
    elif path.is_dir():
        files = (file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and not file.is_dir())
        names = [file.relative_to(path) for file in files]
        names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
        if not names:
            raise GazezooError(f"{path} holds no image or video.")
        yield from (item(path / name, name) for name in sorted(names, key=_natural))
    elif path.exists() and path.suffix.lower() in (".csv", ".tsv"):
        yield Item(path, Path(path.name), "table")
    elif path.exists():
        yield item(path, Path(path.name))
    else:
        raise GazezooError(f"{path} does not exist. An input is an image, a video, a folder or {WEBCAM}0.")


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


class _Line(BaseModel):
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    source: Path | None = None
    frame: int | None = None
    track: int | None = None


class BoxFile:
    """JSON Lines as `predict` writes them. A line without `source` or `frame` holds for every one."""

    def __init__(self, path: Path, items: Sequence[Item]) -> None:
        self._lines: dict[tuple[Path | None, int | None], list[_Line]] = {}
        for number, text in enumerate(read_text(path).splitlines(), 1):
            if not text.strip():
                continue
            try:
                line = _Line.model_validate_json(text)
            except ValidationError as error:
                raise GazezooError(f"{path}, line {number}: {explain(error)}") from error
            source = line.source.resolve() if line.source else None
            self._lines.setdefault((source, line.frame), []).append(line)
        if not {source for source, _ in self._lines} & {None, *(item.path.resolve() for item in items)}:
            raise GazezooError(f"No line of {path} names one of the inputs as its source.")

    def __call__(self, frame: Frame) -> list[Box] | dict[int, Box]:
        keys = [(source, number) for source in (Path(frame.source).resolve(), None) for number in (frame.number, None)]
        lines = [line for key in keys for line in self._lines.get(key, [])]
        tracked = {line.track: line.box for line in lines if line.track is not None}
        return tracked if len(tracked) == len(lines) else [line.box for line in lines]
