"""`gazezoo plugins`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gazezoo
from gazezoo.cli import options as o
from gazezoo.errors import install_command
from gazezoo.io.messages import log, printable

app = o.new_app("Write and check your own parts.")


@app.command()
def new(
    name: Annotated[str, Argument(metavar="NAME", help="The part's name, such as my-net.")],
    kind: Annotated[str, Option("--kind", metavar="KIND", help="Any kind that `gazezoo list` shows.")] = "backbone",
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder to make; NAME by default.")] = None,
) -> None:
    """Write an installable package with a working part and a test."""
    folder = gazezoo.new_plugin(name, kind, out)
    print(folder)
    install = f"{install_command('-e')} {shlex.quote(str(folder.absolute()))}"
    log.info(f"Next:\n  {install}\n  gazezoo plugins check {name}")


@app.command()
def check(
    name: Annotated[str, Argument(metavar="NAME", help="A part, or a distribution for all of its parts.")],
    kind: Annotated[str | None, Option("--kind", metavar="KIND", help="Only parts of this kind.")] = None,
    data: o.Data = None,
    set_: o.Set = None,
) -> None:
    """Run the contract tests. Exits with 1 if a rule is broken."""
    from gazezoo.testing import ContractError, check_part, parts_named

    broken = False
    for part_kind, part_name in parts_named(name, kind):
        try:
            rules = check_part(part_kind, part_name, o.settings(set_), data=data)
            print(printable(f"ok      {part_kind} {part_name}: {', '.join(rules)}"))
        except ContractError as error:
            print(printable(f"FAILED  {error}"))
            broken = True
    if broken:
        raise typer.Exit(1)
