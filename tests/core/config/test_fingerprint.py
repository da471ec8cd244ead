"""Cells of a notebook have no source file, so each of these is run by `exec`."""

import os
import subprocess
import sys
import types

import pytest
import torch

import gazezoo
from gazezoo.config.fingerprint import fingerprint
from gazezoo.config.specs import Part

CELL = '''
import dataclasses, functools, logging, pathlib, pydantic, threading, time
import numpy as np, torch, gazezoo
from torch import nn

SCALE = 2
WIDTHS = {"inner": [4]}
NAMES = {"a", "b", "c", "d"}
KERNEL = torch.tensor([1.0, 2.0])
TABLE = np.arange(3)
ACTIVATION = functools.partial(nn.LeakyReLU, 0.1)
FOLDER = pathlib.Path("/somewhere/tables")
LOG, LOCK = logging.getLogger("cell"), threading.Lock()
UNRELATED = 1
calls, cache, count = [], {}, 0

@dataclasses.dataclass
class Options:
    gain: float = 1.5

OPTIONS = Options(0.5)

@functools.cache
def offset():
    return 0.25

def make_shift(by):
    return lambda maps: maps + by

shift = make_shift(7)

class Tuning(pydantic.BaseModel):
    slope: float = 0.31

class Fixed:
    eps = 0.011

SETTINGS = {"depth": 41, "size": None}
LOOKED_UP = "by_name"
STARTED = time.time()

def by_name():
    return 51

@functools.singledispatch
def overloaded(value):
    return 0

@overloaded.register
def _(value: int):
    return 61

class Base(gazezoo.Backbone):
    @property
    def power(self):
        return 1

class Net(Base):
    """A docstring."""

    bias = 0.75
    passes = 0
    weights = gazezoo.Weights("mine", "MIT")

    def __init__(self, pool="AvgPool2d"):
        super().__init__(nn.Sequential(nn.Conv2d(3, WIDTHS["inner"][0], 3), ACTIVATION(), getattr(nn, pool)(2)), 4)

    def configure(self, layer):
        layer.eps = Fixed.eps
        SETTINGS["size"] = layer
        return SETTINGS["depth"], Tuning().slope, globals()[LOOKED_UP](), overloaded(1), STARTED

    @torch.no_grad()
    def helper(self):
        return 11

    def feature_map(self, images):
        global count
        count += 1
        Net.passes += 1
        calls.append(len(images))
        cache[len(calls)] = FOLDER
        LOG.debug("%s", LOCK)  # A comment.
        maps = torch.relu(self.trunk(images)) * SCALE * OPTIONS.gain * KERNEL.sum() * TABLE.sum() * len(NAMES)
        return shift(maps) ** self.power + self.bias + offset() + (len(images) in {1, 5, 9})
'''


def fingerprint_of(cell, run_first=False):
    namespace = {}
    exec(cell, namespace)
    made = namespace["Net"]()
    if run_first:
        made(torch.rand(1, 3, 8, 8))
        made.configure(made.trunk)
    return fingerprint(made, Part(name="net", provider="python"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("torch.relu", "torch.tanh"),
        ("SCALE = 2", "SCALE = 3"),
        ("[4]", "[5]"),
        ('"d"', '"e"'),
        ("2.0]", "2.5]"),
        ("arange(3)", "arange(1, 4)"),
        ("LeakyReLU, 0.1", "LeakyReLU, 0.2"),
        ("LeakyReLU", "ELU"),
        ("Options(0.5)", "Options(0.6)"),
        ("0.25", "0.5"),
        ("make_shift(7)", "make_shift(8)"),
        ("maps + by", "maps - by"),
        ("return 1\n", "return 2\n"),
        ("0.75", "0.5"),
        ("AvgPool2d", "MaxPool2d"),
        ("return 11", "return 12"),
        ("0.31", "0.32"),
        ("0.011", "0.012"),
        ("41", "42"),
        ("51", "52"),
        ("61", "62"),
        ("{1, 5, 9}", "{1, 5}"),
        ("    passes = 0", "    passes = 0\n    revision = 2"),
    ],
)
def test_an_edit_to_anything_that_the_part_reaches_is_seen(old, new):
    assert old in CELL
    assert fingerprint_of(CELL.replace(old, new)).differs_from(fingerprint_of(CELL))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A docstring.", "Another."),
        ("  # A comment.", "\n\n        # Another, further down."),
        ("def helper(self):", 'def helper(self):\n        """Explained."""'),
        ("UNRELATED = 1", "UNRELATED = 2"),
        ("/somewhere/", "/elsewhere/"),
        ('"MIT"', '"CC0"'),
    ],
)
def test_other_edits_are_not(old, new):
    assert old in CELL
    assert fingerprint_of(CELL.replace(old, new)) == fingerprint_of(CELL)


def test_a_module_that_is_passed_on_and_a_part_that_is_asked_for_by_name_are_followed():
    def of(gain, stride):
        config = types.ModuleType("config")
        config.GAIN = gain

        @gazezoo.register("backbone", "inner")
        class Inner(gazezoo.Backbone):
            def __init__(self):
                super().__init__(torch.nn.Conv2d(3, 4, 3, stride), 4)

        class Outer(gazezoo.Backbone):
            def __init__(self):
                super().__init__(gazezoo.create_part(gazezoo.Backbone, "inner").trunk, 4)
                self.config = config

        return fingerprint(Outer(), Part(name="outer", provider="python"))

    assert of(2, 1) != of(1, 1) == of(1, 1) != of(1, 2)


def test_counters_and_caches_are_not_code():
    assert fingerprint_of(CELL, run_first=True) == fingerprint_of(CELL)


def test_another_process_gets_the_same_fingerprint():
    ending = """
from gazezoo.config.fingerprint import fingerprint
print(fingerprint(Net(), gazezoo.Part(name="net", provider="python")).model_dump_json())
"""
    command = [sys.executable, "-c", CELL + ending]
    printed = [subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"]
    assert printed[0] == printed[1]


def test_across_python_versions_only_the_tensors_tell():
    here = fingerprint_of(CELL)
    elsewhere = here.replace(python="3.0", instructions="other")
    assert not here.differs_from(elsewhere)
    assert here.differs_from(elsewhere.replace(tensors="other"))
