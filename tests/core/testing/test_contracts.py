import numpy as np
import pytest
import torch
from torch import nn

import gazezoo
from gazezoo.testing import ContractError, check_part
from gazezoo_plugins.supervised.raw import Raw
from support import Tiny


def our_parts():
    """All of them, but for methods that only combine parts which another method has."""
    parts, covered = [], set()
    for entry in gazezoo.list_parts():
        if entry.provider != "gazezoo" or "*" in entry.name:
            continue
        if entry.kind == "method":
            pieces = {
                (key, str(entry.document().get(key))) for key in ("task", "sampler", "aggregator", "head", "loss")
            }
            names = {(key, value.split(",")[0]) for key, value in pieces}
            if names <= covered:
                continue
            covered |= names
        parts.append((entry.kind, entry.name))
    return parts


OURS = our_parts()
TIMM = ["resnet10t", "deit_tiny_distilled_patch16_224", "mobilenetv3_small_050", "swin_tiny_patch4_window7_224"]


@pytest.mark.parametrize(("kind", "name"), [*OURS, *(("backbone", f"timm/{name}") for name in TIMM)])
def test_our_parts_keep_the_contract(kind, name, request):
    if kind == "detector":
        request.getfixturevalue("yunet")
    brief = {("dataset", "synthetic"): {"train": 1, "val": 1, "test": 1}, ("evaluator", "probe"): {"steps": 20}}
    kept = check_part(kind, name, brief.get((kind, name)))
    if kind in ("backbone", "aggregator"):
        assert {"placement", "kernels", "bfloat16", "folding", "all paths agree"} < set(kept)


class WrongWidth(Tiny):
    def __init__(self):
        super().__init__()
        self.map_width = 7


class UnusedLayer(Tiny):
    def __init__(self):
        super().__init__()
        self.spare = nn.Linear(1, 1)


class AlwaysDrops(Tiny):
    def feature_map(self, images):
        return nn.functional.dropout(self.trunk(images))


class MixesTheBatch(Tiny):
    def feature_map(self, images):
        return self.trunk(images - images.mean(0))


class UnsavedState(Tiny):
    def __init__(self):
        super().__init__()
        self.gain = torch.rand(32, 1, 1)

    def feature_map(self, images):
        return self.trunk(images) * self.gain


class SwapsAngles(Raw):
    def encode(self, gaze):
        return super().encode(gaze).flip(-1)


class ReadsMissingViews(gazezoo.Aggregator):
    def forward(self, maps, plan, embed):
        return embed(maps.mean(1, keepdim=True))


class IgnoresTheMask(gazezoo.Loss):
    def each(self, outputs, targets):
        return (outputs["values"] - targets["values"]).abs()

    def forward(self, outputs, targets, valid):
        return self.each(outputs, targets).mean()


class OwnDice(gazezoo.Sampler):
    def plan(self, samples, anchors, chance):
        return gazezoo.Plan.of(anchors[:, None], zoom=np.random.default_rng(0).uniform(0.5, 1, (len(anchors), 1)))


class StraysFromItsSources(gazezoo.Sampler):
    def plan(self, samples, anchors, chance):
        return gazezoo.Plan.of(samples.window(anchors, np.array([0, 1])))


class KeepsItsSettings(Tiny):
    def __init__(self, **settings):
        super().__init__()


class LeavesTorch(Tiny):
    def feature_map(self, images):
        maps = self.trunk(images)
        return maps * torch.from_numpy(np.isfinite(maps.detach().numpy()))


class ReadsItsOwnMemory(Tiny):
    def feature_map(self, images):
        maps = self.trunk(images)
        return maps.as_strided(maps.shape, torch.empty(maps.shape).stride())


class PredictsInForward(gazezoo.GazeTask):
    def forward(self, batch):
        outputs = self.outputs(self.maps(batch), batch.plan)
        return self.step({**outputs, "values": outputs["values"] + 0.5}, batch.labels, batch.plan.counted)


class PeeksAtRowNumbers(gazezoo.GazeTask):
    def outputs(self, maps, plan):
        outputs = super().outputs(maps, plan)
        return {"values": outputs["values"] + torch.tensor(plan.rows[:, :1, None] > 0) / 4}


class ScoresTrainingPeople(gazezoo.Evaluator):
    def evaluate(self, task, context):
        return context.predict(task, context.feed(task, "train"))


@pytest.mark.parametrize(
    ("kind", "part", "rule"),
    [
        ("backbone", Raw, "construction"),
        ("backbone", WrongWidth, "shapes"),
        ("backbone", UnusedLayer, "gradients"),
        ("backbone", AlwaysDrops, "eval mode"),
        ("backbone", MixesTheBatch, "batch independence"),
        ("backbone", UnsavedState, "save and load"),
        ("head", SwapsAngles, "encode and decode round trip"),
        ("aggregator", ReadsMissingViews, "missing views"),
        ("loss", IgnoresTheMask, "validity mask"),
        ("sampler", OwnDice, "batch independence"),
        ("sampler", StraysFromItsSources, "sources"),
        ("backbone", ReadsItsOwnMemory, "placement"),
        ("backbone", KeepsItsSettings, "settings"),
        ("backbone", LeavesTorch, "bfloat16"),
        ("task", PredictsInForward, "all paths agree"),
        ("task", PeeksAtRowNumbers, "all paths agree"),
        ("evaluator", ScoresTrainingPeople, "predictions"),
    ],
)
def test_a_failure_names_the_broken_rule(kind, part, rule):
    gazezoo.register(kind, "broken")(part)
    with pytest.raises(ContractError, match=f"The {kind} 'broken' breaks the rule '{rule}'"):
        check_part(kind, "broken")
