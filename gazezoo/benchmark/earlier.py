"""What a bench's folder holds from before: finds the jobs that can be reused, and sets them aside for `--force`."""

import glob
from collections.abc import Sequence
from pathlib import Path

from gazezoo import registry
from gazezoo.benchmark.jobs import Evaluation, Job
from gazezoo.data.source import Source
from gazezoo.io.files import digest, move_aside, read_json, slug, write_json
from gazezoo.io.messages import log
from gazezoo.runtime.device import Runtime
from gazezoo.training import folder as run_folder
from gazezoo.training import format1
from gazezoo.training.spec import Training

#: The settings of a probe that format 1 names an evaluation by.
_FORMAT1_PROBE = ("shots", "repeats", "val_shots", "steps", "lr", "validate_every", "seed")


def find_folder(training: Training, source: Source, runtime: Runtime, out: Path) -> tuple[Training, str]:
    """The folder that holds this training, or else a new one. Also gives the training as it would go on there."""
    prefix = slug(training.model.backbone.name, training.fold, f"seed{training.seed}")
    own_name = f"{prefix}_{training.key}"
    if not run_folder.has_progress(out / "jobs" / own_name):
        for folder in sorted((out / "jobs").glob(f"{glob.escape(prefix)}_*")):
            if run_folder.has_progress(folder) and run_folder.read_record(folder):
                continued, differences = run_folder.compare(folder, training, source, runtime)
                if not differences:
                    return continued, folder.name
    return training, own_name


def with_format1_name(evaluation: Evaluation, job: Job, source: Source) -> Evaluation:
    """Note what format 1 called an evaluation, if the job's folder is of that time and its scores still hold."""
    is_todays = job.folder_name.endswith(job.training.key)
    # Format 1 passed over a third party's `outputs` hook, so those are scored again.
    providers = {evaluation.scored_model.task.provider, evaluation.evaluator.provider}
    if is_todays or providers != {registry.BUILT_IN}:
        return evaluation
    probe = None
    if evaluation.evaluator.name == "probe":
        probe = {key: evaluation.evaluator.settings[key] for key in _FORMAT1_PROBE}
        probe["seed"] = int(str(probe["seed"])) + job.training.seed
        probe["model"] = format1.spec_dump(evaluation.scored_model)
    elif evaluation.evaluator.name != "score":
        return evaluation
    identity = {
        "training_key": digest(format1.identity(job.training, source)),
        "model": format1.spec_dump(evaluation.model),
        "split": evaluation.split,
        "probe": probe,
    }
    name = slug(evaluation.model.backbone.name, evaluation.model.method, digest(identity))
    return evaluation.replace(format1_name=name)


def bring_up_to_date(job: Job, source: Source, out: Path) -> None:
    """File a format 1 job under today's names too, and give its models what has since been said about the data."""
    folder = job.folder(out)
    run_folder.upgrade_record(folder, job.training)
    for evaluation in job.evaluations:
        path = job.record_path(evaluation.name, out)
        if job.record(evaluation, out) and not path.exists():
            write_json(path, read_json(job.record_path(evaluation.format1_name, out)))
    for config in folder.glob(f"{run_folder.MODEL}*/config.json"):
        run_folder.restate(config.parent, source, job.training.crop)


def set_aside(jobs: Sequence[Job], reports: Sequence[str], out: Path, runtime: Runtime) -> None:
    """Move these jobs, their predictions and the `reports` to `out/earlier`, so that they train anew."""
    paths = [out / name for name in reports]
    for job in jobs:
        folder = job.folder(out)
        if not folder.exists():
            continue
        # Taking the lock waits for any run that is still working there.
        with run_folder.locked(folder, runtime.but(rank=0, world=1)):
            paths += [out / read_json(record)["predictions"] for record in folder.glob("cells/*.json")]
            paths.append(folder)
    if aside := move_aside(dict.fromkeys(paths), out):
        log.info(f"The earlier jobs and reports are now in {aside}.")
