"""Views over camera × instant × patch. The samplers differ only in their mask [feature, result, source view]."""

from itertools import product
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from gazezoo import Chance, GazezooError, Plan, Sampler, Samples, UnsupportedError
from gazezoo_plugins.multiview.factors import AXES, PAPER_WIDTHS, Widths
from gazezoo_plugins.multiview.lattice import Lattice

Patches = Annotated[tuple[Literal["left", "right", "face"], ...], Field(min_length=1)]
Count = Annotated[int, Field(ge=1, le=32)]
_AXIS_NAMES = ("cameras", "instants", "patches")


class _Views(Sampler):
    """An anchor and other views of its clip: random in training, and fixed for each anchor outside it.

    Settings: how many `cameras`, `instants` and `patches` an example has, and the patches to draw `among`.
    """

    def __init__(
        self,
        features: Widths = PAPER_WIDTHS,
        *,
        cameras: Count = 2,
        instants: Count = 2,
        patches: Count = 2,
        among: Patches = ("left", "right"),
    ) -> None:
        if patches > len(among):
            raise GazezooError(f"{patches} patches cannot be drawn among {', '.join(among)}. Set sampler.among too.")
        self.counts = cameras, instants, patches
        self.among = among
        self.axes = [AXES[name] for name in features]
        #: [V, 3] each view's coordinates. The first view is the anchor.
        self.grid = np.array(list(product(*map(range, self.counts))))
        #: [F, V] a feature is the same in the views that have the same number here.
        self.group = np.array([0 * self.grid[:, 0] if axis is None else self.grid[:, axis] for axis in self.axes])
        self.same = self.group[:, :, None] == self.group[:, None, :]
        self._lattices: WeakKeyDictionary[Samples, Lattice] = WeakKeyDictionary()

    def _lattice(self, samples: Samples) -> Lattice:
        if samples not in self._lattices:
            self._lattices[samples] = Lattice(samples, self.among)
        return self._lattices[samples]

    def _draw(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> np.ndarray:
        return self._lattice(samples).draw(anchors, self.grid, chance) if len(self.grid) > 1 else anchors[:, None]

    def anchors(self, samples: Samples) -> np.ndarray:
        lattice = self._lattice(samples)
        if not lattice.holds.any():
            raise UnsupportedError(f"The data has no {' or '.join(self.among)} patch. See sampler.among.")
        if len(self.grid) > 1:
            samples.require("Multi-view examples", "clip", "frame")
        for name, wanted, most in zip(_AXIS_NAMES, self.counts, lattice.lengths.max(0), strict=True):
            if wanted > most:
                raise UnsupportedError(f"It needs {wanted} {name} in a clip, and the data has at most {most}.")
        if self.counts[2] > 1 and (absent := [name for name in self.among if not samples.having("patch", name).any()]):
            raise UnsupportedError(f"It needs {absent[0]} patches, and the data has none.")
        return lattice.holds

    def sources(self, samples: Samples, anchors: np.ndarray) -> np.ndarray:
        if len(self.grid) == 1:
            return anchors
        lattice = self._lattice(samples)
        return np.flatnonzero(lattice.holds & np.isin(lattice.clip, lattice.clip[anchors]))


class Pairwise(_Views):
    """For each axis, pairs that differ on it alone. One of each pair is rebuilt from its own feature for
    that axis and its partner's other features. With 2 × 2 × 2 views, that is 3 × 4 results."""

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        varied = [axis for axis, count in enumerate(self.counts) if count > 1]
        if not varied or not set(varied) <= set(self.axes):
            raise GazezooError("Pairs need an axis with several views, and a feature for each such axis.")
        targets = []
        sources = []
        for axis in varied:
            own = np.flatnonzero(self.grid[:, axis] < self.counts[axis] - 1)
            partner = own + np.prod(self.counts[axis + 1 :], dtype=int)
            targets.append(own)
            sources.append(np.array([own if changes == axis else partner for changes in self.axes]))
        mask = np.concatenate(sources, 1)[..., None] == np.arange(len(self.grid))
        terms = tuple(map(len, targets))
        return Plan.of(self._draw(samples, anchors, chance), target=np.concatenate(targets), mask=mask, terms=terms)


class Basis(_Views):
    """Every view is rebuilt from summaries over the views that share each feature with it.
    Training keeps a random 1 to M of a group's M valid views, unless `dropout` is off."""

    def __init__(self, features: Widths = PAPER_WIDTHS, dropout: bool = True, **settings: Any) -> None:
        super().__init__(features, **settings)
        self.dropout = dropout

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        rows = self._draw(samples, anchors, chance)
        mask = self.same & (rows >= 0)[:, None, None, :]
        if chance.training and self.dropout:
            lots = chance.uniform(*self.group.shape)
            rank = (mask & (lots[:, :, None, :] < lots[..., None])).sum(-1)
            shares = np.take_along_axis(chance.uniform(*self.group.shape), self.group[None], -1)
            mask &= (rank <= np.floor(shares * mask.sum(-1)))[:, :, None, :]
        return Plan.of(rows, target=np.arange(len(self.grid)), mask=mask)


class ViewsAtHand(_Views):
    """For prediction: the anchor's features, each summarized over the views that share it.
    A face patch lends its features to the eyes, and is an anchor only where there are no eyes."""

    views_are_optional = True

    def anchors(self, samples: Samples) -> np.ndarray:
        anchors = super().anchors(samples)
        return anchors if self.among == ("face",) else anchors & ~samples.having("patch", "face")

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        return Plan.of(self._draw(samples, anchors, chance), mask=self.same[:, :1])
