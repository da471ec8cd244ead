"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from gazezoo.errors import GazezooError
from gazezoo.io.messages import is_first_process

if TYPE_CHECKING:
    from gazezoo.reports.results import Results

Model = Annotated[str, Argument(metavar="MODEL", help="A model folder, a published model's name, or hf:OWNER/NAME.")]
Dataset = Annotated[str, Option(metavar="NAME", help="The data's format: see `gazezoo list datasets`.")]
Data = Annotated[Path | None, Option(metavar="PATH", help="The dataset's folder, or a table's labels.csv.")]
Split = Annotated[str, Option(metavar="NAME", help="train, val, test or all.")]
Fold = Annotated[str, Option(metavar="NAME", help="The fold, for a dataset that has folds.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Recipe = Annotated[str | None, Option(metavar="NAME", help="default, paper, another recipe's name, or a YAML file.")]
Epochs = Annotated[int | None, Option(metavar="N", help="Passes over the training data.")]
BatchSize = Annotated[int | None, Option(metavar="N", help="Examples in a step, over all processes.")]
ImageSize = Annotated[str | None, Option(metavar="PIXELS", help="The input's side, or width x height as 60x36.")]
Force = Annotated[bool, Option("--force", help="Train again, after moving what --out holds of it to earlier/.")]
Pretrained = Annotated[bool | None, Option(help="Start from ImageNet weights. The default on real data.")]
Weights = Annotated[Path | None, Option(metavar="FILE", help="Start the backbone from this file.")]
Init = Annotated[str | None, Option(metavar="MODEL", help="Fine-tune this model: a folder, or a listed name.")]
Device = Annotated[str | None, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1, ...")]
Precision = Annotated[str | None, Option(metavar="NAME", help="auto, fp32, bf16 or fp16, for the backbone.")]
Cache = Annotated[bool | None, Option(help="Decode each image once, into a file under GAZEZOO_CACHE. On by default.")]
Skip = Annotated[bool | None, Option("--skip-unreadable", help="Leave out unreadable images, and record which.")]
TensorBoard = Annotated[bool | None, Option("--tensorboard", help="Write training curves for TensorBoard too.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting. May be repeated.")]


def new_app(description: str) -> typer.Typer:
    # Plain help and plain tracebacks: rich would double the start-up time, and would read names as markup.
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def names(text: str | None) -> list[str] | None:
    """`a,b` as a list."""
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """Each value is read as YAML, so `1e-4`, `true` and `[224, 150]` are what they look like."""
    from gazezoo.io.yaml_files import parse_yaml

    parsed = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise GazezooError(f"--set takes KEY=VALUE, not {pair!r}.")
        parsed[key.strip()] = parse_yaml(value, f"--set {key}")
    return parsed


def show(results: "Results", as_json: bool) -> None:
    if is_first_process():
        print(results.model_dump_json(indent=2) if as_json else results)
