"""The one plan that a model follows on a user's frames, where there is no sample table."""

from dataclasses import dataclass, replace

import numpy as np

from gazezoo.assembly import trial_samples
from gazezoo.data.chance import Chance
from gazezoo.interfaces.sampler import Plan, Sampler

_FRAMES = 129


@dataclass(frozen=True)
class Pattern:
    """A sampler's plan for one made-up anchor. A random zoom order is thereby fixed, and views that
    cannot be at hand (other cameras, other patches, frames drawn at random) are missing."""

    plan: Plan
    #: [V] each view's frame, counted from the target's.
    offsets: list[int]

    @classmethod
    def of(cls, sampler: Sampler) -> "Pattern":
        samples = trial_samples(_FRAMES)
        anchors = np.flatnonzero(sampler.anchors(samples) & (samples.rows["frame"] == _FRAMES // 2))
        plan = sampler.plan(samples, anchors, Chance(samples.keys[anchors]))
        offsets, track = samples.rows["frame"].to_numpy()[plan.rows] - _FRAMES // 2, samples.groups("camera", "patch")
        at_hand = ((offsets == offsets[0]) & (track[plan.rows] == track[anchors, None]) & (plan.rows >= 0)).all(0)
        one = Plan.of(np.where(at_hand, 0, -1)[None], zoom=plan.zoom[:1], target=plan.target[:1], mask=plan.mask[:1])
        return cls(one, (offsets[0] * at_hand).tolist())

    @property
    def views(self) -> list[tuple[int, float]]:
        """Each view's frame offset and zoom."""
        return list(zip(self.offsets, self.plan.zoom[0].tolist(), strict=True))

    @property
    def behind(self) -> int:
        return -min(0, *self.offsets)

    @property
    def ahead(self) -> int:
        return max(0, *self.offsets)

    def repeated(self, count: int) -> Plan:
        """The plan for a batch. `rows` and `zoom` stay as one example's, since a graph has no use for them."""
        plan = self.plan
        return replace(
            plan,
            valid=plan.valid.expand(count, -1),
            target=plan.target.expand(count, -1),
            mask=plan.mask.expand(count, -1, -1, -1),
        )
