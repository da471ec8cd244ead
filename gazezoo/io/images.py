"""Image files to upright RGB."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gazezoo.errors import GazezooError
from gazezoo.io.files import StrPath, require_regular_file

MAX_PIXELS = 120_000_000
#: Named, because Pillow would hand some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")
#: Cameras store any of these in a file of 16 bits, and the file does not say which.
_BIT_DEPTHS = (8, 10, 12, 14, 16)


def read_image(path: StrPath) -> Image.Image:
    """Read an image file as its own programs show it.

    Args:
        path: A JPEG, PNG, HEIC, BMP, TIFF, WebP, PPM, GIF or AVIF file, of up to 120 megapixels.

    Returns:
        The upright 8-bit RGB image. A file that cannot be read raises a `GazezooError`.

    Example:
        >>> gazezoo.read_image("face.png").mode
        'RGB'
    """
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return rgb(image)


@contextmanager
def open_image(path: StrPath) -> Iterator[Image.Image]:
    """The file with only its header read. What goes wrong while it is open becomes a `GazezooError`."""
    require_regular_file(path)
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with _open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise GazezooError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise GazezooError(too_large) from error
    except Image.DecompressionBombWarning as error:  # The host program has made this warning an error.
        raise GazezooError(f"{path}: {error}") from error
    except UnidentifiedImageError as error:
        raise GazezooError(f"{path}: not an image ({', '.join(FORMATS)}, HEIC)") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise GazezooError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _open(path: StrPath) -> Image.Image:
    try:
        return Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        # Used directly, since registering it would change what the host program's Pillow opens.
        import pillow_heif

        if not pillow_heif.is_supported(str(path)):
            raise
        return pillow_heif.HeifImageFile(path)  # type: ignore[no-untyped-call]


def upright_rgb(image: Image.Image) -> Image.Image:
    """A copy of an open image, as `read_image` would give it."""
    return rgb(ImageOps.exif_transpose(image))


def rgb(image: Image.Image) -> Image.Image:
    """Scale deeper pixels down to 8 bits, and lay anything transparent on black."""
    if image.mode == "F":
        raise ValueError("floating-point pixels have no agreed range; save the image with 8 or 16 bits")
    if image.mode.startswith("I"):
        pixels = np.asarray(image)
        white = next((2**bits - 1 for bits in _BIT_DEPTHS if pixels.max() < 2**bits), pixels.max())
        image = Image.fromarray((pixels * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
