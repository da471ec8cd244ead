"""From a crop to a model's input: resizing, then equalization and zoom on whole batches [N, C, H, W]."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazezoo.config.specs import Input


def preprocess(crop: Image.Image, spec: Input) -> np.ndarray:
    """An RGB crop to uint8 [channels, height, width]. The aspect ratio is not kept."""
    if spec.grey:
        crop = crop.convert("L")
    resized = crop.resize((spec.width, spec.height), Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)


def preprocess_tensor(crops: Tensor, spec: Input) -> Tensor:
    """`preprocess`, `equalized` and `to_float` for crops [N, C, H, W] that are uint8, or floats in [0, 1]."""
    if crops.shape[1:] == spec.shape and crops.dtype == torch.uint8:
        return to_float(equalized(crops, spec))
    images = to_float(crops) if crops.dtype == torch.uint8 else crops
    if spec.grey and images.shape[1] == 3:
        red, green, blue = images.split(1, dim=1)
        images = 0.299 * red + 0.587 * green + 0.114 * blue  # Pillow's weights
    if images.shape[2:] != spec.shape[1:]:
        images = functional.interpolate(images, spec.shape[1:], mode="bilinear", antialias=True)
    if spec.equalize:
        images = to_float(equalized((255 * images).round().byte(), spec))
    return images


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for its queue."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def equalized(pixels: Tensor, spec: Input) -> Tensor:
    """Equalize each channel's histogram, as Pillow does, if the model asks for it."""
    if not spec.equalize:
        return pixels
    levels = pixels.flatten(2).long()
    counts = levels.new_zeros(*levels.shape[:2], 256).scatter_add(2, levels, torch.ones_like(levels))
    at_brightest = counts.gather(2, levels.amax(2, keepdim=True))
    step = (levels.shape[2] - at_brightest) // 255
    darker = counts.cumsum(2) - counts
    table = ((darker + step // 2) // step.clamp(min=1)).clamp(max=255)
    return torch.where(step > 0, table.gather(2, levels), levels).view_as(pixels).byte()


def to_float(pixels: Tensor) -> Tensor:
    """uint8 to [0, 1]."""
    return pixels.float().mul_(1 / 255)


def _centre_span(length: int, share: float) -> tuple[int, int]:
    """Where the centre `share` of a side starts, and how many pixels it has."""
    kept = max(1, round(share * length))
    return round((length - kept) / 2), kept


def zoom(images: Tensor, share: float) -> Tensor:
    """Cut the centre `share` of each side and resize it back, bilinear. Only the CPU can do it in uint8."""
    height, width = images.shape[-2:]
    top, kept_height = _centre_span(height, share)
    left, kept_width = _centre_span(width, share)
    if (kept_height, kept_width) == (height, width):
        return images
    centre = images[..., top : top + kept_height, left : left + kept_width]
    return functional.interpolate(centre, (height, width), mode="bilinear", align_corners=False)


def zoom_matrices(shares: np.ndarray, spec: Input) -> np.ndarray:
    """[..., 3, 3] where each zoom takes a point (x, y, 1) that is given in shares of the width and height."""
    matrices = np.tile(np.eye(3), (*shares.shape, 1, 1))
    for share in np.unique(shares).tolist():
        for axis, length in enumerate((spec.width, spec.height)):
            start, kept = _centre_span(length, share)
            matrices[shares == share, axis, axis] = length / kept
            matrices[shares == share, axis, 2] = -start / kept
    return matrices
