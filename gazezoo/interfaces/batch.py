"""A batch, and the feed that it comes from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from torch import Tensor

from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.samples import Samples


@dataclass(frozen=True)
class Batch:
    """B examples of V views, on the model's device. The core makes it.

    Attributes:
        plan: How the views relate.
        images: [U, C, H, W] the distinct views, zoomed, in [0, 1]. A missing view is black.
        index: [B, V] each view's place in `images`.
        labels: [B, 3] each example's direction, mirrored with its images. NaN where there is none.
        clean: Gives `images` as they are without jitter.
        columns: What the sampler and the task list in `batch_columns`, [B, V, ...] each, following `images`.

    Example:
        >>> model = gazezoo.create_model("shufflenet", "msa", image_size=32)
        >>> batch = model.batch(torch.rand(2, 3, 32, 32))
        >>> batch.images[batch.index].shape
        torch.Size([2, 4, 3, 32, 32])
    """

    plan: Plan
    images: Tensor
    index: Tensor
    labels: Tensor
    clean: Callable[[], Tensor] = field(repr=False)
    columns: Mapping[str, Tensor] = field(default_factory=dict)


class Feed(Protocol):
    """A model's examples in one split. The core gives one to `Task.figures`, and evaluators ask for them.

    Attributes:
        samples: The whole table.
        rows: The examples' anchor rows.
        labels: [len(samples), 3] the direction that the task wants for each row of the table.

    Example:
        >>> def mean_brightness(feed: gazezoo.Feed) -> float:
        ...     return feed.batch(feed.some(16)).images.mean().item()
    """

    samples: Samples
    rows: np.ndarray
    labels: np.ndarray

    def batch(self, rows: np.ndarray) -> Batch:
        """The examples that are anchored at `rows`, without augmentation."""

    def some(self, count: int | None) -> np.ndarray:
        """The anchor rows of at most `count` examples, the same ones every time, in table order."""

    def __iter__(self) -> Iterator[Batch]:
        """All the examples, in batches of a size that suits inference."""
