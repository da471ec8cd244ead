import argparse
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from torch import nn

import gazezoo
from gazezoo import GazezooError
from gazezoo.models.weight_files import read_weights
from support import untrained


def network(depth=2):
    return nn.ModuleDict({"layers": nn.Sequential(*(nn.Linear(2, 2) for _ in range(depth)))})


def under(prefix, state):
    return {prefix + key: value for key, value in state.items()}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: {"model": state, "optimizer": {"state": {0: {"step": torch.ones(())}}}},
        lambda state: {"model_state_dict": state, "best": np.float64(12.5), "args": argparse.Namespace(out=Path("a"))},
        lambda state: {"state_dict": under("model.backbone.", state) | {"model.head.weight": torch.ones(1)}},
        lambda state: under("_orig_mod.module.", state),
        lambda state: {"my_net": state, "epoch": 3},
    ],
)
@pytest.mark.parametrize("zipped", [True, False])
def test_the_usual_trainers_wrappers_and_prefixes(wrap, zipped):
    trained, new = network(), network()
    torch.save(wrap(trained.state_dict()), "a.pth", _use_new_zipfile_serialization=zipped)
    gazezoo.load_pretrained(new, Path("a.pth"), dict)
    assert all(map(torch.equal, new.parameters(), trained.parameters()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (network(3).state_dict(), "no place for 1 of its layers"),
        (network(1).state_dict(), "missing"),
        ({"student": network().state_dict(), "teacher": network().state_dict()}, "several"),
        (under("a.", network().state_dict()) | under("b.", network().state_dict()), "several"),
        ({"model": network().state_dict(), "rate": Fraction(1, 2)}, "fractions.Fraction"),
    ],
)
def test_weights_load_whole_or_not_at_all(content, message):
    torch.save(content, "a.pth")
    with pytest.raises(GazezooError, match=message):
        gazezoo.load_pretrained(network(), Path("a.pth"), dict)


def test_a_timm_backbone_takes_its_file_and_no_other():
    own = timm.create_model("test_resnet", num_classes=2).state_dict()
    torch.save(own, "own.pth")
    torch.save(network().state_dict(), "other.pth")
    model = gazezoo.create_model("timm/test_resnet", "static", image_size=32, pretrained="own.pth")
    assert torch.equal(model.task.backbone.trunk.net.conv1[0].weight, read_weights(Path("own.pth"))["conv1.0.weight"])
    with pytest.raises(GazezooError, match="not for this backbone"):
        gazezoo.create_model("timm/test_resnet", "static", image_size=32, pretrained="other.pth")


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("backbone", {"name": "timm/vit_gigantic_patch14_224", "provider": "gazezoo", "settings": {}}),
        ("aggregator", {"settings": {"layers": 10**7}}),
        ("backbone", {"settings": {"neck": 10**8}}),
    ],
)
def test_a_config_far_larger_than_its_weights_is_not_built(kind, change):
    untrained("gaze360-lstm").save("model")
    path = Path("model/config.json")
    config = json.loads(path.read_text())
    config["model"][kind] |= change
    path.write_text(json.dumps(config))
    with pytest.raises(GazezooError, match="far larger"):
        gazezoo.load_model("model")
