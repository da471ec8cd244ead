"""Image files to upright RGB."""

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gazezoo.errors import GazezooError
from gazezoo.io.files import StrPath

MAX_PIXELS = 120_000_000
#: Named, because Pillow would hand some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")


def read_image(path: StrPath) -> Image.Image:
    """Read an image file as its own programs show it.

    Args:
        path: A JPEG, PNG, BMP, TIFF, WebP, PPM, GIF or AVIF file, of up to 120 megapixels.

    Returns:
        The upright 8-bit RGB image. A file that cannot be read raises a `GazezooError`.

    Example:
        >>> gazezoo.read_image("face.png").mode
        'RGB'
    """
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise GazezooError(too_large)
            return upright_rgb(image)
    except Image.DecompressionBombError as error:
        raise GazezooError(too_large) from error
    except Image.DecompressionBombWarning as error:  # The host program has made this warning an error.
        raise GazezooError(f"{path}: {error}") from error
    except UnidentifiedImageError as error:
        raise GazezooError(f"{path}: not an image ({', '.join(FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise GazezooError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def upright_rgb(image: Image.Image) -> Image.Image:
    """Apply the EXIF rotation, scale 16 bits down to 8, and lay anything transparent on black."""
    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        raise ValueError("floating-point pixels have no agreed range; save the image with 8 or 16 bits")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
