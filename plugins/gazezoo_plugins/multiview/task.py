"""Multi-view reconstruction, which reads no label."""

from dataclasses import replace

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn import functional

from gazezoo import Batch, Feed, Figure, GazezooError, Head, ModelSpec, Parts, Settings, Step, Task
from gazezoo_plugins.multiview import figures
from gazezoo_plugins.multiview.factors import AXES, Widths
from gazezoo_plugins.multiview.probe import probe_spec


class Multiview(Task):
    """Rebuilds views from features that were taken from other views.

    Settings: each feature's width. `head` and `common` may be 0, which leaves them out.
    """

    measure = "reconstruction loss"

    def __init__(
        self,
        parts: Parts,
        head: NonNegativeInt = 12,
        gaze: PositiveInt = 12,
        appearance: PositiveInt = 64,
        common: NonNegativeInt | bool = True,
    ) -> None:
        super().__init__()
        widths = (head, gaze, appearance, 64 if common is True else common)
        self.widths: Widths = {name: width for name, width in zip(AXES, widths, strict=True) if width}
        self.sampler = parts.sampler(features=self.widths)
        self.backbone = parts.backbone({"neck": sum(self.widths.values())})
        self.aggregator = parts.aggregator(self.backbone, features=self.widths)
        self.head = parts.head(Head, self.aggregator.width)
        self.loss = parts.loss()

    def maps(self, batch: Batch) -> Tensor:
        """A missing view enters the encoder as noise, whatever pixels it came with."""
        places = torch.from_numpy(np.flatnonzero(batch.plan.rows < 0))
        if not len(places):
            return super().maps(batch)
        missing = batch.index.take(places.to(batch.index.device, non_blocking=True))
        noise = torch.full_like(batch.images[missing], 0.5)
        if self.training:
            noise.normal_(0.5, 0.25)
        return super().maps(replace(batch, images=batch.images.index_put((missing,), noise)))

    def forward(self, batch: Batch) -> Step:
        plan = batch.plan
        outputs = self.head(self.features(self.maps(batch), plan))
        self.check(outputs)
        if outputs["values"].ndim != 5:
            raise GazezooError(
                f"Reconstruction needs a head that gives images, which {self.spec.head.name!r} does not."
            )
        # The targets are free of jitter, so that the features have no reason to describe it.
        images = batch.clean()
        size = outputs["values"].shape[-2:]
        if images.shape[-2:] != size:
            images = functional.adaptive_avg_pool2d(images, size)
        targets = images[batch.index.gather(1, plan.target)]
        terms = zip(
            outputs["values"].split(plan.terms, 1),
            targets.split(plan.terms, 1),
            plan.counted.split(plan.terms, 1),
            strict=True,
        )
        losses = [self.loss({"values": rebuilt}, {"values": true}, counted) for rebuilt, true, counted in terms]
        loss = torch.stack(losses).sum()
        return Step(loss, loss.detach().expand(len(targets)))

    def probe(self, settings: Settings) -> ModelSpec:
        return probe_spec(self.spec, self.widths, settings)

    def figures(self, feed: Feed) -> list[Figure]:
        return figures.draw(self, self.widths, feed)
