"""The factored encoder, and the two ways to summarize a feature over views."""

from abc import abstractmethod

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from gazezoo import Aggregator, Embed, Plan
from gazezoo_plugins.multiview.factors import PAPER_WIDTHS, Widths


def _mlp(in_width: int, hidden: int, out_width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(in_width, hidden), nn.SELU(), nn.Linear(hidden, out_width))


class Summary(Aggregator):
    """Splits each view's vector into features. A result joins, for each feature, a weighted sum of its sources."""

    def __init__(self, in_width: int, features: Widths = PAPER_WIDTHS) -> None:
        super().__init__(sum(features.values()))
        self.features = nn.ModuleDict({name: _mlp(in_width, width, width) for name, width in features.items()})

    @abstractmethod
    def scores(self, vectors: Tensor) -> Tensor:
        """Vectors [B, V, in_width] to the softmax's input [B, F, V]."""

    def forward(self, maps: Tensor, plan: Plan, embed: Embed) -> Tensor:
        vectors = embed(maps)
        scores = self.scores(vectors)[:, :, None, :]
        # A finite floor and the product with the mask give zeros, not NaN, to a result without a source.
        weights = torch.where(plan.mask, scores, torch.finfo(scores.dtype).min).softmax(-1) * plan.mask
        return torch.cat([weights[:, f] @ mlp(vectors) for f, mlp in enumerate(self.features.values())], -1)


class MeanSummary(Summary):
    def scores(self, vectors: Tensor) -> Tensor:
        return torch.zeros_like(vectors[:, None, :, 0]).expand(-1, len(self.features), -1)


class ConfidenceSummary(Summary):
    """Weighs sources by a softmax over `scale` times their learnt confidences.

    The paper's scale of 1000 all but picks one view, and leaves a short run too little gradient.
    """

    def __init__(self, in_width: int, features: Widths = PAPER_WIDTHS, scale: PositiveFloat = 1000) -> None:
        super().__init__(in_width, features)
        self.scale = scale
        self.confidences = nn.ModuleDict({name: _mlp(in_width, width, 1) for name, width in features.items()})

    def scores(self, vectors: Tensor) -> Tensor:
        return self.scale * torch.stack([mlp(vectors)[..., 0] for mlp in self.confidences.values()], 1)
