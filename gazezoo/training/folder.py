"""A training's folder: its lock, its record, and whether it holds the training that is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gazezoo.config.specs import Crop
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.interfaces.dataset import LICENCE_NOT_STATED
from gazezoo.io.files import read_json, refuse_existing, remove_partials, write_json
from gazezoo.io.messages import log
from gazezoo.models.model_folder import CONFIG
from gazezoo.models.provenance import versions
from gazezoo.runtime.device import Runtime
from gazezoo.training import format1
from gazezoo.training.checkpoint import CHECKPOINT, CURVES, TENSORBOARD
from gazezoo.training.spec import Training, differing_keys

#: A record without `format` is of format 1.
FORMAT = 2
RECORD = "run.json"
MODEL = "model"
#: All that a training writes.
OWN_FILES = (MODEL, CHECKPOINT, CURVES, TENSORBOARD, RECORD)
STARTING_WEIGHTS = " Starting weights: "


@contextmanager
def locked(folder: Path, runtime: Runtime) -> Iterator[None]:
    """Hold a folder against other runs. The system lets go of the lock if this process dies."""
    lock = FileLock(folder / ".lock")
    if runtime.leads:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            log.warning(f"Waiting for another process that is working in {folder}.")
            lock.acquire()
        except OSError as error:
            raise GazezooError(f"Cannot write in {folder}: {error.strerror}.") from error
        remove_partials(folder)
    try:
        runtime.wait_for_all()
        yield
    finally:
        lock.release()


def read_record(folder: Path) -> dict[str, Any] | None:
    """None if the folder has no record of ours."""
    record = read_json(folder / RECORD) if (folder / RECORD).exists() else None
    if not (isinstance(record, dict) and "identity" in record):
        return None
    if record.get("format", 1) > FORMAT:
        raise GazezooError(f"{folder} was written by a newer gazezoo. Upgrade gazezoo to go on with it.")
    return record


def write_record(folder: Path, training: Training, **notes: Any) -> None:
    record = {"format": FORMAT, "identity": training.identity(), **training.model_dump(mode="json")}
    write_json(folder / RECORD, {**record, "versions": versions([training.model]), **notes})


def upgrade_record(folder: Path, training: Training) -> None:
    """Give a format 1 record of this training today's identity, so that it outlives a move of the data."""
    record = read_record(folder)
    if record and "format" not in record:
        kept = {key: record[key] for key in ("versions", "set_aside", "skipped") if key in record}
        write_record(folder, training, **kept)


def is_finished(folder: Path) -> bool:
    return (folder / MODEL / CONFIG).exists()


def has_progress(folder: Path) -> bool:
    return (folder / MODEL).exists() or (folder / CHECKPOINT).exists()


def refuse_foreign_files(folder: Path) -> None:
    if read_record(folder) is None:
        for name in reversed(OWN_FILES):
            refuse_existing(folder / name)


def compare(folder: Path, training: Training, source: Source, runtime: Runtime) -> tuple[Training, list[str]]:
    """What the folder's run differs from `training` in, and `training` as it would go on there.

    A run that `--precision auto` began on another machine keeps its precision.
    """
    record = read_record(folder)
    assert record is not None
    if "format" not in record:
        return format1.compare(folder, record["identity"], training, source, runtime)
    if training.auto_precision and record["auto_precision"]:
        training = training.replace(precision=record["precision"])
    return training, differing_keys(record["identity"], training.identity())


def restate(model_folder: Path, source: Source, crop: Crop | None) -> None:
    """Write into a finished model what has since been said about its data: licence, crop kind and label frame."""
    config = read_json(model_folder / CONFIG)
    stated = {"crop": crop, "label_frame": source.info.label_frame}
    changes: dict[str, Any] = {key: value for key, value in stated.items() if value not in (None, config[key])}
    if source.info.licence != LICENCE_NOT_STATED:
        _, heading, of_weights = config["licence"].partition(STARTING_WEIGHTS)
        licence = data_licence(source) + (heading + of_weights if heading else "")
        if licence != config["licence"]:
            changes["licence"] = licence
    if changes:
        config["data"]["settings"] = source.spec.dataset.settings
        write_json(model_folder / CONFIG, config | changes)
        log.info(f"{model_folder} now has the {' and '.join(changes)} that the dataset states.")


def data_licence(source: Source) -> str:
    return f"Training data: {source.info.licence}."
