"""Image files to upright RGB, and crops to a model's input."""

import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gazezoo.config import Input
from gazezoo.errors import GazezooError
from gazezoo.files import StrPath

MAX_PIXELS = 120_000_000
#: Named, because Pillow would hand some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")

# Our own limit stands in for this warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(path: StrPath) -> Image.Image:
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise GazezooError(too_large)
            return upright_rgb(image)
    except Image.DecompressionBombError as error:
        raise GazezooError(too_large) from error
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


def preprocess(crop: Image.Image, spec: Input) -> np.ndarray:
    """An RGB crop to uint8 [channels, size, size]. The aspect ratio is not kept."""
    crop = (crop.convert("L") if spec.grey else crop).resize((spec.size, spec.size), Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(crop)).transpose(2, 0, 1)
