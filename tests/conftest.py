import os
import runpy
import subprocess
import sys
from pathlib import Path

# Tests run side by side and use small tensors, so each keeps to one thread, subprocesses included.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
import torch
from hypothesis import settings

import gazezoo
from gazezoo import registry
from gazezoo.cli.main import main
from support import Tiny, Whole, write_eyes, write_table

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
gazezoo.register("backbone", "tiny")(Tiny)
gazezoo.register("backbone", "whole")(Whole)


@pytest.fixture(scope="session", autouse=True)
def _cache(tmp_path_factory):
    os.environ["GAZEZOO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path, caplog):
    caplog.set_level("INFO", "gazezoo")
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference material in ../shared, which is not part of the project")
    return folder


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "data")


@pytest.fixture
def eyes(tmp_path):
    return write_eyes(tmp_path / "eyes")


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Gives its exit status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small model that has learnt where synthetic heads look."""
    settings = {"dataset.train": 24, "dataset.val": 1, "dataset.test": 1, "image_size": 24, "epochs": 6}
    settings |= {"lr": 0.003, "head.sigma_start": 0.05, "head.relu": False}
    return gazezoo.train(
        backbone="whole", method="static-wavg", out=tmp_path_factory.mktemp("trained"), settings=settings
    )


@pytest.fixture(scope="session")
def facekit(shared, tmp_path_factory):
    """ICT-FaceKit's folder, as a clone has it."""
    folder = tmp_path_factory.mktemp("ict")
    subprocess.run([sys.executable, shared / "data" / "ict-facekit" / "unpack.py", folder], check=True)
    return folder


@pytest.fixture
def yunet(shared, monkeypatch):
    monkeypatch.setenv("GAZEZOO_YUNET", str(shared / "data" / "yunet" / "face_detection_yunet_2023mar.onnx"))


@pytest.fixture(scope="session")
def checkpoint(shared, tmp_path_factory):
    """Writes a stand-in for a published checkpoint, by its layout's name."""
    write, folder = (
        runpy.run_path(shared / "reference" / "make_checkpoint.py")["write_checkpoint"],
        tmp_path_factory.mktemp("ckpt"),
    )

    def make(layout):
        path = folder / (layout + (".safetensors" if "ptgaze" in layout else ".pth.tar"))
        if not path.exists():
            write(shared / "reference" / "checkpoints" / f"{layout}.json", path)
        return path

    return make
