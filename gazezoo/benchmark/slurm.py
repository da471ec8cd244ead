"""Runs jobs on a Slurm cluster, through submitit."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gazezoo.benchmark.executors import Endings, attempt_elsewhere
from gazezoo.benchmark.jobs import Job
from gazezoo.console import Progress, say
from gazezoo.errors import GazezooError, import_extra
from gazezoo.runtime import RuntimeSpec
from gazezoo.training.signals import Interrupted

_DEFAULTS = {"name": "gazezoo", "timeout_min": 24 * 60, "cpus_per_task": 2}
_REQUEUES_AFTER_TIMEOUT = 100


class _Submission:
    """The job's own checkpoint holds its state, so a requeued job is just the same call again."""

    def __call__(self, job: Job, spec: RuntimeSpec, out: Path) -> str | None:
        while True:
            try:
                return attempt_elsewhere(job, spec, out, Progress(job.work, job.title + ","))
            except Interrupted:
                # Slurm sends SIGTERM ahead of a pre-emption. The checkpoint is written; submitit requeues.
                say("Saved a checkpoint on a signal.")

    def checkpoint(self, *arguments: Any) -> Any:
        return import_extra("submitit.helpers", "slurm").DelayedSubmission(self, *arguments)


def run_on_slurm(
    jobs: Sequence[Job], spec: RuntimeSpec, out: Path, progress: Progress, settings: Mapping[str, Any]
) -> Endings:
    """`settings` are submitit's, such as `partition` and `gpus_per_node`. `cluster=local` needs no Slurm."""
    submitit, settings = import_extra("submitit", "slurm"), {**_DEFAULTS, **settings}
    cluster, out = settings.pop("cluster", "slurm"), out.absolute()
    shared = {"name", "timeout_min", "mem_gb", "nodes", "cpus_per_task", "gpus_per_node", "tasks_per_node"}
    try:
        executor = submitit.AutoExecutor(out / "slurm", cluster, slurm_max_num_timeout=_REQUEUES_AFTER_TIMEOUT)
        executor.update_parameters(**{key if key in shared else f"slurm_{key}": v for key, v in settings.items()})
        with executor.batch():
            pending = [(job, executor.submit(_Submission(), job, spec, out)) for job in jobs]
    except (RuntimeError, ValueError, NameError, AssertionError) as error:
        raise GazezooError(f"The jobs could not be submitted to Slurm: {error}") from error
    say(f"Submitted {len(pending)} jobs. Their logs are in {out / 'slurm'}.")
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
