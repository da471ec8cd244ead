"""Recognizes a run of format 1, whose identity has the data's file times in it, and nothing about code."""

import hashlib
import math
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from gazezoo import registry
from gazezoo.config.specs import ModelSpec
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.io.files import digest, read_json
from gazezoo.models.assembly import build, for_selection
from gazezoo.models.model_folder import CONFIG, WEIGHTS, mismatch
from gazezoo.models.placement import place
from gazezoo.models.weight_files import read_weights
from gazezoo.runtime.device import Runtime
from gazezoo.training.checkpoint import CHECKPOINT, CURVES, read_checkpoint
from gazezoo.training.spec import Training, differing_keys
from gazezoo.training.validation import Validator

#: How closely a validation is repeated, as a share of its value, by the precision that it first ran in.
_TOLERANCE = {"fp32": 1e-4, "bf16": 1e-2, "fp16": 1e-2}
#: On equalized drawings, format 1's own code gives validations that differ by over 1% between machines.
_EQUALIZED_DRAWINGS = 3e-2


def compare(
    folder: Path, stored: dict[str, Any], training: Training, source: Source, runtime: Runtime
) -> tuple[Training, list[str]]:
    """As `folder.compare`, for a record whose identity is `stored`."""
    if differences := differing_keys(stored, identity(training, source)):
        return training, differences
    config = folder / "model" / CONFIG
    origin = read_json(config)["origin"] if config.exists() else None
    if origin:
        training = training.replace(precision=origin["runtime"]["precision"])
    ours = all(part.provider == registry.BUILT_IN for part in training.model.parts.values())
    if ours or _code_still_fits(folder, origin, training, source, runtime):
        return training, []
    return training, ["a part's code"]


def identity(training: Training, source: Source) -> dict[str, Any]:
    model = spec_dump(for_selection(training.model))
    del model["method"]
    return {
        **model,
        **training.recipe.model_dump(mode="json", exclude_defaults=True),
        "seed": training.seed,
        "fold": training.fold,
        "precision": "auto" if training.auto_precision else training.precision,
        "data": _data_id(source),
        "weights": training.weights_id,
    }


def spec_dump(spec: ModelSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude={"input": {"mean", "std"}})


@lru_cache(1)
def _data_id(source: Source) -> str:
    files = hashlib.sha256(source.samples.keys.tobytes())
    for file in dict.fromkeys(map(source.dataset.file, source.samples.images)):
        if file is not None and os.path.exists(file):
            status = os.stat(file)
            files.update(f"{status.st_size} {status.st_mtime_ns}".encode())
        files.update(b";")
    dataset = source.spec.dataset.model_dump()
    if source.name == "table":
        # Format 1's tables did not have these settings.
        dataset["settings"].pop("frame_rate_hz")
        dataset["settings"] = {
            key: value for key, value in dataset["settings"].items() if (key, value) != ("folds", None)
        }
    pixels = digest(dataset, source.dataset.revision, files.hexdigest())
    rows = pd.util.hash_pandas_object(source.samples.rows.drop(columns=["image", "file", "line"]), index=False)
    return digest(pixels, source.spec.skip_unreadable, hashlib.sha256(rows.to_numpy().tobytes()).hexdigest())


def _code_still_fits(
    folder: Path, origin: dict[str, Any] | None, training: Training, source: Source, runtime: Runtime
) -> bool:
    """A third party's code counts as unchanged if it takes the weights, and repeats their recorded validation."""
    task = build(for_selection(training.model))
    if origin is None:
        stopped = folder / CHECKPOINT
        return not stopped.exists() or mismatch(task, read_checkpoint(stopped)["model"]) is None
    weights = read_weights(folder / "model" / WEIGHTS)
    if mismatch(task, weights):
        return False
    task.load_state_dict(weights)
    runtime = place(task, runtime.but(precision="fp32", rank=0, world=1))
    with runtime.running(task):
        now = Validator(task, SplitFeed(source, task, "val", runtime, training.fold), training.recipe.val_samples)()
    pairs = [(now.score, origin["validation"])]
    if training.model.loss.provider != registry.BUILT_IN and (folder / CURVES).exists():
        curves = pd.read_csv(folder / CURVES).set_index("step")
        pairs.append((now.loss, curves.loc[origin["best_step"], "val_loss"]))
    is_touchy = source.is_simply_drawn and training.model.input.equalize
    tolerance = _EQUALIZED_DRAWINGS if is_touchy else _TOLERANCE[training.precision]
    return all(math.isclose(*pair, rel_tol=tolerance) for pair in pairs)
