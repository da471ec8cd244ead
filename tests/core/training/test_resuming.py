"""Kills, signals, full disks and damaged files."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gazezoo
from gazezoo.training.trainer import Trainer
from support import BRIEF, figures, same_weights, train_on

SETTINGS = BRIEF | {"steps": 9, "backbone.dropout": 0.3, "checkpoint_seconds": 0, "choose_from": 0, "shift": 0.1}
GRID = {"backbones": ["tiny"], "methods": ["static", "msa-seq-random"], "seeds": 1, "dataset": "table"}

#: Runs the bench again and again in forked children, each of which is killed at the next point.
KILLED = """
import json, logging, os, signal, sys
import gazezoo, support, torch._dynamo
from gazezoo.training.trainer import Trainer

gazezoo.register("backbone", "tiny")(support.Tiny)
logging.basicConfig(level=logging.INFO)
arguments, bench = json.loads(sys.argv[1]), gazezoo.bench

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def during_write(name, count):
    sync, seen = os.fsync, []
    def fsync(descriptor):
        if name in os.readlink(f"/proc/self/fd/{descriptor}"):
            seen.append(descriptor)
            if len(seen) == count:
                os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
                die()
        sync(descriptor)
    os.fsync = fsync

def at_step(step):
    original = Trainer._log
    Trainer._log = lambda self, *rest: die() if self.state.step == step else original(self, *rest)

points = [(during_write, ".u8", 1), (at_step, 3), (during_write, ".checkpoint.", 4), (during_write, ".config.", 1),
          (at_step, 6), (during_write, ".results.", 1)]
for arm, *where in points:
    if (child := os.fork()) == 0:
        arm(*where)
        bench(**arguments)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="finds the file being written through /proc")
def test_a_bench_killed_at_several_points_ends_with_the_same_numbers(table):
    arguments = {**GRID, "data": str(table), "settings": SETTINGS, "device": "cpu"}
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, "-c", KILLED, json.dumps(arguments | {"out": "killed"})],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == [str(-signal.SIGKILL)] * 6, done.stderr
    assert done.stderr.count("Resuming at step") == 4
    assert figures(gazezoo.bench(**arguments, out="killed")) == figures(gazezoo.bench(**arguments, out="calm"))
    for job in Path("calm/jobs").iterdir():
        assert same_weights(job / "model", Path("killed/jobs", job.name, "model"))
    assert not list(Path("killed").rglob("*.partial*"))


@pytest.fixture
def at_step_4(monkeypatch):
    """Does something once, as the fourth step begins."""

    def arm(action):
        step, actions = Trainer._step, [action]

        def once(self):
            if self.state.step == 3 and actions:
                actions.pop()()
            step(self)

        monkeypatch.setattr(Trainer, "_step", once)

    return arm


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_step_and_the_rerun_continues(table, at_step_4, caplog, number):
    settings = SETTINGS | {"checkpoint_seconds": 999, "tensorboard": True}
    calm = train_on(table, "calm", **settings)
    at_step_4(lambda: signal.raise_signal(number))
    with pytest.raises(KeyboardInterrupt):
        train_on(table, "stopped", **settings)
    assert same_weights(calm, train_on(table, "stopped", **settings))
    assert "Resuming at step 4" in caplog.text
    curve, board = pd.read_csv("stopped/curves.csv").dropna(), EventAccumulator("stopped/tensorboard").Reload()
    assert [event.step for event in board.Tensors("val_score")] == curve["step"].tolist() == [4, 8, 9]
    assert not Path("stopped/checkpoint.pt").exists()


def test_a_full_disk_keeps_the_last_checkpoint(table, at_step_4, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        at_step_4(lambda: patch.setattr(os, "fsync", full))
        with pytest.raises(gazezoo.GazezooError, match="No space left on device"):
            train_on(table, "run", **SETTINGS)
    assert torch.load("run/checkpoint.pt")["step"] == 3
    assert same_weights(train_on(table, "run", **SETTINGS), train_on(table, "calm", **SETTINGS))


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:50_000] + b"x" * 99 + b[50_099:]], ids=["cut", "flipped"]
)
def test_running_out_of_memory_and_then_a_damaged_checkpoint_are_explained(table, at_step_4, damage):
    at_step_4(lambda: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(gazezoo.TrainingError, match=r"Out of memory.*accumulate"):
        train_on(table, "run", **SETTINGS)
    (path := Path("run/checkpoint.pt")).write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(gazezoo.TrainingError, match="damaged or cut short"):
        train_on(table, "run", **SETTINGS)
    assert path.read_bytes() == damaged


def test_a_disk_that_fills_in_the_middle_of_a_checkpoint_is_named(table, at_step_4):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    at_step_4(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1])))
    try:
        with pytest.raises(gazezoo.GazezooError, match=r"checkpoint.pt: File too large"):
            train_on(table, "run", **SETTINGS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert torch.load("run/checkpoint.pt")["step"] == 3
