import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gazezoo import Chance, Plan
from gazezoo.data.trial import TrialSamples
from gazezoo.geometry import angular_error_deg, to_angles
from gazezoo_plugins.multizoom.aggregators import SpatialAttention, SpatialMax
from gazezoo_plugins.multizoom.heads import SineCosine
from gazezoo_plugins.multizoom.pinball_reg import PinballReg
from gazezoo_plugins.multizoom.samplers import Window
from gazezoo_plugins.supervised.aggregators import LSTM, Max
from gazezoo_plugins.supervised.pinball import Pinball
from gazezoo_plugins.supervised.raw import Raw
from support import vector

ONE = torch.ones(1, 1, dtype=torch.bool)


@pytest.mark.parametrize(
    ("s", "c", "avg", "wavg"),
    [
        # θ_S = 30 and θ_C = 60, so w = cos 45° and θ_WSC = 60 − 30·0.70711.
        (0.5, 0.5, 45, 38.787),
        # θ_S = 150 and θ_C = 120.
        (0.5, -0.5, 135, 141.213),
        (-0.5, -0.5, -135, -141.213),
        # The sign of zero is plus: θ_S = 180, θ_C = 120 and w = 0.86603.
        (0.0, -0.5, 150, 171.962),
        (0.0, 0.5, 30, 8.038),
        (0.017452, -0.999848, 179, 179),
        (-0.017452, -0.999848, -179, -179),
    ],
)
def test_sine_cosine_decoding(s, c, avg, wavg):
    for decoding, expected in (("avg", avg), ("wavg", wavg)):
        gaze = SineCosine(1, decoding).decode({"values": torch.tensor([s, c, 0.5]), "sigma": torch.tensor([0.5])})
        angles = to_angles(gaze.direction)
        assert (angles.yaw_deg, angles.pitch_deg, gaze.uncertainty_deg) == pytest.approx((expected, 30, 30), abs=2e-3)


@given(st.floats(-180, 180), st.floats(-89, 89), st.sampled_from([Raw(1), SineCosine(1, "avg"), SineCosine(1, "wavg")]))
def test_heads_decode_what_they_encode_all_round(yaw, pitch, head):
    gaze = vector(yaw, pitch)
    assert angular_error_deg(head.decode({"values": head.encode(gaze)}).direction, gaze) < 0.05


def identity(head):
    head.linear.weight.data, head.linear.bias.data = torch.eye(head.linear.out_features), 0 * head.linear.bias
    return head


def test_output_ranges_and_the_relu_of_static_models():
    half = math.atanh(0.5)
    raw = identity(Raw(3))(torch.tensor([half, -half, 0]))
    assert [*raw["values"].tolist(), raw["sigma"].item()] == pytest.approx([math.pi / 2, -math.pi / 4, math.pi / 2])
    static = identity(SineCosine(4, relu=True, sigma_limit="one"))(torch.tensor([half, -half, 0, 0]))
    assert [*static["values"].tolist(), static["sigma"].item()] == pytest.approx([0.5, 0, 0, 0.5])
    assert "sigma" not in Raw(3, sigma=False)(torch.zeros(3))


@pytest.mark.parametrize("head", [Raw, SineCosine])
def test_sigma_can_start_narrow(head):
    assert head(5, sigma_start=0.05)(torch.randn(5))["sigma"].item() == pytest.approx(0.05)


def test_pinball():
    outputs = {"values": torch.tensor([[[0.5, 0.5]]]), "sigma": torch.tensor([[[0.2]]])}
    targets = {"values": torch.tensor([[[1.5, 0.4]]])}
    # The band is 0.3 to 0.7. For 1.5: 0.1·1.2 + 0.9·0.8 = 0.84. For 0.4: 0.1·0.1 + 0.1·0.3 = 0.04.
    assert Pinball()(outputs, targets, ONE).item() == pytest.approx(0.44)
    # s² + c² = 0.5, so 0.9·0.44 + 0.1·0.25.
    assert PinballReg()({**outputs, "circle": outputs["values"]}, targets, ONE).item() == pytest.approx(0.421)


def test_pooling_comes_before_or_after_the_neck():
    maps, plan = torch.tensor([[4.0, 0.0], [0.0, 2.0]]).view(1, 2, 1, 1, 2), Plan.of(np.array([[0, 1]]))
    attention = SpatialAttention(1)
    attention.score.weight.data.zero_()[0, 1, 1, 1] = math.log(3) / 2
    results = [part(maps, plan, lambda m: m.mean((-2, -1))).item() for part in (SpatialMax(1), Max(1), attention)]
    # Attention weighs the first pixel's views 9:1 and the second's 1:3.
    assert results == pytest.approx([3, 2, (3.6 + 1.5) / 2])


def test_the_lstm_is_read_at_the_target():
    lstm, vectors = LSTM(3), torch.randn(1, 7, 3)
    result = lstm(vectors, Plan.of(np.arange(7)[None], target=3), lambda v: v)
    assert torch.equal(result[:, 0], lstm.lstm(vectors)[0][:, 3])


def plan_of(sampler, count=1):
    samples = TrialSamples()
    anchors = np.flatnonzero(samples.rows["frame"] == 8)[:count]
    plan = sampler.plan(samples, anchors, Chance(samples.keys[anchors]))
    return samples.rows["frame"].to_numpy()[plan.rows], (plan.zoom * 224).round(), plan.target


@pytest.mark.parametrize(
    ("zoom", "target", "sizes"),
    [
        ("zoom-in", "middle", [224, 200, 175, 150, 175, 200, 224]),
        ("reverse", "middle", [150, 175, 200, 224, 200, 175, 150]),
        ("zoom-in", "last", [224, 224, 200, 200, 175, 175, 150]),
        ("reverse", "last", [150, 175, 175, 200, 200, 224, 224]),
        ("none", "middle", [224] * 7),
    ],
)
def test_window_schemes(zoom, target, sizes):
    frames, zooms, targets = plan_of(Window(zoom=zoom, target=target))
    assert zooms[0].tolist() == sizes
    assert frames[0].tolist() == list(range(5, 12) if target == "middle" else range(2, 9))
    assert frames[0, targets.item()] == 8


def test_the_random_scheme_shuffles_for_each_example():
    zooms = plan_of(Window(zoom="random"), 10)[1]
    assert (np.sort(zooms) == [150, 175, 175, 200, 200, 224, 224]).all()
    assert len(np.unique(zooms, axis=0)) > 5
