"""The one plan that a model follows on a user's pictures, where there is no sample table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gazezoo.data.trial import TrialSamples, trial_anchors
from gazezoo.errors import GazezooError
from gazezoo.interfaces.chance import Chance
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.sampler import Sampler
from gazezoo.interfaces.samples import Samples

#: Long enough for a window of 64 frames on either side.
FRAMES = 129
EYES = ("left", "right")


@dataclass(frozen=True)
class Pattern:
    """A sampler's plan for made-up anchors, with each view's role: which frame, and which patch of it.

    A random zoom order is thereby fixed. A view that one camera cannot give (another camera's, or a frame
    drawn at random) is missing.
    """

    #: For one example.
    plan: Plan
    #: [V] each view's frame, counted from the anchor's.
    offsets: tuple[int, ...]
    #: For each patch that can be the anchor, the patch [V] that each view then shows.
    roles: dict[str, tuple[str, ...]]
    #: The trial row that `plan` is for.
    anchor: int
    views_are_optional: bool
    #: What the model needs that only a sample table has, if anything.
    out_of_reach: str | None

    @classmethod
    def of(cls, sampler: Sampler, anchored_at: Sequence[str] = EYES) -> "Pattern":
        """If an example has several patches, and the sampler lets several anchor it, `anchored_at` chooses."""
        samples, anchors = trial_anchors(sampler, FRAMES)
        from_middle = np.abs(samples.rows["frame"].to_numpy()[anchors] - FRAMES // 2)
        anchors = anchors[from_middle == from_middle.min()]
        patches = samples.patch[anchors]
        found = {patch: _views_of(sampler, samples, anchors[patches == patch]) for patch in dict.fromkeys(patches)}
        if any(len(set(views.patches)) > 1 for views in found.values()):
            found = {patch: views for patch, views in found.items() if patch in anchored_at} or found
        best = max(found.values(), key=lambda views: views.at_hand.sum())

        out_of_reach = None
        if not best.at_hand.all() and not sampler.views_are_optional:
            out_of_reach = "views from other cameras, or from frames drawn at random"
        if samples.made_up and (column := _column_in_plan(sampler, anchors[:1])):
            out_of_reach = f"the column {column} to choose its views"
        return cls(
            plan=_with_views(best.plan, best.at_hand),
            offsets=best.offsets,
            roles={patch: views.patches for patch, views in found.items() if (views.at_hand == best.at_hand).all()},
            anchor=best.anchor,
            views_are_optional=sampler.views_are_optional,
            out_of_reach=out_of_reach,
        )

    @property
    def zooms(self) -> list[float]:
        return list(self.plan.zoom[0].tolist())

    @property
    def at_hand(self) -> np.ndarray:
        """[V] the views that one camera can give."""
        return np.asarray(self.plan.rows[0] >= 0)

    @property
    def behind(self) -> int:
        return -min(0, *self.offsets)

    @property
    def ahead(self) -> int:
        return max(0, *self.offsets)

    @property
    def patches(self) -> tuple[str, ...]:
        """The patches that one example is made of, if there are several. Otherwise it takes plain crops."""
        if all(len(set(shown)) == 1 for shown in self.roles.values()):
            return ()
        return tuple(dict.fromkeys(patch for shown in self.roles.values() for patch in shown))

    def from_one_crop(self) -> "Pattern":
        """The pattern for a single crop of an unknown patch, or a `GazezooError` if that is too little."""
        if self.patches and not self.views_are_optional:
            names = ", ".join(f"{patch!r}: crop" for patch in self.patches)
            raise GazezooError(
                f"This model takes the patches {' and '.join(self.patches)} together, and was given one crop. "
                f"Give it a table of crops, whole pictures, or in Python a dict {{{names}}}."
            )
        anchor, shown = next(iter(self.roles.items()))
        own = np.array(shown) == anchor if self.patches else True
        return replace(self, plan=_with_views(self.plan, self.at_hand & own), roles={"": ("",) * len(shown)})

    def require_reach(self) -> None:
        if self.out_of_reach:
            raise GazezooError(
                f"This model needs {self.out_of_reach}, which only a table can give. "
                "Run it on one with gazezoo eval, or with gazezoo predict TABLE --cropped."
            )

    def repeated(self, count: int, patches: tuple[str, ...]) -> Plan:
        """The plan for a batch. Its arrays stay as one example's, since an ONNX graph's batch has no fixed size."""
        return replace(
            self.plan,
            valid=self.plan.valid.expand(count, -1),
            target=self.plan.target.expand(count, -1),
            mask=self.plan.mask.expand(count, -1, -1, -1),
            patches=np.array([patches]) if all(patches) else None,
        )


class _Views(NamedTuple):
    """What the examples of some anchors have in common."""

    anchor: int
    plan: Plan
    at_hand: np.ndarray
    offsets: tuple[int, ...]
    patches: tuple[str, ...]


def _views_of(sampler: Sampler, samples: Samples, anchors: np.ndarray) -> _Views:
    plan = sampler.plan(samples, anchors, Chance(samples.keys[anchors]))
    frame = samples.rows["frame"].to_numpy()
    camera = samples.groups("camera")
    offsets = frame[plan.rows] - frame[anchors, None]
    steady = (plan.rows >= 0) & (offsets == offsets[0]) & (camera[plan.rows] == camera[anchors, None])
    at_hand = steady.all(0)
    patches = np.where(at_hand, samples.patch[plan.rows[0]], samples.patch[anchors[0]])
    return _Views(int(anchors[0]), plan, at_hand, tuple((offsets[0] * at_hand).tolist()), tuple(patches))


def _with_views(plan: Plan, present: np.ndarray) -> Plan:
    """The plan's first example, with only the views that `present` [V] marks."""
    rows = np.where(present, 0, -1)[None]
    return Plan.of(rows, zoom=plan.zoom[:1], target=plan.target[:1].numpy(), mask=plan.mask[:1].numpy())


def _column_in_plan(sampler: Sampler, anchors: np.ndarray) -> str | None:
    """A further column that the sampler reads for its plan, and not only to choose anchors."""
    samples = TrialSamples(FRAMES)
    try:
        sampler.plan(samples, anchors, Chance(samples.keys[anchors]))
    except KeyError as error:
        return str(error)
    return None
