"""Carries out a plan: reads each frame once, then mirrors, jitters and zooms on the device."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazezoo.config.recipe import Recipe
from gazezoo.config.specs import Input
from gazezoo.data.augmentation import DRAWS, augment, mirror, warp_matrices
from gazezoo.data.columns import follow
from gazezoo.data.transforms import equalized, to_float, upload, zoom, zoom_matrices
from gazezoo.interfaces.batch import Batch
from gazezoo.interfaces.chance import Chance
from gazezoo.interfaces.columns import Column
from gazezoo.interfaces.plan import Plan

_MIRROR = np.array([-1, 1, 1], np.float32)
#: This many floats stay in the CPU's cache between two passes over them.
_CACHED_VALUES = 2**17


class Augmentation(NamedTuple):
    recipe: Recipe
    chance: Chance
    #: [B] the examples to flip.
    mirrored: np.ndarray


class _Frames(NamedTuple):
    """The distinct images that a plan reads."""

    #: [F] their rows in the sample table, or -1.
    rows: np.ndarray
    #: [F] the first view that shows each, counted through the flattened plan.
    first_view: np.ndarray
    #: [B·V] each view's frame.
    of_view: np.ndarray


def make_batch(
    plan: Plan,
    read: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
    spec: Input,
    device: torch.device,
    augmentation: Augmentation | None = None,
    columns: Mapping[str, tuple[Column, Tensor]] | None = None,
) -> Batch:
    """`labels` [B, 3] and the `columns`' values [B, V, ...] are for the images as `read` gives them."""
    count, views = plan.rows.shape
    training = augmentation is not None
    frames = _distinct_frames(plan, shared=not training)
    pixels = upload(_read_or_black(read, frames.rows), device)
    if augmentation and augmentation.recipe.flip:
        pixels = mirror(pixels, augmentation.mirrored[frames.first_view // views])
        labels = np.where(augmentation.mirrored[:, None], labels * _MIRROR, labels)
    pixels = equalized(pixels, spec)

    jittered = pixels
    if augmentation:
        draws = augmentation.chance.uniform(views, DRAWS).reshape(-1, DRAWS)[frames.first_view]
        jittered = augment(pixels, augmentation.recipe, draws)

    values = {}
    inputs = {}
    for name, (column, unchanged) in (columns or {}).items():
        matrices = zoom_matrices(plan.zoom, spec)
        mirrored = None
        if augmentation:
            matrices = matrices @ warp_matrices(augmentation.recipe, draws)[frames.of_view].reshape(count, views, 3, 3)
            mirrored = augmentation.mirrored
        values[name] = follow(column, unchanged, matrices, mirrored).to(device)
        if column.is_input:
            inputs[name] = values[name]

    zooms = _Zooms(plan, frames, training)
    return Batch(
        plan=replace(plan, inputs=inputs).to(device),
        images=zooms.of(jittered),
        index=upload(zooms.index.reshape(count, views), device),
        labels=upload(labels, device),
        clean=lambda: zooms.of(pixels),
        columns=values,
    )


def _distinct_frames(plan: Plan, shared: bool) -> _Frames:
    """Unless they are `shared`, each example has frames of its own, which it augments in its own way."""
    count, views = plan.rows.shape
    keys = plan.rows.ravel().astype(np.int64) + 1
    if not shared:
        example = np.arange(count).repeat(views)
        keys += example * (keys.max() + 1)
    _, first_view, of_view = np.unique(keys, return_index=True, return_inverse=True)
    return _Frames(plan.rows.ravel()[first_view], first_view, of_view)


def _read_or_black(read: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    present = rows >= 0
    pixels = read(np.where(present, rows, rows.max()))
    pixels[~present] = 0
    return pixels


class _Zooms:
    """Makes a plan's images from its frames, with one resize for each zoom."""

    def __init__(self, plan: Plan, frames: _Frames, training: bool) -> None:
        self._training = training
        shares, zoom_of_view = np.unique(plan.zoom.ravel(), return_inverse=True)
        image_of_view = zoom_of_view * len(frames.rows) + frames.of_view
        if training:
            # A repeated view counts again, as batch norm would see it in a plain loader.
            order = image_of_view.argsort(kind="stable")
            images = image_of_view[order]
            #: [B·V] each view's place among the images.
            self.index = order.argsort()
        else:
            images, self.index = np.unique(image_of_view, return_inverse=True)
        zoom_of_image, frame_of_image = np.divmod(images, len(frames.rows))
        self._frames_at = {share: frame_of_image[zoom_of_image == place] for place, share in enumerate(shares.tolist())}

    def of(self, pixels: Tensor) -> Tensor:
        # Channels-last, in half the time that `contiguous` takes.
        frames = torch.stack(pixels.unbind(1), -1).permute(0, 3, 1, 2)
        # Zooming in uint8 is several times quicker. It rounds, so results that must match ONNX's stay in float.
        in_uint8 = self._training and pixels.is_cpu
        if not in_uint8:
            frames = to_float(frames)
        groups = []
        for share, wanted in self._frames_at.items():
            every_frame = np.array_equal(wanted, np.arange(len(frames)))
            chosen = frames if every_frame else frames[upload(wanted, frames.device)]
            groups.append(zoom(chosen, share))
        return _join_as_float(groups) if in_uint8 else torch.cat(groups)


def _join_as_float(groups: list[Tensor]) -> Tensor:
    """`to_float` of the joined groups, in pieces that stay in the CPU's cache between its two passes."""
    counts = [len(group) for group in groups]
    joined = torch.empty(sum(counts), *groups[0].shape[1:], memory_format=torch.channels_last)
    step = max(1, _CACHED_VALUES // joined[0].numel())
    for group, place in zip(groups, joined.split(counts), strict=True):
        for pixels, piece in zip(group.split(step), place.split(step), strict=True):
            piece.copy_(pixels).mul_(1 / 255)
    return joined
