import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import gazezoo
from support import noise, untrained


def distinct_methods():
    """Enough to cover each head, sampler and aggregator. Eye methods have their own tests."""
    by_piece = {}
    for entry in gazezoo.list_parts("method"):
        method = entry.document()
        if entry.provider == "gazezoo" and method["sampler"] != "both-eyes":
            for kind in ("head", "sampler", "aggregator"):
                by_piece.setdefault((kind, str(method[kind])), entry.name)
    return sorted(set(by_piece.values()))


def agrees(model, size):
    session = onnxruntime.InferenceSession(gazezoo.export(model, "model.onnx"), providers=["CPUExecutionProvider"])
    (shape,) = [given.shape for given in session.get_inputs()]
    frames, target = (
        shape[1] if len(shape) == 5 else 1,
        json.loads(session.get_modelmeta().custom_metadata_map["gazezoo"])["target_frame"],
    )
    images = [image.convert("L" if shape[-1] == 1 else "RGB") for image in noise(5 * frames, (size, size))]
    predictor = gazezoo.Predictor(model, cropped=True, precision="fp32", device="cpu")
    expected = [
        list(predictor.sequence(images[start : start + frames]))[target] for start in range(0, 5 * frames, frames)
    ]
    for count in (1, 5):
        outputs = session.run(None, {"images": np.stack(images).reshape(5, *shape[1:])[:count]})
        for output, values in zip(session.get_outputs(), outputs, strict=True):
            np.testing.assert_allclose(values, [getattr(p, output.name) for p in expected[:count]], atol=0.05)
    return [output.name for output in session.get_outputs()]


@pytest.mark.parametrize("method", distinct_methods())
def test_every_method_exports_and_agrees(method):
    """A pretraining method is exported through its probe."""
    assert agrees(untrained(method, image_size=32), 32)[:3] == ["yaw_deg", "pitch_deg", "gaze"]


@pytest.mark.parametrize("backbone", ["shufflenet", "timm/test_vit"])
def test_other_backbones_export(backbone):
    assert "uncertainty_deg" in agrees(untrained("msa", backbone=backbone, image_size=32), 32)
    assert sys.prefix.encode() not in Path("model.onnx").read_bytes()


def test_instance_norm_exports():
    assert "gaze" in agrees(untrained("msa", image_size=32, **{"backbone.norm": "instance"}), 32)


def test_without_its_extra_export_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(gazezoo.GazezooError, match=r"-m pip install 'gazezoo\[onnx\]'"):
        gazezoo.export(untrained(), "model.onnx")
