import math

import pytest
import torch

from gazezoo_plugins.supervised.bins import Bins, BinsLoss
from gazezoo_plugins.supervised.losses import L1, MSE, Angular
from support import vector

ONE = torch.ones(1, 1, dtype=torch.bool)


def test_bins_decode_their_expectation_and_cost_entropy_plus_squared_degrees():
    head = Bins(1)
    for layer, likely in ((head.yaw, [50, 51]), (head.pitch, [45])):
        layer.bias.data.fill_(-100)[likely] = 0
    outputs = head(torch.zeros(1, 1, 1))
    assert outputs["values"].flatten().tolist() == pytest.approx([22, 0], abs=1e-4)
    # 21° is in bin 50, which has half the mass, and is 1° off. 2° is in bin 45, and is 2° off.
    loss = BinsLoss()(outputs, {"values": head.encode(vector(21, 2))[None, None]}, ONE)
    assert loss.item() == pytest.approx(math.log(2) + 1 + 4, abs=1e-3)


def test_l1_mse_and_angular():
    outputs = {"values": torch.tensor([[[1.0, -3.0]]]), "gaze": vector(30)[None, None]}
    targets = {"values": torch.zeros(1, 1, 2), "gaze": vector(-60)[None, None]}
    assert [loss(outputs, targets, ONE).item() for loss in (L1(), MSE(), Angular())] == pytest.approx(
        [2, 5, math.pi / 2]
    )
