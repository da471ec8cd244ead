"""Third-party distributions, laid on the path as pip would leave them."""

import json
import re
import runpy
import sys
import tomllib
from pathlib import Path

import pytest

import gazezoo
from gazezoo import registry
from support import BRIEF, SMALL, Tiny, sets

PROJECT = Path(__file__).parents[2]
#: A plugin whose code is spread over modules, one of which is imported only when it runs.
PACKAGE = {
    "__init__.py": "",
    "blocks.py": "WIDTH = 8\n\ndef amplify(maps):\n    return maps * 2\n",
    "late.py": "def shift(maps):\n    return maps + 0\n",
    "net.py": """
import gazezoo
from torch import nn

from . import blocks

# A comment.
class Net(gazezoo.Backbone):
    def __init__(self, **settings):
        super().__init__(nn.Sequential(nn.Conv2d(3, blocks.WIDTH, 3), nn.ReLU()), blocks.WIDTH, **settings)

    def feature_map(self, images):
        from .late import shift

        return shift(blocks.amplify(self.trunk(images)))

class Other(Net):
    unused = 1
""",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    site, modules = tmp_path / "site", set(sys.modules)
    site.mkdir()

    def add(name, points, requires="", source=None):
        (info := site / f"{name.replace('-', '_')}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n{requires}")
        groups = [
            f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items()) for group, entries in points.items()
        ]
        (info / "entry_points.txt").write_text("".join(groups))
        for folder in filter(None, (site, source)):
            monkeypatch.syspath_prepend(folder)
        registry._installed.cache_clear()
        return site

    yield add
    registry._installed.cache_clear()
    for name in set(sys.modules) - modules:
        if name.startswith(("gazezoo_my", "gazezoo_example", "third")):
            del sys.modules[name]


def install_project(install, folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    install(project["name"], project["entry-points"], source=folder.resolve())


@pytest.mark.parametrize("kind", registry.KINDS)
def test_a_generated_plugin_passes_its_test_and_runs(install, cli, kind):
    assert cli("plugins", "new", "my-part", "--kind", kind)[:2] == (0, "my-part\n")
    install_project(install, Path("my-part"))
    runpy.run_path("my-part/tests/test_gazezoo_my_part.py")["test_it_keeps_the_contract"]()
    status, out, _ = cli("plugins", "check", "my-part")
    assert (status, out.split()[:2]) == (0, ["ok", kind])
    command = re.findall(r"gazezoo (.*)", Path("my-part/README.md").read_text())[-1].split()
    if command[0] == "bench":
        small = [] if kind == "dataset" else sets(SMALL)
        others = [
            *([] if kind == "backbone" else ["--backbone", "tiny"]),
            *([] if "--method" in command else ["--method", "msa"]),
        ]
        status, out, _ = cli(*command, *others, "--seeds", 1, "--json", *small, *sets(BRIEF))
        assert (status, json.loads(out)["rows"][0]["status"]) == (0, "ok")


@pytest.mark.parametrize(
    ("name", "message"), [("../up", "cannot name"), ("resnet18", "is taken"), ("mine", "already exists")]
)
def test_a_new_plugin_replaces_nothing(cli, name, message):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    status, _, err = cli("plugins", "new", name)
    assert status == 2
    assert message in err


def test_the_example_keeps_the_contract_and_gets_its_row(install, cli):
    install_project(install, PROJECT / "plugins" / "example")
    status, out, _ = cli("plugins", "check", "gazezoo-example")
    assert status == 0
    assert [line.split()[1] for line in out.splitlines()] == [
        "backbone",
        "aggregator",
        "head",
        "loss",
        "sampler",
        "method",
    ]
    row = gazezoo.bench(backbones=["coordnet"], methods=["gated-fisher"], settings=SMALL | BRIEF).rows[0]
    assert (row.backbone, row.method, row.status) == ("coordnet", "gated-fisher", "ok")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise ValueError('oops')", "ValueError: oops"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_broken_plugin_affects_only_the_command_that_uses_it(install, cli, code, cause):
    (install("bad-apple", {"gazezoo.backbones": {"bad": "third:Net"}}) / "third.py").write_text(code)
    assert "bad-apple" in cli("list")[1]
    assert cli("bench", "--backbone", "tiny", "--dry-run", *sets(SMALL))[0] == 0
    status, _, err = cli("bench", "--backbone", "bad", "--dry-run", *sets(SMALL))
    assert status == 2
    assert re.search(f"'bad-apple' failed to import .*{cause}", err)
    assert cli("plugins", "check", "bad")[0] == 1


@pytest.mark.parametrize(
    ("file", "edit", "trains_again"),
    [
        ("net.py", ("nn.ReLU", "nn.Tanh"), True),
        ("blocks.py", ("WIDTH = 8", "WIDTH = 16"), True),
        ("blocks.py", ("* 2", "* 3"), True),
        ("late.py", ("+ 0", "+ 1"), True),
        ("net.py", ("# A comment.", "# Another,\n# on two lines."), False),
        ("net.py", ("unused = 1", "unused = 2"), False),
    ],
)
def test_editing_an_installed_plugin_trains_again(install, cli, monkeypatch, file, edit, trains_again):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    package = install("third-net", {"gazezoo.backbones": {"third-net": "third.net:Net"}}) / "third"
    package.mkdir()
    for name, code in PACKAGE.items():
        (package / name).write_text(code)
    command = ("bench", "--backbone", "third-net", "--method", "static", "--out", "out", *sets(SMALL, BRIEF))
    assert cli(*command)[0] == 0
    (model,) = Path("out").glob("jobs/*/model")

    (package / file).write_text(PACKAGE[file].replace(*edit))
    for name in [name for name in sys.modules if name.startswith("third")]:
        del sys.modules[name]
    assert ("0 of them already finished" in cli(*command)[2]) == trains_again
    assert ("'third-net' has changed" in cli("eval", model, *sets(SMALL))[2]) == trains_again


def test_two_providers_of_a_name_make_the_user_choose(install, cli):
    install("rival", {"gazezoo.heads": {"raw": "gazezoo_plugins.supervised.linear:Linear"}})
    command = ("train", "--backbone", "tiny", "--method", "static", "--out", "run", *sets(SMALL, BRIEF))
    status, _, err = cli(*command)
    assert status == 2
    assert "--set head=gazezoo:raw or rival:raw" in err
    assert cli(*command, "--set", "head=gazezoo:raw")[0] == 0
    assert gazezoo.load_model("run/model").task.head.relu


def test_a_missing_extra_is_listed_and_named(install, cli):
    requires = 'Provides-Extra: fast\nRequires-Dist: not-installed-anywhere; extra == "fast"\n'
    (install("needy", {"gazezoo.backbones": {"needy": "third:Net [fast]"}}, requires) / "third.py").write_text(
        "import not_installed_anywhere"
    )
    assert re.search(r"needy +needy +needy\[fast\]", cli("list", "backbones")[1])
    assert "-m pip install 'needy[fast]'" in cli("bench", "--backbone", "needy", *sets(SMALL))[2]


def test_a_notebook_can_register_again_but_not_shadow_a_package():
    for _ in range(2):
        gazezoo.register("backbones", "mine")(Tiny)
    assert registry.find("backbone", "mine").provider == "python"
    gazezoo.register("backbone", "resnet18")(Tiny)
    with pytest.raises(gazezoo.GazezooError, match="gazezoo:resnet18 or python:resnet18"):
        registry.find("backbone", "resnet18")


def test_the_tutorials_code_runs(capsys):
    blocks = re.findall(r"```python\n(.*?)```", (PROJECT / "docs" / "plugins.md").read_text(), re.DOTALL)
    Path("tutorial.py").write_text("\n".join(blocks))
    results = runpy.run_path("tutorial.py")["results"]
    assert [row.method for row in results.rows if row.error_deg and row.subset == "all"] == [
        "msa",
        "msa-median",
        "mean",
    ]
    assert "small-net" in capsys.readouterr().out


def test_the_api_reference_names_every_public_name():
    reference = (PROJECT / "docs" / "api.md").read_text()
    assert [name for name in gazezoo.__all__ if not re.search(rf"`(gazezoo\.)?{name}\b", reference)] == []
    assert all(getattr(gazezoo, name) for name in gazezoo.__all__)
