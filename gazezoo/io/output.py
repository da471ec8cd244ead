"""Output files that the user names. They replace only gazezoo's own, and only when they are finished."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from gazezoo.errors import GazezooError
from gazezoo.io.files import atomic, put_in_place, scratch_beside
from gazezoo.io.images import open_image
from gazezoo.io.messages import log

#: Written into each picture and video.
MARK = "gazezoo"
#: The pictures that can carry the mark.
MARKED_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".tif", ".tiff")


def refuse_foreign(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """An empty file holds nothing to lose."""
    if not os.path.lexists(path):
        return
    try:
        if path.is_file() and (not path.stat().st_size or is_ours(path)):
            return
    except (GazezooError, OSError):
        pass
    raise GazezooError(
        f"{path} exists, and is not known to be gazezoo's own output, so it is not replaced. "
        "Choose another name, or remove it."
    )


def save_picture(image: Image.Image, path: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = MARK
    options: dict[str, Any] = {} if path.suffix.lower() in (".tif", ".tiff") else {"quality": 92}
    with atomic(path) as scratch:
        image.save(scratch, exif=exif, **options)


def is_our_picture(path: Path) -> bool:
    with open_image(path) as image:
        return bool(image.getexif().get(ExifTags.Base.Software) == MARK)


@contextmanager
def growing(path: Path, falls_short: Callable[[Path], bool]) -> Iterator[Path]:
    """`atomic` for a file that a long run adds to. What it holds is kept however the run ends.

    If the run is stopped, or the new file `falls_short`, an older file stays, and the new one is put beside it.
    """
    with scratch_beside(path) as scratch:
        try:
            yield scratch
        except OSError:  # The file itself is in doubt.
            raise
        except BaseException:
            _keep(scratch, path, is_finished=False)
            raise
        _keep(scratch, path, is_finished=not (path.exists() and falls_short(scratch)))


def _keep(scratch: Path, path: Path, is_finished: bool) -> None:
    if not scratch.exists():
        return
    if not is_finished and path.exists() and path.stat().st_size:
        names = (path.with_stem(f"{path.stem}.unfinished{number if number > 1 else ''}") for number in count(1))
        beside = next(name for name in names if not os.path.lexists(name))
        log.warning(f"{path} is left as it was, since this run did not finish. What it wrote is in {beside}.")
        path = beside
    put_in_place(scratch, path)
