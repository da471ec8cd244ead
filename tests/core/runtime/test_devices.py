import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import gazezoo
from gazezoo import GazezooError, TrainingError
from gazezoo.benchmark import slurm
from gazezoo.runtime.device import Runtime, memory_errors
from support import BRIEF, train_on

without_a_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


def plan(table, out="out", **options):
    data = {"dataset": "table", "data": table, "settings": BRIEF}
    return gazezoo.Bench(backbones=["shufflenet"], methods=["static"], seeds=1, out=out, **data, **options)


@without_a_gpu
def test_auto_passes_over_a_gpu_that_cannot_compute_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert Runtime.alone().device.type == "cpu"
    assert "The CPU is used instead" in caplog.text


@without_a_gpu
def test_a_login_node_plans_for_a_gpu_but_does_not_run(table):
    bench = plan(table, device="cuda")
    assert (bench.runtime.spec.device, bench.jobs[0].training.precision) == ("cuda", "bf16")
    with pytest.raises(GazezooError, match="cannot be used"):
        bench.run()


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "MPS backend out of memory (MPS allocated: 8.00 GB)",
    ],
)
def test_running_out_of_memory(message):
    with pytest.raises(TrainingError, match="Out of memory"), memory_errors():
        raise RuntimeError(message)


def test_training_names_its_device_and_needs_no_call_that_windows_lacks(table, monkeypatch, caplog):
    for name in ("pwrite", "pread", "posix_fallocate", "posix_fadvise", "fork", "sched_getaffinity"):
        monkeypatch.delattr(os, name, raising=False)
    train_on(table, "run", precision="fp32", device="cpu")
    assert "Training on cpu" in caplog.text
    assert "Caching 27 images" in caplog.text


def test_no_line_break_reaches_the_sbatch_script(table):
    with pytest.raises(GazezooError, match="line break"):
        plan(table, out="out\nrm x").run(slurm=True)


def handle(state):
    return SimpleNamespace(state=state, job_id="7", paths=SimpleNamespace(result_pickle=Path("absent")))


def test_a_suspended_job_is_waited_for_and_one_that_left_the_queue_is_not(monkeypatch, tmp_path):
    Path("squeue").write_text("#!/bin/sh\necho 'slurm_load_jobs error: Invalid job id specified' >&2\nexit 1\n")
    Path("squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(slurm, "_ASK_QUEUE_EVERY_S", 0)
    watcher = slurm._Watcher(on_slurm=True)
    states = ["SUSPENDED", "CANCELLED by 5", "UNKNOWN", "UNKNOWN"]
    assert [watcher.has_ended(handle(state)) for state in states] == [False, True, False, True]


def test_limits_give_no_traceback(table, cli):
    train = ["train", "--backbone", "tiny", "--method", "static", "--dataset", "table", "--data", table]
    assert "--seed is from 0" in cli(*train, "--out", "run", "--seed", 10**23)[2]
    status, _, error = cli(*train, "--no-pretrained", "--set", "image_size=16", "--out", "x" * 300)
    assert status != 0
    assert "too long" in error
