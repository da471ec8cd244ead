import json
import subprocess
import sys

import pytest

from support import BRIEF, sets


def test_train_then_eval(cli, table):
    data = ("--dataset", "table", "--data", table)
    status, out, _ = cli("train", "--backbone", "tiny", "--method", "msa", *data, "--out", "run", *sets(BRIEF))
    assert (status, out) == (0, "run/model\n")
    status, out, _ = cli("eval", "run/model", *data, "--json")
    row = json.loads(out)["rows"][0]
    assert status == 0
    assert {"backbone": "tiny", "method": "msa", "subset": "all", "seeds": 1, "samples": 9}.items() < row.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench --backbone hardnet86", "Did you mean 'hardnet"),
        ("bench --backbone timm/resnet81", "Did you mean 'resnet"),
        ("bench --backbone tiny --method mas", "Did you mean 'msa'"),
        ("bench --dataset table", "--data PATH"),
        ("bench --dataset table --data nowhere.csv", "nowhere.csv does not exist"),
        ("bench --data .", "--dataset"),
        ("bench --seeds 0", "seeds"),
        ("bench --set lr", "KEY=VALUE"),
        ("bench --precision fp8", "'auto', 'fp32', 'bf16' or 'fp16'"),
        ("bench --device cuda:99", "--device cpu"),
        ("bench missing.yaml", "Cannot read missing.yaml"),
        ("eval .", "not a model folder"),
        ("list backbnes", "Did you mean 'backbones'"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(cli, arguments, message):
    status, out, err = cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["list", "--json"], ["bench", "--help"]])
def test_list_and_help_import_neither_torch_nor_a_plugin(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gazezoo", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "gazezoo_plugins"}


def test_list_gives_kind_name_and_provider(cli):
    parts = json.loads(cli("list", "heads", "--json")[1])
    assert {"kind": "head", "name": "raw", "provider": "gazezoo", "missing_extra": None} in parts
