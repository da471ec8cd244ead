"""Several processes: torchrun, --jobs, submitit, and two runs in one folder."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gazezoo
from support import BRIEF, GAZEZOO, figures, sets, train_on

SETTINGS = BRIEF | {"image_size": 32, "device": "cpu", "precision": "fp32"}
GRID = {"backbones": ["timm/test_resnet"], "methods": ["static"], "seeds": 2, "dataset": "table"}

TWO_PROCESSES = """
import json, os, sys
import gazezoo, support
from gazezoo.runtime.device import Runtime

gazezoo.tune_process()
gazezoo.register("backbone", "tiny")(support.Tiny)
# Small batches, so that the nine test samples fall unevenly to the two processes.
Runtime.views_at_once = lambda *_: 8
table, settings = sys.argv[1], json.loads(sys.argv[2])
model = support.train_on(table, "two", "msa", **settings)
results = gazezoo.evaluate(model, dataset="table", data=table, device="cpu", precision="fp32")
grid = {"backbones": ["tiny"], "methods": ["static"], "seeds": 1}
gazezoo.bench(**grid, dataset="table", data=table, out="bench", settings=settings)
open(f"rank{os.environ['RANK']}.json", "w").write(results.model_dump_json())
"""


def test_two_processes_train_and_evaluate_as_one_does(table):
    # Without batch norm, whose statistics are per process, the two trainings are the same computation.
    settings = SETTINGS | {"backbone.norm": "instance", "steps": 6, "batch_size": 9, "accumulate": 2, "lr": 0.01}
    Path("script.py").write_text(TWO_PROCESSES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    environment = {"PYTHONPATH": str(Path(__file__).parents[2]), "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    subprocess.run(
        [*launch, "script.py", table, json.dumps(settings)], env=os.environ | environment, check=True, timeout=300
    )
    assert json.loads(Path("two/model/config.json").read_text())["origin"]["runtime"]["processes"] == 2
    train_on(table, "one", "msa", **settings)
    one, two = (pd.read_csv(f"{name}/curves.csv")[["val_loss", "val_score"]] for name in ("one", "two"))
    pd.testing.assert_frame_equal(one, two, rtol=2e-3)
    alone = gazezoo.evaluate("two/model", dataset="table", data=table, device="cpu", precision="fp32").rows[0]
    for rank in (0, 1):
        row = json.loads(Path(f"rank{rank}.json").read_text())["rows"][0]
        assert (row["samples"], row["error_deg"]) == (9, pytest.approx(alone.error_deg, abs=1e-4))
    assert json.loads(Path("bench/results.json").read_text())["rows"][0]["samples"] == 9


@pytest.mark.parametrize(
    ("executor", "settings"),
    [({"jobs": 2}, {}), ({"slurm": True}, {"slurm.cluster": "local"})],
    ids=["jobs", "submitit"],
)
def test_other_executors_give_the_same_tables(table, executor, settings):
    spread = gazezoo.bench(**GRID, data=table, out="spread", settings=SETTINGS | settings, **executor)
    assert not spread.failed
    assert figures(spread) == figures(gazezoo.bench(**GRID, data=table, out="here", settings=SETTINGS))


def test_two_runs_share_a_folder_and_a_cache(table):
    command = [*GAZEZOO, "bench", "--backbone", *GRID["backbones"], "--method", "static", "--seeds", "2", "--json"]
    command += ["--dataset", "table", "--data", table, "--out", "out", *sets(SETTINGS)]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = [gazezoo.Results.model_validate_json(run.communicate(timeout=300)[0]) for run in runs]
    assert (
        figures(printed[0])
        == figures(printed[1])
        == figures(gazezoo.bench(**GRID, data=table, out="alone", settings=SETTINGS))
    )


def test_a_part_from_a_notebook_cannot_go_to_other_processes(table):
    with pytest.raises(gazezoo.GazezooError, match="registered in this process only"):
        gazezoo.bench(backbones=["tiny"], dataset="table", data=table, jobs=2, settings=BRIEF)
