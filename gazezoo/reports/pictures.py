"""Gaze arrows, and sheets of captioned pictures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

TRUTH, PREDICTION = "#00e05a", "#ff3b30"
_CAPTION = 14


def draw_arrow(image: Image.Image, origin: tuple[float, float], gaze: ArrayLike, length: float, colour: str) -> None:
    """Draw a unit vector as the camera sees it. A ring at the tip marks gaze that points away from the camera."""
    x, y, z = np.asarray(gaze, dtype=float)
    draw, width = ImageDraw.Draw(image), max(2, round(length / 28))
    start, along = complex(*origin), complex(x, y)
    tip = start + length * along
    barbs = [
        tip - min(length * abs(along), 5 * width) * np.exp(1j * (np.angle(along) + turn)) for turn in (-0.45, 0.45)
    ]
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
    """Tiles of one size in a grid."""
    width, height = tiles[0].width + 2, tiles[0].height + 2 + (_CAPTION if captions else 0)
    page = Image.new("RGB", (width * min(columns, len(tiles)), height * -(-len(tiles) // columns)), "white")
    for index, tile in enumerate(tiles):
        cell = Image.new("RGB", (width, height), "white")
        cell.paste(tile, (1, 1))
        if captions:
            ImageDraw.Draw(cell).text((2, height - _CAPTION), captions[index], "black")
        page.paste(cell, (index % columns * width, index // columns * height))
    return page
