"""Runs jobs on a Slurm cluster, through submitit."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gazezoo.benchmark.executors import Endings, attempt_elsewhere
from gazezoo.benchmark.jobs import Job
from gazezoo.config.specs import RuntimeSpec
from gazezoo.errors import GazezooError, import_extra
from gazezoo.io.messages import log, messages_on_stderr
from gazezoo.io.progress import Progress
from gazezoo.runtime.process import tune_process
from gazezoo.training.signals import Interrupted

_DEFAULTS = {"name": "gazezoo", "timeout_min": 24 * 60, "cpus_per_task": 2}
_REQUEUES_AFTER_TIMEOUT = 100
#: The parameters that submitit takes for any cluster. The others are Slurm's own.
_UNPREFIXED = {"name", "timeout_min", "mem_gb", "nodes", "cpus_per_task", "gpus_per_node", "tasks_per_node"}


class _Submission:
    """The job's own checkpoint holds its state, so a requeued job is just the same call again."""

    def __call__(self, job: Job, spec: RuntimeSpec, out: Path) -> str | None:
        tune_process()
        with messages_on_stderr():
            while True:
                try:
                    return attempt_elsewhere(job, spec, out, Progress(job.work, job.title + ","))
                except Interrupted:
                    # Slurm sends SIGTERM ahead of a pre-emption. The checkpoint is written; submitit requeues.
                    log.info("Saved a checkpoint on a signal.")

    def checkpoint(self, *arguments: Any) -> Any:
        return import_extra("submitit.helpers", "slurm").DelayedSubmission(self, *arguments)


def asks_for_gpus(settings: Mapping[str, Any]) -> bool:
    """As in `gpus_per_node=1`, `gres=gpu:1` or `partition=gpu`."""
    return any("gpu" in f"{key} {value}".lower() for key, value in settings.items() if value)


def run_on_slurm(
    jobs: Sequence[Job], spec: RuntimeSpec, out: Path, progress: Progress, settings: Mapping[str, Any]
) -> Endings:
    """`settings` are submitit's, such as `partition` and `gpus_per_node`. `cluster=local` needs no Slurm."""
    submitit = import_extra("submitit", "slurm")
    settings = {**_DEFAULTS, **settings}
    cluster = settings.pop("cluster", "slurm")
    parameters = {key if key in _UNPREFIXED else f"slurm_{key}": value for key, value in settings.items()}
    out = out.absolute()
    try:
        executor = submitit.AutoExecutor(out / "slurm", cluster, slurm_max_num_timeout=_REQUEUES_AFTER_TIMEOUT)
        executor.update_parameters(**parameters)
        with executor.batch():
            pending = [(job, executor.submit(_Submission(), job, spec, out)) for job in jobs]
    except (RuntimeError, ValueError, NameError, AssertionError) as error:
        raise GazezooError(f"The jobs could not be submitted to Slurm: {error}") from error
    log.info(f"Submitted {len(pending)} jobs. Their logs are in {out / 'slurm'}.")
    try:
        while pending:
            time.sleep(1)
            for job, handle in [pair for pair in pending if pair[1].done()]:
                pending.remove((job, handle))
                progress.advance(job.work, f"{len(pending)} jobs to go")
                crashed = handle.exception()
                yield job, f"Slurm job {handle.job_id} did not finish; see its log." if crashed else handle.result()
    finally:
        for _, handle in pending:
            handle.cancel(check=False)
