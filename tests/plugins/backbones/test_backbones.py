import pytest
import timm
import torch
import torchvision
from torch import nn

from gazezoo import Backbone, GazezooError
from gazezoo.config.parts import create
from gazezoo.models.assembly import try_out
from support import model_of


@pytest.mark.parametrize(
    ("name", "shape", "neck"),
    [
        ("squeezenet", (1000, 13, 13), [(256, 1000)]),
        ("shufflenet", (1024, 7, 7), [(256, 1024)]),
        ("mobilenet", (1280, 7, 7), [(256, 1280)]),
        ("resnet18", (512, 7, 7), [(1000, 512), (256, 1000)]),
        ("hardnet68", (1024, 7, 7), [(1000, 1024), (256, 1000)]),
        ("timm/vit_tiny_patch16_224", (192, 14, 14), [(256, 192)]),
    ],
)
def test_trunks_and_necks_are_the_papers(name, shape, neck):
    backbone = create(Backbone, name)[0].eval()
    with torch.no_grad():
        assert backbone(torch.rand(1, 3, 224, 224)).shape[1:] == shape
    assert [layer.weight.shape for layer in backbone.neck.modules() if isinstance(layer, nn.Linear)] == neck


@pytest.mark.parametrize("method", ["msa-attention", "gaze360-lstm", "l2cs", "basis-confidence"])
@pytest.mark.parametrize("backbone", ["squeezenet", "hardnet39ds", "timm/vit_tiny_patch16_224"])
def test_any_backbone_fits_any_method(backbone, method):
    try_out(model_of(method, backbone, image_size=32))


def test_instance_norm_keeps_the_activation_that_timm_puts_in_its_norms():
    backbone = model_of("static", "timm/mobilenetv2_050", image_size=64, **{"backbone.norm": "instance"}).backbone
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in backbone.modules())
    assert backbone(torch.rand(2, 3, 64, 64)).min() == 0


def test_weights_come_from_the_upstream_librarys_own_file(tmp_path):
    for name, upstream in (
        ("resnet18", torchvision.models.resnet18()),
        ("timm/resnet10t", timm.create_model("resnet10t")),
    ):
        torch.save(upstream.state_dict(), tmp_path / "weights.pth")
        backbone = create(Backbone, name, pretrained=tmp_path / "weights.pth")[0]
        assert torch.equal(next(backbone.trunk.parameters()), next(upstream.parameters()))
    with pytest.raises(GazezooError, match="not for this backbone"):
        create(Backbone, "timm/resnet18", pretrained=tmp_path / "weights.pth")
