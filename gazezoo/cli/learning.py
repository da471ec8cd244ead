"""The commands that train and score models."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gazezoo
from gazezoo.cli import options as o
from gazezoo.io.messages import printable


def bench(
    suite: Annotated[str | None, Argument(metavar="[SUITE]", help="A suite's name, or a YAML file.")] = None,
    backbone: Annotated[str | None, Option(metavar="A,B", help="Backbones, in place of the suite's.")] = None,
    method: Annotated[str | None, Option(metavar="M,N", help="Methods, in place of the suite's.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="The suite's by default, or else synthetic.")] = None,
    data: o.Data = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Trainings of each model.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The first seed.")] = 0,
    fold: Annotated[str | None, Option(metavar="A,B", help="Only these folds.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, a folder under runs/.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the jobs, and run none.")] = False,
    jobs: Annotated[int, Option(metavar="N", help="Trainings at a time, spread over the local devices.")] = 1,
    slurm: Annotated[bool, Option("--slurm", help="Submit to Slurm, with --set slurm.KEY=VALUE.")] = False,
    force: o.Force = False,
    recipe: o.Recipe = None,
    epochs: o.Epochs = None,
    batch_size: o.BatchSize = None,
    image_size: o.ImageSize = None,
    pretrained: o.Pretrained = None,
    weights: o.Weights = None,
    init: o.Init = None,
    device: o.Device = None,
    precision: o.Precision = None,
    cache: o.Cache = None,
    skip_unreadable: o.Skip = None,
    tensorboard: o.TensorBoard = None,
    set_: o.Set = None,
    as_json: o.Json = False,
) -> None:
    """Train backbones x methods x seeds, and print their tables. Run it again to continue."""
    grid = gazezoo.Bench(
        suite,
        backbones=o.names(backbone),
        methods=o.names(method),
        dataset=dataset,
        data=data,
        seeds=seeds,
        seed=seed,
        folds=o.names(fold),
        out=out,
        force=force,
        recipe=recipe,
        epochs=epochs,
        batch_size=batch_size,
        image_size=image_size,
        pretrained=pretrained,
        weights=weights,
        init=init,
        device=device,
        precision=precision,
        cache=cache,
        skip_unreadable=skip_unreadable,
        tensorboard=tensorboard,
        settings=o.settings(set_),
    )
    if dry_run:
        print(printable(str(grid)))
        return
    results = grid.run(jobs, slurm)
    o.show(results, as_json)
    if results.failed:
        raise typer.Exit(1)


def train(
    out: Annotated[Path, Option(metavar="DIR", help="The model folder is written to DIR/model.")],
    backbone: Annotated[str | None, Option(metavar="NAME", help="See `gazezoo list backbones`.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="See `gazezoo list methods`, or a YAML file.")] = None,
    dataset: o.Dataset = "synthetic",
    data: o.Data = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
    fold: o.Fold = "",
    force: o.Force = False,
    recipe: o.Recipe = None,
    epochs: o.Epochs = None,
    batch_size: o.BatchSize = None,
    image_size: o.ImageSize = None,
    pretrained: o.Pretrained = None,
    weights: o.Weights = None,
    init: o.Init = None,
    device: o.Device = None,
    precision: o.Precision = None,
    cache: o.Cache = None,
    skip_unreadable: o.Skip = None,
    tensorboard: o.TensorBoard = None,
    set_: o.Set = None,
) -> None:
    """Train one model. Run it again to continue."""
    folder = gazezoo.train(
        backbone=backbone,
        method=method,
        out=out,
        dataset=dataset,
        data=data,
        seed=seed,
        fold=fold,
        force=force,
        recipe=recipe,
        epochs=epochs,
        batch_size=batch_size,
        image_size=image_size,
        pretrained=pretrained,
        weights=weights,
        init=init,
        device=device,
        precision=precision,
        cache=cache,
        skip_unreadable=skip_unreadable,
        tensorboard=tensorboard,
        settings=o.settings(set_),
    )
    print(folder)


def evaluate(
    model: o.Model,
    dataset: o.Dataset = "synthetic",
    data: o.Data = None,
    split: o.Split = "test",
    fold: o.Fold = "",
    device: o.Device = None,
    precision: o.Precision = None,
    cache: o.Cache = None,
    skip_unreadable: o.Skip = None,
    set_: o.Set = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on a dataset."""
    results = gazezoo.evaluate(
        model,
        dataset=dataset,
        data=data,
        split=split,
        fold=fold,
        device=device,
        precision=precision,
        cache=cache,
        skip_unreadable=skip_unreadable,
        settings=o.settings(set_),
    )
    o.show(results, as_json)


def fewshot(
    model: o.Model,
    dataset: o.Dataset = "synthetic",
    data: o.Data = None,
    shots: Annotated[int | None, Option(metavar="N", help="Labelled examples for each probe; 100 by default.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Label subsets; 8 by default.")] = None,
    features: Annotated[str | None, Option(metavar="A,B", help="Of gaze, head, appearance, common; or all.")] = None,
    target: Annotated[str | None, Option(metavar="NAME", help="camera (gaze), relative (gaze) or head.")] = None,
    cameras: Annotated[int | None, Option(metavar="N", help="Cameras at test time; 1 by default.")] = None,
    instants: Annotated[int | None, Option(metavar="N", help="Instants at test time; 1 by default.")] = None,
    patches: Annotated[int | None, Option(metavar="N", help="1 eye (default), 2 eyes, or 3 with the face.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Draws the label subsets.")] = None,
    split: o.Split = "test",
    fold: o.Fold = "",
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a model that predicts gaze to DIR/model.")] = None,
    device: o.Device = None,
    precision: o.Precision = None,
    cache: o.Cache = None,
    skip_unreadable: o.Skip = None,
    set_: o.Set = None,
    as_json: o.Json = False,
) -> None:
    """Fit probes with a few labels on a model that was pretrained without any."""
    results = gazezoo.fewshot(
        model,
        dataset=dataset,
        data=data,
        shots=shots,
        repeats=repeats,
        features=o.names(features),
        target=target,
        cameras=cameras,
        instants=instants,
        patches=patches,
        seed=seed,
        split=split,
        fold=fold,
        out=out,
        device=device,
        precision=precision,
        cache=cache,
        skip_unreadable=skip_unreadable,
        settings=o.settings(set_),
    )
    o.show(results, as_json)
