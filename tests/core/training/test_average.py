import torch
from torch import nn

from gazezoo.training.average import Average


def test_the_average_stands_in_for_tied_weights_too_and_then_leaves():
    layer = nn.Linear(1, 1, bias=False)
    model = nn.Sequential(layer, layer)
    nn.init.constant_(layer.weight, 0)
    average = Average(model, 0.5)
    nn.init.constant_(layer.weight, 1)
    average.update(16)
    with average.applied():
        assert layer.weight.item() == 0.5
    assert layer.weight.item() == 1
    assert all(torch.equal(mean, torch.tensor([[0.5]])) for mean in average.state_dict().values())
