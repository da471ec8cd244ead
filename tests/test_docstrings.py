"""Every public function and class says what it takes and gives, with an example that runs."""

import doctest
import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import gazezoo
import gazezoo.testing
from support import train_on, write_table

MODULES = [gazezoo, gazezoo.testing]
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}
PUBLIC |= {name: item for name, item in vars(gazezoo.geometry).items() if not name.startswith("_")}
DOCUMENTED = {
    name: item
    for name, item in PUBLIC.items()
    if (inspect.isfunction(item) or inspect.isclass(item)) and item.__module__.startswith("gazezoo")
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_its_arguments_its_result_and_a_working_example(name):
    item = DOCUMENTED[name]
    text = inspect.getdoc(item)
    if inspect.isfunction(item):
        signature = inspect.signature(item)
        arguments = text.partition("Args:")[2].partition("Example:")[0]
        assert [parameter for parameter in signature.parameters if parameter not in arguments] == []
        assert "Returns:" in text or signature.return_annotation is None

    # The files that the examples speak of.
    for path in write_table(Path("data")).parent.iterdir():
        path.rename(path.name)
    Image.open("p0_0.png").save("face.png")
    if "run/model" in text:
        train_on("labels.csv", "run", **{"dataset.crop": "face", "dataset.label_frame": "camera-ray"})
    names = {**vars(gazezoo.geometry), "gazezoo": gazezoo, "np": np, "pd": pd, "nn": torch.nn, "Path": Path}
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
