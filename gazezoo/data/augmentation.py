"""Random changes to uint8 training images [N, C, H, W]: mirroring, warping, relighting and erasing."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazezoo.config.recipe import Recipe
from gazezoo.data.transforms import upload

#: How many random numbers `augment` takes for each image, and what each is for.
DRAWS = 14
_MOVES = slice(0, 3)
_LIGHT = slice(3, 6)
_BENDS = slice(6, 9)
_ERASED_CENTRE = slice(9, 11)
_ERASED_REACH = slice(11, 13)
_ERASED_GREY = 13

#: From shares of an image's sides, 0 to 1, to torch's grid, -1 to 1.
_TO_GRID = np.array([[2.0, 0, -1], [0, 2, -1], [0, 0, 1]])


def mirror(pixels: Tensor, which: np.ndarray) -> Tensor:
    """Mirror the images that `which` [N] marks."""
    return _choose(upload(which[:, None, None, None], pixels.device), pixels.flip(-1), pixels)


def augment(pixels: Tensor, recipe: Recipe, draws: np.ndarray) -> Tensor:
    """Warp, relight and erase, from uniform `draws` [N, DRAWS]. No direction changes."""
    signed = _signed(draws, pixels.device)
    if recipe.shift or recipe.stretch:
        grid = functional.affine_grid(_sampling_matrices(recipe, signed), list(pixels.shape), align_corners=False)
        warped = functional.grid_sample(pixels.float(), grid, padding_mode="border", align_corners=False)
        pixels = warped.round_().byte()
    if recipe.jitter:
        pixels = _relight(pixels, (recipe.jitter * signed[:, _LIGHT]).exp())
    if recipe.erase:
        reaches = recipe.erase * (signed[:, _ERASED_REACH] + 1) / 2
        grey = (signed[:, _ERASED_GREY] + 1) / 2
        pixels = _erase(pixels, signed[:, _ERASED_CENTRE], reaches, grey)
    return pixels


def warp_matrices(recipe: Recipe, draws: np.ndarray) -> np.ndarray:
    """[N, 3, 3] where `augment` takes a point (x, y, 1) that is given in shares of the width and height."""
    sampling = np.tile(np.eye(3), (len(draws), 1, 1))
    sampling[:, :2] = _sampling_matrices(recipe, _signed(draws, torch.device("cpu"))).numpy()
    return np.asarray(np.linalg.inv(sampling @ _TO_GRID) @ _TO_GRID)


def _signed(draws: np.ndarray, device: torch.device) -> Tensor:
    return upload((2 * draws - 1).astype(np.float32), device)


def _sampling_matrices(recipe: Recipe, signed: Tensor) -> Tensor:
    """[N, 2, 3] from a place in the warped image to the place that it shows."""
    # The grid runs from -1 to 1, so a share of the side counts twice.
    scale, right, down = (2 * recipe.shift * signed[:, _MOVES]).unbind(1)
    taller, lean, tilt = (recipe.stretch * signed[:, _BENDS]).unbind(1)
    x_row = torch.stack([scale.exp(), lean / 2, right], 1)
    y_row = torch.stack([tilt / 2, (scale + taller).exp(), down], 1)
    return torch.stack([x_row, y_row], 1)


def _relight(pixels: Tensor, factors: Tensor) -> Tensor:
    """Gamma, contrast and brightness, as one table of 256 levels for each image."""
    gamma, contrast, brightness = factors[..., None].unbind(1)
    table = torch.linspace(0, 1, 256, device=pixels.device) ** gamma
    some_pixels = pixels[..., ::4, ::4].flatten(1).long()
    mean = table.gather(1, some_pixels).mean(1, keepdim=True)
    table = 255 * brightness * torch.lerp(mean, table, contrast)
    levels = table.round().clamp(0, 255).byte()
    return levels.gather(1, pixels.flatten(1).long()).view_as(pixels)


def _erase(pixels: Tensor, centres: Tensor, reaches: Tensor, grey: Tensor) -> Tensor:
    def covered(axis: int) -> Tensor:
        places = torch.linspace(-1, 1, pixels.shape[2 + axis], device=pixels.device)
        return ((places - centres[:, axis, None]).abs() < reaches[:, axis, None]).byte()

    inside = covered(0)[:, None, :, None] * covered(1)[:, None, None, :]
    return _choose(inside, (255 * grey).byte()[:, None, None, None], pixels)


def _choose(where: Tensor, these: Tensor, others: Tensor) -> Tensor:
    """`torch.where` for uint8, several times quicker. It is exact because uint8 wraps around."""
    return (these - others).mul_(where.byte()).add_(others)
