"""Gaze arrows, and sheets of captioned pictures."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

TRUTH = "#00e05a"
PREDICTION = "#ff3b30"
_CAPTION = 14


def draw_arrow(
    image: Image.Image,
    origin: tuple[float, float],
    gaze: ArrayLike,
    length: float,
    colour: str,
    width: int | None = None,
) -> None:
    """Draw a unit vector as the camera sees it. A ring at the tip marks gaze that points away from the camera."""
    x, y, z = np.asarray(gaze, dtype=float)
    draw = ImageDraw.Draw(image)
    width = width or max(2, round(length / 28))
    # Points of the picture are complex numbers here, so that a barb is a turn of the shaft.
    start = complex(*origin)
    shaft = length * complex(x, y)
    tip = start + shaft
    barb_length = min(abs(shaft), 5 * width)
    barbs = [tip - barb_length * np.exp(1j * (np.angle(shaft) + turn)) for turn in (-0.45, 0.45)]
    for end in (start, *barbs):
        draw.line([end.real, end.imag, tip.real, tip.imag], colour, width)
    draw.circle(origin, width, colour)
    if z > 0:
        draw.circle((tip.real, tip.imag), 3 * width, outline=colour, width=max(1, width // 2))


def with_arrows(crop: Image.Image, arrows: Sequence[tuple[ArrayLike, str]], size: int = 128) -> Image.Image:
    tile = crop.resize((size, size), Image.Resampling.BICUBIC)
    for gaze, colour in arrows:
        draw_arrow(tile, (size / 2, size / 2), gaze, 0.45 * size, colour)
    return tile


def sheet(tiles: Sequence[Image.Image], columns: int, captions: Sequence[str] = ()) -> Image.Image:
    """Lay pictures out in a grid.

    Args:
        tiles: Pictures of one size.
        columns: How many stand in a row.
        captions: A few words under each, if any.

    Returns:
        One picture.

    Example:
        >>> face = gazezoo.read_image("face.png")
        >>> page = gazezoo.sheet([face, face], 2, ["before", "after"])
    """
    width = tiles[0].width + 2
    height = tiles[0].height + 2 + (_CAPTION if captions else 0)
    rows = math.ceil(len(tiles) / columns)
    page = Image.new("RGB", (width * min(columns, len(tiles)), height * rows), "white")
    for index, tile in enumerate(tiles):
        cell = Image.new("RGB", (width, height), "white")
        cell.paste(tile, (1, 1))
        if captions:
            ImageDraw.Draw(cell).text((2, height - _CAPTION), captions[index], "black")
        page.paste(cell, (index % columns * width, index // columns * height))
    return page
