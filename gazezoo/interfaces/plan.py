"""A plan: the views of some examples, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gazezoo.errors import GazezooError


@dataclass(frozen=True)
class Plan:
    """B examples of V views, which give R results from F features. Make one with `Plan.of`.

    Attributes:
        rows: [B, V] each view's row in the sample table, or -1 where the view is missing.
        zoom: [B, V] the share of the image's sides that the centre crop keeps.
        valid: [B, V] whether each view is there.
        target: [B, R] the view that each result describes.
        mask: [B, F, R, V] which views may feed which feature of which result. It never admits a missing view.
        terms: The sizes of consecutive groups of results, whose mean losses are added.
        inputs: The model's input columns, [B, V, ...] each. The core fills them in.

    Example:
        >>> plan = gazezoo.Plan.of(np.array([[4, 4, -1]]), zoom=[1.0, 0.7, 1.0])
        >>> plan.valid
        tensor([[ True,  True, False]])
    """

    rows: np.ndarray
    zoom: np.ndarray
    valid: Tensor
    target: Tensor
    mask: Tensor
    terms: tuple[int, ...]
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    #: [B, V] each view's patch, where the core knows it. Read it through `shows`.
    patches: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        *,
        zoom: ArrayLike = 1.0,
        target: ArrayLike = 0,
        mask: ArrayLike = True,
        terms: tuple[int, ...] = (),
    ) -> Plan:
        """Make a plan from arguments that broadcast to its attributes' shapes.

        Args:
            rows: [B, V] each view's row, or -1.
            zoom: By default, every view is whole.
            target: By default, there is one result, about the first view.
            mask: By default, all views feed it.
            terms: By default, all results are one group.

        Returns:
            A plan on the CPU.
        """
        valid = rows >= 0
        results = np.atleast_1d(target).shape[-1]
        targets = np.zeros((len(rows), results), dtype=np.int64) + np.asarray(target)
        for_each_result = np.ones((results, 1), dtype=bool)
        feeds = np.asarray(mask, dtype=bool) & valid[:, None, None, :] & for_each_result
        return cls(
            rows=rows,
            zoom=np.broadcast_to(np.asarray(zoom, dtype=float), rows.shape),
            valid=torch.from_numpy(valid),
            target=torch.from_numpy(targets),
            mask=torch.from_numpy(feeds),
            terms=terms or (results,),
        )

    def to(self, device: torch.device) -> Plan:
        """A copy whose tensors are on `device`."""
        return replace(
            self,
            valid=self.valid.to(device, non_blocking=True),
            target=self.target.to(device, non_blocking=True),
            mask=self.mask.to(device, non_blocking=True),
            inputs={name: values.to(device, non_blocking=True) for name, values in self.inputs.items()},
        )

    @property
    def counted(self) -> Tensor:
        """[B, R] the results that carry loss: their target is there, and each feature has a source."""
        return self.valid.gather(1, self.target) & self.mask.any(-1).all(1)

    def shows(self, patch: str) -> Tensor:
        """[B, V] marks the views of a patch, such as `left`. After a flip, a left eye counts as a right one."""
        if self.patches is None:
            raise GazezooError(
                "This model asks which patch each crop is, and nothing says so here. Give it a table with a "
                "'patch' column, whole pictures, or in Python a dict such as {'left': crop}."
            )
        marks = torch.tensor((self.patches == patch).tolist(), device=self.valid.device)
        return marks & self.valid

    def fill_missing(self, values: Tensor, fill: float) -> Tensor:
        """`values` [B, V, ...] with `fill` for each missing view."""
        if (self.rows >= 0).all():
            return values
        missing = ~self.valid.view(*self.valid.shape, *[1] * (values.ndim - 2))
        return values.masked_fill(missing, fill)
