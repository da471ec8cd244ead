"""The contracts of the five interfaces."""

import inspect
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from gazezoo import registry
from gazezoo.config.parts import create, takes
from gazezoo.config.specs import Part
from gazezoo.data.trial import trial_anchors
from gazezoo.errors import GazezooError
from gazezoo.geometry import angular_error_deg, to_vector
from gazezoo.interfaces.aggregator import Aggregator
from gazezoo.interfaces.backbone import Backbone
from gazezoo.interfaces.chance import Chance
from gazezoo.interfaces.head import GazeHead, Head, Outputs
from gazezoo.interfaces.loss import Loss
from gazezoo.interfaces.plan import Plan
from gazezoo.interfaces.sampler import Sampler
from gazezoo.testing.rules import Rules, check_module, expect, expect_shape, same

T = TypeVar("T")

SIZE = 64
_WIDTH = 24
_MAP_WIDTH = 10


def make_part(interface: type[T], part: Part) -> T:
    sizes = dict.fromkeys(["image_size", "image_width", "image_height"], SIZE)
    made, _ = create(interface, part, in_width=_WIDTH, map_width=_MAP_WIDTH, channels=3, pretrained=False, **sizes)
    return made


def _directions() -> Tensor:
    """[4, 6, 3], from all round the head."""
    yaw = torch.linspace(-175, 175, 24).view(4, 6)
    pitch = torch.linspace(-60, 60, 24).view(6, 4).T
    return to_vector(yaw_rad=yaw.deg2rad(), pitch_rad=pitch.deg2rad())


def check_backbone(rules: Rules, part: Part) -> None:
    images = torch.rand(4, 3, SIZE, SIZE)
    with rules("construction"):
        backbone = make_part(Backbone, part).eval()
    with rules("shapes"), torch.no_grad():
        maps = backbone(images)
        expect(maps.ndim == 4, f"its feature map has the shape {list(maps.shape)}, not [N, C, h, w].")
        expect_shape(maps, (4, backbone.map_width, *maps.shape[2:]), "Given its map_width, its feature map")
        expect_shape(backbone.embed(maps.unflatten(0, (2, 2))), (2, 2, backbone.width), "Its embedding")
    if takes(type(backbone), "neck") and "neck" not in inspect.signature(type(backbone)).parameters:
        with rules("settings"):
            width = make_part(Backbone, part.given({"neck": 7})).width
            expect(width == 7, "it takes `**settings`, and does not pass them on to gazezoo.Backbone.")
    check_module(rules, lambda: make_part(Backbone, part), lambda b, n: b.embed(b(images[:n])))


def check_aggregator(rules: Rules, part: Part) -> None:
    maps = torch.randn(4, 5, _MAP_WIDTH, 3, 3, requires_grad=True)
    neck = torch.randn(_MAP_WIDTH, _WIDTH)
    rows = np.tile([0, 1, 2, -1, 4], (4, 1))
    patches = np.tile(["left", "right", "face", "", "left"], (4, 1))

    def run(aggregator: Aggregator, count: int, maps: Tensor = maps) -> Tensor:
        plan = replace(Plan.of(rows[:count], target=2), patches=patches[:count])
        results: Tensor = aggregator(maps[:count], plan, lambda some: some.mean((-2, -1)) @ neck)
        return results

    with rules("construction"):
        aggregator = make_part(Aggregator, part).eval()
    with rules("shapes"):
        expect_shape(run(aggregator, 4), (4, 1, aggregator.width), "Given its width, its output")
    with rules("missing views"):
        changed = maps.detach().index_fill(1, torch.tensor(3), 50)
        expect(
            same(run(aggregator, 4, changed), run(aggregator, 4)),
            "a view that plan.valid rules out changes its result.",
        )
    check_module(rules, lambda: make_part(Aggregator, part), run)


def check_head(rules: Rules, part: Part) -> None:
    features = torch.randn(4, 6, _WIDTH, requires_grad=True)
    with rules("construction"):
        head = make_part(Head, part).eval()
    with rules("shapes"):
        outputs = head(features)
        expect(isinstance(outputs, dict) and "values" in outputs, "it must return a dict that has 'values'.")
        for name, value in outputs.items():
            expect_shape(value, (4, 6, *value.shape[2:]), f"For features [4, 6, D], {name!r}")
        if isinstance(head, GazeHead):
            expect_shape(head.encode(_directions()), outputs["values"].shape, "Unlike 'values', what encode gives")
            direction = head.decode(outputs).direction
            expect_shape(direction, (4, 6, 3), "The decoded direction")
            expect(same(direction.norm(dim=-1), torch.ones(4, 6)), "the decoded directions are not unit vectors.")
    if isinstance(head, GazeHead):
        with rules("encode and decode round trip"):
            again = head.decode({"values": head.encode(_directions())}).direction
            worst = angular_error_deg(again, _directions()).max()
            expect(worst < 0.1, f"decode(encode(gaze)) is up to {worst:.1f}° from gaze.")
    check_module(
        rules,
        lambda: make_part(Head, part),
        lambda h, n: torch.cat([v.reshape(n, -1) for v in h(features[:n]).values()], 1),
    )


def _outputs_for(loss: Loss, provider: str | None, features: Tensor) -> tuple[GazeHead, Outputs]:
    """Run a gaze head, of the loss's provider or of ours, that gives what the loss needs."""
    for entry in registry.list_parts("head"):
        if entry.provider in (provider, registry.BUILT_IN):
            with suppress(GazezooError):
                head = make_part(GazeHead, Part(name=entry.name, provider=entry.provider))
                outputs = head(features)
                outputs["gaze"] = head.decode(outputs).direction
                if set(loss.needs) <= set(outputs):
                    return head, outputs
    raise AssertionError(f"no head gives what it needs: {', '.join(loss.needs)}.")


def check_loss(rules: Rules, part: Part) -> None:
    features = torch.randn(4, 6, _WIDTH, requires_grad=True)
    valid = torch.arange(24).view(4, 6) % 3 > 0
    with rules("construction"):
        loss = make_part(Loss, part)
        head, outputs = _outputs_for(loss, part.provider, features)

    def run(gaze: Tensor, valid: Tensor, count: int = 4) -> Tensor:
        targets = {"values": head.encode(gaze[:count]), "gaze": gaze[:count]}
        value: Tensor = loss({name: output[:count] for name, output in outputs.items()}, targets, valid[:count])
        return value

    with rules("shapes"):
        value = run(_directions(), valid)
        expect_shape(value, (), "The loss")
    with rules("gradients"):
        (gradient,) = torch.autograd.grad(value, features)
        expect(gradient.isfinite().all() and gradient.any(), "its gradient is zero or not finite.")
    with rules("validity mask"):
        other = torch.where(valid[..., None], _directions(), -_directions())
        expect(same(run(other, valid), value), "a result that is not valid changes it.")
        expect(run(_directions(), valid & False) == 0, "it is not zero when no result is valid.")
    with rules("batch independence"):
        first_only = valid & (torch.arange(4) == 0)[:, None]
        expect(
            same(run(_directions(), first_only), run(_directions(), valid, 1)), "a sample's loss depends on its batch."
        )


def check_sampler(rules: Rules, part: Part) -> None:
    with rules("construction"):
        sampler = make_part(Sampler, part)
        samples, anchors = trial_anchors(sampler)

    def plan(anchors: np.ndarray) -> Plan:
        return sampler.plan(samples, anchors, Chance(samples.keys[anchors]))

    with rules("shapes"):
        anchors = anchors[::7]
        whole = plan(anchors)
        expect(whole.rows.ndim == 2 and len(whole.rows) == len(anchors), "its rows are not [anchors, views].")
        expect(((whole.zoom > 0) & (whole.zoom <= 1)).all(), "a zoom is outside (0, 1].")
        expect(((whole.target >= 0) & (whole.target < whole.rows.shape[1])).all(), "a target is not one of its views.")
    with rules("sources"):
        for anchor, rows in zip(anchors[:, None], whole.rows, strict=True):
            expect(
                np.isin(rows[rows >= 0], sampler.sources(samples, anchor)).all(), "it plans a row that sources() omits."
            )
    with rules("batch independence"):
        # All but the first anchor, backwards.
        others = np.arange(len(anchors) - 1, 0, -1)
        again = plan(anchors[others])
        agree = [
            np.array_equal(again.rows, whole.rows[others]),
            np.array_equal(again.zoom, whole.zoom[others]),
            torch.equal(again.mask, whole.mask[others]),
        ]
        expect(all(agree), "a plan depends on its batch. Draw from `chance`.")
