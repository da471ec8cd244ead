"""The commands that bring models in, run them on users' pictures, and send them out."""

import math
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gazezoo
from gazezoo.cli import options as o
from gazezoo.errors import GazezooError
from gazezoo.io.messages import log


def import_command(
    checkpoint: Annotated[
        Path, Argument(metavar="CHECKPOINT", help="A published .pth.tar, .pkl or .safetensors file.")
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The model folder to write.")],
    method: Annotated[str | None, Option(metavar="NAME", help="Needed where the file leaves a doubt.")] = None,
) -> None:
    """Turn a published checkpoint into a model folder."""
    folder = gazezoo.import_checkpoint(checkpoint, out, method)
    config = gazezoo.load_model(folder).config
    log.info(f"Imported as {config.model.method} on {config.model.backbone.name}. Licence: {config.licence}")
    print(folder)


def _four_numbers(text: str, option: str) -> tuple[float, float, float, float]:
    try:
        a, b, c, d = map(float, text.split(","))
        if not math.isfinite(a + b + c + d):
            raise ValueError
    except ValueError:
        raise GazezooError(f"{option} takes four numbers with commas between them, not {text!r}.") from None
    return a, b, c, d


def predict(
    model: o.Model,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, folders, videos, webcam:0, or a table of crops.")
    ],
    cropped: Annotated[bool, Option("--cropped", help="Each input is already a crop.")] = False,
    sequence: Annotated[bool, Option("--sequence", help="The images, in name order, are one clip.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the rows to a .jsonl or .csv file.")] = None,
    draw: Annotated[
        Path | None, Option(metavar="PATH", help="An annotated image or video, or a folder of them.")
    ] = None,
    box: Annotated[list[str] | None, Option(metavar="L,T,R,B", help="Your own crop box. May be repeated.")] = None,
    boxes: Annotated[
        Path | None, Option(metavar="FILE", help="Your own boxes or eyes by source and frame, as JSON Lines.")
    ] = None,
    intrinsics: Annotated[str | None, Option(metavar="FX,FY,CX,CY", help="Your camera's, in pixels.")] = None,
    smooth: Annotated[float, Option(metavar="SECONDS", help="Average each track's gaze over about this long.")] = 0,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="near needs no download, and yunet also finds small faces.")
    ] = None,
    locator: Annotated[str, Option(metavar="NAME", help="See `gazezoo list locators`.")] = "eyes",
    device: o.Device = None,
    precision: o.Precision = None,
    set_: o.Set = None,
) -> None:
    """Print the gaze of each face in each frame, as JSON Lines."""
    if box and boxes:
        raise GazezooError("Give --box or --boxes, not both.")
    given = [_four_numbers(text, "--box") for text in box] if box else boxes
    predictor = gazezoo.Predictor(
        model,
        cropped=cropped,
        detector=detector,
        locator=locator,
        intrinsics=None if intrinsics is None else _four_numbers(intrinsics, "--intrinsics"),
        smooth=smooth,
        device=device,
        precision=precision,
        settings=o.settings(set_),
    )
    summary = gazezoo.predict(predictor, inputs, sequence=sequence, boxes=given, out=out, draw=draw)
    log.info(f"{summary.rows:,} rows from {summary.frames:,} frames.")
    if summary.errors:
        raise typer.Exit(1 if summary.frames else 2)


def export(model: o.Model, out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")]) -> None:
    """Write one ONNX file, with zoom, normalization and decoding inside."""
    print(gazezoo.export(model, out))
