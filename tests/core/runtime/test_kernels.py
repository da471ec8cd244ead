"""Each substitute gives torch's own answers and gradients."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from timm.layers import BatchNormAct2d
from torch import nn
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

from gazezoo.config.specs import RuntimeSpec
from gazezoo.runtime.device import Runtime
from gazezoo.runtime.kernels import batch_norm, convolution, quick_kernels
from support import model_of

#: Errors allowed, as a share of the largest value.
TOLERANCE = {torch.float32: 2e-5, torch.bfloat16: 2e-2}
precisions = st.sampled_from(list(TOLERANCE))


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@pytest.fixture(autouse=True, scope="module")
def _small_tensors_count_as_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch_norm, "_LEAST", 0)
        patch.setattr(batch_norm, "_LEAST_IN_WHOLE_LANES", 0)
        patch.setattr(convolution, "_LEAST_CHANNELS", 0)
        yield


def maps(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).contiguous(memory_format=torch.channels_last)


def steps(result):
    """The names of the backward pass's steps."""
    found, waiting = set(), [result.grad_fn]
    while waiting:
        if (node := waiting.pop()) and node not in found:
            found.add(node)
            waiting += [following for following, _ in node.next_functions]
    return {type(node).__name__ for node in found}


def one_pass(layer, inputs, dtype, twice=False):
    inputs = inputs.to(dtype).clone().requires_grad_()
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        result = layer(inputs * 1)
    pull = torch.randn(result.shape, generator=torch.Generator().manual_seed(1)) + 0.5
    loss = (result * pull).sum()
    if twice:
        loss = torch.autograd.grad((result**2 * pull).sum(), inputs, create_graph=True)[0].square().sum()
    loss.backward()
    gradients = {f"{name}.grad": weight.grad for name, weight in layer.named_parameters()}
    return {"result": result, "inputs.grad": inputs.grad, **gradients, **dict(layer.named_buffers())}


def assert_agree(found, expected, dtype):
    for name, value in expected.items():
        assert found[name].shape == value.shape
        assert (found[name] - value).abs().max() <= TOLERANCE[dtype] * max(1, value.abs().max()), name


def compare(layer, inputs, dtype=torch.float32, twice=False):
    """Gives the backward steps that the quick pass took."""
    expected = one_pass(copy.deepcopy(layer), inputs, dtype, twice)
    with quick_kernels(layer):
        found = one_pass(layer, inputs, dtype, twice)
    assert {name: value.dtype for name, value in found.items()} == {name: v.dtype for name, v in expected.items()}
    assert_agree(found, expected, dtype)
    return steps(found["result"])


@given(st.integers(1, 70), st.integers(4, 9), pairs(2, 8), precisions, st.sampled_from([0.1, None]), st.booleans())
def test_batch_norm(channels, count, sides, dtype, momentum, tracks):
    torch.manual_seed(channels)
    layer = nn.BatchNorm2d(channels, momentum=momentum, track_running_stats=tracks)
    nn.init.normal_(layer.weight), nn.init.normal_(layer.bias)
    # The mean is far from zero, and differs between neighbouring pixels.
    inputs = maps(count, channels, *sides) + 5 + torch.arange(sides[1])
    assert "_NormalizeBackward" in compare(layer, inputs, dtype)


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (nn.BatchNorm2d(6).eval(), maps(4, 6, 4, 4)),
        (nn.BatchNorm2d(6, affine=False), maps(4, 6, 4, 4)),
        (nn.BatchNorm2d(6), maps(4, 6, 4, 4).contiguous()),
        (nn.BatchNorm2d(6), maps(4, 12, 4, 4)[:, ::2].contiguous()),
    ],
)
def test_other_batch_norms_are_left_to_torch(layer, inputs):
    assert "NativeBatchNormBackward0" in compare(layer, inputs)


@given(st.integers(1, 40), st.integers(1, 5), pairs(2, 8), precisions)
def test_instance_norm(channels, count, sides, dtype):
    inputs = (maps(count, channels, *sides) + torch.arange(count).view(-1, 1, 1, 1)).to(dtype)
    layer = nn.GroupNorm(channels, channels, 1e-3, affine=False)
    with quick_kernels(layer):
        found = one_pass(layer, inputs, dtype)
    expected = one_pass(nn.InstanceNorm2d(channels, 1e-3), inputs, torch.float32)
    assert found["result"].dtype == dtype
    assert ("NativeBatchNormBackward0" in steps(found["result"])) == (channels > 1)
    assert found["result"].is_contiguous(memory_format=torch.channels_last)
    assert_agree(found, expected, dtype)


@given(pairs(1, 9), pairs(1, 5), pairs(1, 3), pairs(1, 2), st.sampled_from([1, 2, 6]), st.booleans(), precisions)
def test_convolution(sides, kernel, stride, padding, groups, bias, dtype):
    torch.manual_seed(0)
    kernel = tuple(min(taps, side + 2 * pad) for taps, side, pad in zip(kernel, sides, padding, strict=True))
    compare(nn.Conv2d(6, 6, kernel, stride, padding, groups=groups, bias=bias), maps(3, 6, *sides), dtype)


@pytest.mark.parametrize(
    ("settings", "side", "step"),
    [
        ({"padding": 1}, 1, "AddmmBackward0"),
        ({"padding": 1, "bias": False}, 5, "_ConvolutionBackward"),
        ({"padding": 1, "bias": False, "stride": 2}, 8, "_ConvolutionBackward"),
        ({"padding": 1, "bias": False, "stride": 2, "groups": 6}, 16, "_ConvolutionBackward"),
        ({"padding": 1, "bias": False, "stride": 2, "groups": 6}, 15, "_ConvolutionBackward"),
        ({"padding": 2, "groups": 6, "kernel_size": 5}, 16, "_ConvolutionBackward"),
        ({"padding": 1, "groups": 6}, 16, "ConvolutionBackward0"),
        ({"padding": 1, "bias": False}, 8, "ConvolutionBackward0"),
        ({"padding": "same", "bias": False}, 5, "ConvolutionBackward0"),
        ({"padding": 2, "dilation": 2, "bias": False}, 5, "ConvolutionBackward0"),
        ({"padding": 1, "padding_mode": "reflect", "bias": False}, 5, "ConvolutionBackward0"),
    ],
)
def test_each_shape_takes_its_route(settings, side, step):
    assert step in compare(nn.Conv2d(6, 6, **{"kernel_size": 3} | settings), maps(3, 6, side, side), torch.bfloat16)


@pytest.mark.parametrize("twice", [False, True])
def test_a_third_partys_subclasses_checkpoints_and_second_derivatives(twice):
    class Checkpointed(nn.Sequential):
        def forward(self, inputs):
            return checkpoint(super().forward, inputs, use_reentrant=False)

    layer = Checkpointed(BatchNormAct2d(6, act_layer=nn.ReLU6), nn.Conv2d(6, 4, 3, padding=1))
    assert "_NormalizeBackward" in compare(layer, maps(4, 6, 4, 4), twice=twice)


@pytest.mark.parametrize("backbone", ["resnet18", "mobilenet", "shufflenet", "hardnet39ds"])
def test_a_whole_trunk_gets_the_same_gradient(backbone):
    trunk = model_of("msa", backbone, image_size=32).backbone.trunk.train()
    passes = [one_pass(copy.deepcopy(trunk), maps(16, 3, 32, 32), torch.float32)]
    with quick_kernels(trunk):
        passes.append(one_pass(trunk, maps(16, 3, 32, 32), torch.float32))
    plain, quick = (torch.cat([v.flatten() for key, v in one.items() if key.endswith(".grad")]) for one in passes)
    assert (quick - plain).norm() < 0.05 * plain.norm()


def test_in_bfloat16_a_whole_trunk_is_as_near_the_exact_gradient_as_with_torchs_kernels():
    trunk = model_of("msa", "resnet18", image_size=32).backbone.trunk.train()
    passes = [one_pass(copy.deepcopy(trunk), maps(16, 3, 32, 32), dtype) for dtype in (torch.float32, torch.bfloat16)]
    with quick_kernels(trunk):
        passes.append(one_pass(trunk, maps(16, 3, 32, 32), torch.bfloat16))
    exact, plain, quick = (torch.cat([one[key].flatten() for key in one if key.endswith(".grad")]) for one in passes)
    assert not torch.equal(quick, plain)
    assert (quick - exact).norm() < 1.3 * (plain - exact).norm() < 0.7 * exact.norm()


def test_a_compiled_part_keeps_its_own_kernels():
    layer = nn.Sequential(nn.BatchNorm2d(6), nn.ReLU6(inplace=True))
    with quick_kernels(layer):
        result = torch.compile(layer, backend="eager")(maps(4, 6, 4, 4))
    assert {"NativeBatchNormBackward0", "HardtanhBackward0"} <= steps(result)


def test_nothing_is_left_behind_even_by_an_error():
    layer = nn.BatchNorm2d(6)
    with pytest.raises(ValueError, match="4D input"), quick_kernels(layer):
        layer(torch.zeros(3))
    assert "_NormalizeBackward" not in steps(layer(maps(4, 6, 4, 4)))


def test_each_kernel_has_a_switch_of_its_own():
    layer = nn.Sequential(nn.BatchNorm2d(6), nn.Conv2d(6, 6, 3, padding=1))
    routes = {"batch-norm": "_NormalizeBackward", "centre-tap": "AddmmBackward0"}
    for setting in (True, False, ["batch-norm"], ["centre-tap"]):
        runtime = Runtime.alone(RuntimeSpec(device="cpu", kernels=setting))
        with runtime.running(layer, training=True):
            taken = steps(layer(maps(4, 6, 1, 1)))
        wanted = {True: list(routes), False: []}[setting] if isinstance(setting, bool) else setting
        assert [name for name, step in routes.items() if step in taken] == wanted


def test_transforms_of_functions_get_torchs_own_kernels():
    layer = nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4, track_running_stats=False), nn.ReLU6(inplace=True))
    inputs = maps(2, 3, 4, 4)

    def derivatives():
        with forward_ad.dual_level():
            forward = forward_ad.unpack_dual(layer(forward_ad.make_dual(inputs, inputs.flip(0)))).tangent
        return torch.func.grad(lambda images: layer(images).square().sum())(inputs), forward

    expected = derivatives()
    with quick_kernels(layer):
        torch.testing.assert_close(derivatives(), expected)
