"""Equalization, augmentation and zoom, on whole batches [N, C, S, S]. Pixels stay uint8 as long as they can."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazezoo.config import Input, Recipe

#: How many random numbers `augment` takes for each image.
DRAWS = 14


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for its queue."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def equalized(pixels: Tensor, spec: Input) -> Tensor:
    """Equalize each channel's histogram, as Pillow does, if the model asks for it."""
    if not spec.equalize:
        return pixels
    levels = pixels.flatten(2).long()
    counts = levels.new_zeros(*levels.shape[:2], 256).scatter_add(2, levels, torch.ones_like(levels))
    step = (levels.shape[2] - counts.gather(2, levels.amax(2, keepdim=True))) // 255
    table = ((counts.cumsum(2) - counts + step // 2) // step.clamp(min=1)).clamp(max=255)
    return torch.where(step > 0, table.gather(2, levels), levels).view_as(pixels).byte()


def to_float(pixels: Tensor) -> Tensor:
    """uint8 to [0, 1]."""
    return pixels.float().mul_(1 / 255)


def choose(where: Tensor, these: Tensor, others: Tensor) -> Tensor:
    """`torch.where` for uint8, several times quicker. It is exact because uint8 wraps around."""
    return (these - others).mul_(where.byte()).add_(others)


def zoom(images: Tensor, share: float) -> Tensor:
    """Cut the centre `share` of each side and resize it back, bilinear. Only the CPU can do it in uint8."""
    size = images.shape[-1]
    side = max(1, round(share * size))
    if side == size:
        return images
    start = round((size - side) / 2)
    centre = images[..., start : start + side, start : start + side]
    return functional.interpolate(centre, (size, size), mode="bilinear", align_corners=False)


def augment(pixels: Tensor, recipe: Recipe, draws: np.ndarray) -> Tensor:
    """Warp, relight and erase uint8 images, from uniform `draws` [N, DRAWS]. No label changes."""
    signed = upload((2 * draws - 1).astype(np.float32), pixels.device)
    if recipe.shift or recipe.stretch:
        # The grid runs from -1 to 1, so a share of the side counts twice.
        pixels = _warp(pixels, 2 * recipe.shift * signed[:, :3], recipe.stretch * signed[:, 6:9])
    if recipe.jitter:
        pixels = _relight(pixels, (recipe.jitter * signed[:, 3:6]).exp())
    if recipe.erase:
        pixels = _erase(pixels, signed[:, 9:11], recipe.erase * (signed[:, 11:13] + 1) / 2, (signed[:, 13] + 1) / 2)
    return pixels


def _warp(pixels: Tensor, moves: Tensor, bends: Tensor) -> Tensor:
    (scale, right, down), (taller, lean, tilt) = moves.unbind(1), bends.unbind(1)
    matrices = torch.stack([scale.exp(), lean / 2, right, tilt / 2, (scale + taller).exp(), down], 1)
    grid = functional.affine_grid(matrices.view(-1, 2, 3), list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels.float(), grid, padding_mode="border", align_corners=False).round_().byte()


def _relight(pixels: Tensor, factors: Tensor) -> Tensor:
    """Gamma, contrast and brightness, as one table of 256 levels for each image."""
    gamma, contrast, brightness = factors[..., None].unbind(1)
    table = torch.linspace(0, 1, 256, device=pixels.device) ** gamma
    mean = table.gather(1, pixels[..., ::4, ::4].flatten(1).long()).mean(1, keepdim=True)
    table = (255 * brightness * torch.lerp(mean, table, contrast)).round().clamp(0, 255).byte()
    return table.gather(1, pixels.flatten(1).long()).view_as(pixels)


def _erase(pixels: Tensor, centres: Tensor, reaches: Tensor, grey: Tensor) -> Tensor:
    places = torch.linspace(-1, 1, pixels.shape[-1], device=pixels.device)
    down, across = ((places - centres[..., None]).abs() < reaches[..., None]).byte().unbind(1)
    inside = down[:, None, :, None] * across[:, None, None, :]
    return choose(inside, (255 * grey).byte()[:, None, None, None], pixels)
