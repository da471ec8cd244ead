"""The user's own boxes and guesses at the eyes, from a program or from a file."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from gazezoo.config.document import explain
from gazezoo.errors import GazezooError, first
from gazezoo.inference.frames import Frame
from gazezoo.interfaces.locator import Box
from gazezoo.io.files import read_text
from gazezoo.io.messages import log

#: Anything smaller is in shares of the picture, or a mistake.
_LEAST_PX = 2
_MOST_PX = 1e6
#: What other programs call the keys that say where a line belongs.
_OTHER_NAMES = {
    "source": ("source", "src", "file", "filename", "filepath", "path", "image", "img", "imageid", "imagepath",
               "imagename", "imgpath", "name", "video"),
    "frame": ("frame", "frameid", "frameidx", "frameindex", "frameno", "framenum", "framenumber"),
}  # fmt: skip


@dataclass(frozen=True)
class Hint:
    """What the user says of one face: the crop's box, a guess at the two eyes' centres, or both."""

    box: Box | None = None
    eyes: np.ndarray | None = None
    #: The file and line that it came from, if any.
    origin: str = ""

    @classmethod
    def of(cls, given: "Given") -> "Hint":
        if isinstance(given, Hint):
            return given
        numbers = _pixels(given)
        return cls(eyes=_eyes(numbers)) if numbers.ndim == 2 else cls(box=_box(numbers))


Given = Box | Sequence[Sequence[float]] | Hint
#: The same in every frame, or a function that gives a frame's, by track number if it knows them.
Boxes = Sequence[Given] | Callable[[Frame], Sequence[Given] | Mapping[int, Given]]


def _pixels(given: Any) -> np.ndarray:
    try:
        numbers = np.array(given.tolist() if hasattr(given, "tolist") else given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array(np.nan)
    if not (np.abs(numbers) <= _MOST_PX).all() or not numbers.ndim:
        raise GazezooError(
            f"{given} is neither a box, [left, top, right, bottom], nor two eyes, [[x, y], [x, y]], in pixels. "
            "Give a list with one of those for each face."
        )
    return numbers


def _box(numbers: np.ndarray) -> Box:
    if numbers.shape != (4,):
        raise GazezooError(f"The box {numbers.tolist()} must be four numbers, left,top,right,bottom, with no score.")
    left, top, right, bottom = numbers.tolist()
    if min(right - left, bottom - top) < _LEAST_PX:
        raise GazezooError(
            f"The box {numbers.tolist()} is empty, or under {_LEAST_PX} px. A box is left,top,right,bottom in "
            "pixels: not x,y,width,height, and not shares of the picture."
        )
    return left, top, right, bottom


def _eyes(numbers: np.ndarray) -> np.ndarray:
    if numbers.shape != (2, 2) or np.linalg.norm(numbers[1] - numbers[0]) < _LEAST_PX:
        raise GazezooError(
            f"The eyes {numbers.tolist()} must be two points, [[x, y], [x, y]], {_LEAST_PX} px or more apart. "
            "They are in pixels, not shares of the picture."
        )
    return numbers


class _Line(BaseModel, extra="allow"):
    box: list[float] | None = None
    eyes: list[tuple[float, float]] | None = None
    source: Annotated[str, Field(pattern=r"^[^\x00]*$")] | None = None
    frame: NonNegativeInt | None = None
    track: int | None = None

    def hint(self, origin: str) -> Hint:
        if self.box is None and self.eyes is None:
            raise GazezooError('a line needs "box": [left, top, right, bottom], or "eyes": [[x, y], [x, y]]')
        for key in self.model_extra or {}:
            for own, others in _OTHER_NAMES.items():
                if "".join(filter(str.isalpha, key.lower())) in others and getattr(self, own) is None:
                    raise GazezooError(f"it has {key!r} but no {own!r}, so it would hold for every {own}. Rename it.")
        box = None if self.box is None else _box(_pixels(self.box))
        return Hint(box, None if self.eyes is None else _eyes(_pixels(self.eyes)), origin)


class BoxFile:
    """JSON Lines as `predict` writes them. A line without `source` or `frame` holds for every one.

    A `source` is relative to the working folder, or if that names no input, to the file's own folder.
    """

    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        self._path = path
        known = set(map(os.path.realpath, inputs))
        #: Each line's number, track and hint, by its source and frame.
        self._lines: dict[tuple[str | None, int | None], list[tuple[int, int | None, Hint]]] = {}
        for number, text in enumerate(read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
            if not text.strip():
                continue
            origin = f"{path}, line {number}"
            try:
                line = _Line.model_validate(json.loads(text))
                hint = line.hint(origin)
            except ValidationError as error:
                raise GazezooError(f"{origin}: {explain(error)}") from error
            except (ValueError, RecursionError) as error:
                raise GazezooError(f"{origin}: not JSON ({error}). Each line must be one whole {{...}}.") from error
            except GazezooError as error:
                raise GazezooError(f"{origin}: {error}") from error
            source = _resolved(line.source, path.parent, known) if line.source else None
            self._lines.setdefault((source, line.frame), []).append((number, line.track, hint))
        if not {source for source, _ in self._lines} & {None, *known}:
            raise GazezooError(f"No line of {path} names one of the inputs as its source.")
        self._unused = set(self._lines)

    def __call__(self, frame: Frame) -> list[Hint] | dict[int, Hint]:
        keys = list(product((os.path.realpath(frame.source), None), (frame.number, None)))
        self._unused.difference_update(keys)
        lines = [line for key in keys for line in self._lines.get(key, [])]
        tracked = {track: hint for _, track, hint in lines if track is not None}
        return tracked if len(tracked) == len(lines) else [hint for _, _, hint in lines]

    def warn_of_unused_lines(self) -> None:
        numbers = sorted(number for key in self._unused for number, _, _ in self._lines[key])
        if numbers:
            log.warning(f"{self._path}: {len(numbers):,} lines match no input's frame: line {first(numbers)}.")


def _resolved(source: str, folder: Path, known: set[str]) -> str:
    spellings = dict.fromkeys((source, source.replace("\\", "/")))
    places = [os.path.realpath(base / spelling) for spelling in spellings for base in (Path(), folder)]
    return next((place for place in places if place in known), places[0])
