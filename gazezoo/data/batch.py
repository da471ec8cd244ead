"""Carries out a plan: reads each frame once, then mirrors, jitters and zooms on the device."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from gazezoo.config import Input, Recipe
from gazezoo.data.chance import Chance
from gazezoo.data.transforms import DRAWS, augment, choose, equalized, to_float, upload, zoom
from gazezoo.interfaces.sampler import Plan


@dataclass(frozen=True)
class Batch:
    plan: Plan
    #: [U, C, S, S] the distinct views, in [0, 1]. A missing view is black.
    images: Tensor
    #: [B, V] each view's place in `images`.
    index: Tensor
    #: [B, 3] each example's direction, mirrored with its images. NaN where the task has no labels.
    labels: Tensor
    #: Gives `images` as they are without jitter.
    clean: Callable[[], Tensor] = field(repr=False)


def make_batch(
    plan: Plan,
    read: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
    spec: Input,
    device: torch.device,
    training: tuple[Recipe, Chance] | None = None,
) -> Batch:
    """Outside training, examples share the views that they have in common."""
    count, views = plan.rows.shape
    owners = np.arange(count).repeat(views) * bool(training)
    _, firsts, frame_of = np.unique(owners << 40 | (plan.rows.ravel() + 1), return_index=True, return_inverse=True)
    rows = plan.rows.ravel()[firsts]
    present = rows >= 0
    pixels = read(np.where(present, rows, rows.max()))
    pixels[~present] = 0
    frames = upload(pixels, device)
    if training and training[0].flip:
        mirrored = training[1].uniform() < 0.5
        frames = choose(upload(mirrored[owners[firsts], None, None, None], device), frames.flip(-1), frames)
        labels = np.where(mirrored[:, None], labels * np.array([-1, 1, 1], np.float32), labels)
    frames = equalized(frames, spec)

    shares, share_of = np.unique(plan.zoom.ravel(), return_inverse=True)
    pairs = share_of * len(rows) + frame_of
    if training:
        # A repeated view counts again, as batch norm would see it in a plain loader.
        order = pairs.argsort(kind="stable")
        pairs, index = pairs[order], order.argsort()
    else:
        pairs, index = np.unique(pairs, return_inverse=True)

    def zoomed(frames: Tensor) -> Tensor:
        # Zooming in uint8 is several times quicker. It rounds, so results that must match ONNX's stay in float.
        rounded = training is not None and device.type == "cpu"
        # Channels-last, in half the time that `contiguous` takes.
        frames = torch.stack(frames.unbind(1), -1).permute(0, 3, 1, 2)
        frames, images = frames if rounded else to_float(frames), []
        for place, share in enumerate(shares.tolist()):
            wanted = pairs[pairs // len(rows) == place] % len(rows)
            every = np.array_equal(wanted, np.arange(len(rows)))
            images.append(zoom(frames if every else frames[upload(wanted, device)], share))
        return _join_as_float(images) if rounded else torch.cat(images)

    jittered = frames
    if training:
        jittered = augment(frames, training[0], training[1].uniform(views, DRAWS).reshape(-1, DRAWS)[firsts])
    return Batch(
        plan.to(device),
        zoomed(jittered),
        upload(index.reshape(count, views), device),
        upload(labels, device),
        clean=lambda: zoomed(frames),
    )


def _join_as_float(groups: list[Tensor]) -> Tensor:
    """`to_float` of the joined groups, in pieces that stay in the CPU's cache between its two passes."""
    joined = torch.empty(sum(map(len, groups)), *groups[0].shape[1:], memory_format=torch.channels_last)
    step = max(1, 2**17 // joined[0].numel())
    for group, place in zip(groups, joined.split([len(group) for group in groups]), strict=True):
        for pixels, piece in zip(group.split(step), place.split(step), strict=True):
            piece.copy_(pixels).mul_(1 / 255)
    return joined
