"""Pictures of what each feature holds."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazezoo import Feed, Figure, Task, sheet
from gazezoo_plugins.multiview.factors import Widths, spans
from gazezoo_plugins.multiview.summaries import ConfidenceSummary, Summary

_EXAMPLES = 64
_ROWS = 5
_EXTREMES = 4
_TILE = 96


def _tiles(images: Tensor) -> list[Image.Image]:
    pixels = functional.interpolate(images, (_TILE, _TILE), mode="bilinear").expand(-1, 3, -1, -1)
    return [Image.fromarray(tile) for tile in (pixels * 255).byte().permute(0, 2, 3, 1).cpu().numpy()]


@torch.no_grad()
def draw(task: Task, widths: Widths, feed: Feed) -> list[Figure]:
    summary = task.aggregator
    if not isinstance(summary, Summary):
        return []
    batch = feed.batch(np.random.default_rng(0).permutation(feed.some(_EXAMPLES)))
    images = batch.images
    vectors = task.backbone.embed(task.backbone(images))
    codes = torch.cat([mlp(vectors) for mlp in summary.features.values()], -1)

    def rebuilt(codes: Tensor) -> list[Image.Image]:
        return _tiles(task.head(codes)["values"])

    found = []
    # An example's first and last views differ on every axis.
    if len(pairs := batch.index[batch.plan.valid[:, -1]][:_ROWS]):
        one = pairs[:, 0]
        other = pairs[:, -1]
        columns = {"A": _tiles(images[one]), "A rebuilt": rebuilt(codes[one])}
        for name, (start, stop) in spans(widths).items():
            mixed = codes[one]
            mixed[:, start:stop] = codes[other, start:stop]
            columns[f"B's {name}"] = rebuilt(mixed)
        columns["B"] = _tiles(images[other])
        tiles = [tile for row in zip(*columns.values(), strict=True) for tile in row]
        caption = "View A, rebuilt with one feature at a time taken from view B of the same clip. Validation data."
        found.append(Figure("swapped features", caption, sheet(tiles, len(columns), [*columns] * len(pairs))))
    if isinstance(summary, ConfidenceSummary) and len(seen := batch.index[batch.plan.valid].unique()) >= _EXTREMES:
        tiles = []
        captions = []
        for name, scores in zip(widths, summary.scores(vectors[seen][None])[0], strict=True):
            ranked = seen[scores.argsort(descending=True)]
            views = torch.cat([ranked[:_EXTREMES], ranked[-_EXTREMES:]])
            tiles += _tiles(images[views]) + rebuilt(codes[views])
            captions += [f"{name}, most"] * _EXTREMES + [f"{name}, least"] * _EXTREMES + ["rebuilt"] * len(views)
        caption = (
            "For each feature, the validation views with the most and the least confidence, and their reconstructions."
        )
        found.append(Figure("confidence", caption, sheet(tiles, 2 * _EXTREMES, captions)))
    return found
