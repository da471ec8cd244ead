"""`gazezoo data`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import gazezoo
from gazezoo.cli import options as o

app = o.new_app("Check a dataset, or look at it.")


@app.command()
def check(
    dataset: o.Dataset = "synthetic",
    data: o.Data = None,
    fold: o.Fold = "",
    images: Annotated[bool, Option(help="Read every image.")] = True,
    set_: o.Set = None,
    as_json: o.Json = False,
) -> None:
    """Count each split, and find unreadable images and shared subjects. Exits with 1 if there are any."""
    report = gazezoo.check_data(dataset, data, fold=fold, images=images, settings=o.settings(set_))
    print(report.model_dump_json(indent=2) if as_json else report)
    if report.problems:
        raise typer.Exit(1)


@app.command()
def show(
    dataset: o.Dataset = "synthetic",
    data: o.Data = None,
    out: Annotated[Path, Option(metavar="FILE", help="The picture to write.")] = Path("samples.png"),
    split: o.Split = "all",
    fold: o.Fold = "",
    patch: Annotated[
        str | None, Option(metavar="NAME", help="left, right or face, in place of the usual crop.")
    ] = None,
    count: Annotated[int, Option(metavar="N")] = 32,
    seed: Annotated[int, Option(metavar="N")] = 0,
    set_: o.Set = None,
) -> None:
    """Draw a sheet of samples with their label arrows."""
    settings = o.settings(set_)
    print(
        gazezoo.show_data(
            dataset, data, out=out, split=split, fold=fold, patch=patch, count=count, seed=seed, settings=settings
        )
    )
