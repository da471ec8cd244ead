"""Zoom and augmentation, on whole batches of float images [N, C, S, S] in [0, 1]."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazezoo.config import Input, Recipe


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for its queue."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def to_float(pixels: Tensor, spec: Input) -> Tensor:
    """uint8 [N, C, S, S] to [0, 1], with each channel's histogram equalized if the model asks."""
    if spec.equalize:
        levels = pixels.flatten(2).long()
        counts = levels.new_zeros(*levels.shape[:2], 256).scatter_add(2, levels, torch.ones_like(levels))
        step = (levels.shape[2] - counts.gather(2, levels.amax(2, keepdim=True))) // 255
        table = ((counts.cumsum(2) - counts + step // 2) // step.clamp(min=1)).clamp(max=255)
        pixels = torch.where(step > 0, table.gather(2, levels), levels).view_as(pixels)
    return pixels.float().div_(255)


def zoom(images: Tensor, share: float) -> Tensor:
    """Cut the centre `share` of each side and resize it back, bilinear."""
    size = images.shape[-1]
    side = max(1, round(share * size))
    if side == size:
        return images
    start = round((size - side) / 2)
    centre = images[..., start : start + side, start : start + side]
    return functional.interpolate(centre, (size, size), mode="bilinear", align_corners=False)


def augment(images: Tensor, recipe: Recipe, draws: np.ndarray) -> Tensor:
    """Jitter place, shape, gamma, contrast and brightness, from uniform `draws` [N, 9]. No label changes."""
    signed = upload((2 * draws - 1).astype(np.float32), images.device)
    if recipe.shift or recipe.stretch:
        # The grid runs from -1 to 1, so a share of the side counts twice.
        scale, right, down = (2 * recipe.shift * signed[:, :3]).unbind(1)
        taller, lean, tilt = (recipe.stretch * signed[:, 6:]).unbind(1)
        warp = torch.stack([scale.exp(), lean / 2, right, tilt / 2, (scale + taller).exp(), down], 1)
        grid = functional.affine_grid(warp.view(-1, 2, 3), list(images.shape), align_corners=False)
        images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    if recipe.jitter:
        gamma, contrast, brightness = (recipe.jitter * signed[:, 3:6, None, None, None]).exp().unbind(1)
        images = images.clamp(min=1e-4).log_().mul_(gamma).exp_()
        mean = images.mean((1, 2, 3), keepdim=True)
        images = images.mul_(contrast * brightness).add_(mean * (1 - contrast) * brightness).clamp_(0, 1)
    return images
