"""What gazezoo does to its host. Each test has a new process, with no history."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from support import untrained

HOST = """
import gc, json, logging, os, signal, sys, warnings
import torch

def megabytes_kept():
    resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    before = resident()
    torch.ones(400 << 20, dtype=torch.uint8)
    return (resident() - before) >> 20

def state():
    cudnn = torch.backends.cudnn
    return {
        "keeps freed memory": megabytes_kept() > 200,
        "garbage collector": [gc.get_threshold(), gc.get_freeze_count()],
        "flags": [cudnn.enabled, cudnn.deterministic, cudnn.allow_tf32, torch.backends.mkldnn.enabled],
        "grad mode": torch.is_grad_enabled(),
        "threads": torch.get_num_threads(),
        "random numbers": torch.get_rng_state().tolist(),
        "warning filters": [str(entry) for entry in warnings.filters],
        "process group": torch.distributed.is_initialized(),
        "signals": [str(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)],
        "logging": [[log.level, len(log.handlers)] for log in map(logging.getLogger, (None, "gazezoo"))],
    }

before = state()
exec(sys.argv[1])
after = state()
print(json.dumps({key: [before[key], after[key]] for key in before if before[key] != after[key]}))
"""

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="measures glibc's heap through /proc")


def changes(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", HOST, code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_importing_and_predicting_leave_the_host_as_it_was():
    untrained(backbone="shufflenet", image_size=32).save("model")
    code = """
import gazezoo, numpy
[getattr(gazezoo, name) for name in gazezoo.__all__]
gazezoo.Predictor("model", cropped=True)(numpy.zeros((9, 9), numpy.uint8))
"""
    # With WORLD_SIZE set, a process group would have to fail, since there is no address to meet at.
    assert changes(code, WORLD_SIZE="2") == {}


def test_a_bench_leaves_it_too_and_prints_nothing(table):
    code = f"""
import gazezoo, contextlib, io
settings = dict(steps=2, image_size=32, batch_size=8, pretrained=False)
with contextlib.redirect_stderr(io.StringIO()) as said:
    data = dict(dataset="table", data={str(table)!r})
    gazezoo.bench(backbones=["shufflenet"], methods=["static"], seeds=1, settings=settings, **data)
assert not said.getvalue(), said.getvalue()
"""
    assert changes(code) == {}
    assert Path("runs/default_table/results.json").exists()


def test_one_call_opts_in():
    changed = changes("import gazezoo; gazezoo.tune_process()")
    assert set(changed) == {"keeps freed memory", "garbage collector", "warning filters"}
