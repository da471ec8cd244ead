"""Runs jobs on a Slurm cluster, through submitit."""

import shutil
import subprocess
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
#: submitit takes any state that it does not know, such as SUSPENDED, for an end.
_ENDED = ("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_ME", "TIMEOUT")
_ASK_QUEUE_EVERY_S = 60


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
    for name, value in {"--out": out, **settings}.items():
        if not all(str(text).isprintable() for text in (name, *_texts(value))):
            raise GazezooError(f"{name!r} has a line break or control character, which would enter the sbatch script.")
    try:
        executor = submitit.AutoExecutor(out / "slurm", cluster, slurm_max_num_timeout=_REQUEUES_AFTER_TIMEOUT)
        executor.update_parameters(**parameters)
        with executor.batch():
            pending = [(job, executor.submit(_Submission(), job, spec, out)) for job in jobs]
    except (RuntimeError, ValueError, NameError, AssertionError, OSError) as error:
        raise GazezooError(f"The jobs could not be submitted to Slurm: {error}") from error
    log.info(f"Submitted {len(pending)} jobs. Their logs are in {out / 'slurm'}.")
    watcher = _Watcher(on_slurm=cluster == "slurm")
    try:
        while pending:
            time.sleep(1)
            for job, handle in [pair for pair in pending if watcher.has_ended(pair[1])]:
                pending.remove((job, handle))
                progress.advance(job.work, f"{len(pending)} jobs to go")
                crashed = not handle.done() or handle.exception()
                yield job, f"Slurm job {handle.job_id} did not finish; see its log." if crashed else handle.result()
    finally:
        for _, handle in pending:
            handle.cancel(check=False)


def _texts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    return value if isinstance(value, list) else [value]


class _Watcher:
    """Tells when a job is over. A cluster without accounting knows nothing of one that was killed."""

    def __init__(self, on_slurm: bool) -> None:
        self._on_slurm = on_slurm
        self._asked: dict[str, float] = {}
        self._missed: set[str] = set()

    def has_ended(self, handle: Any) -> bool:
        if not self._on_slurm:
            return bool(handle.done())
        if handle.paths.result_pickle.exists():
            return True
        state = handle.state.upper()
        return self._has_left_the_queue(handle.job_id) if state == "UNKNOWN" else bool(state.startswith(_ENDED))

    def _has_left_the_queue(self, job_id: str) -> bool:
        """It must be missed twice, since its result may take a while to show on a shared disk."""
        now = time.monotonic()
        if now - self._asked.setdefault(job_id, now) < _ASK_QUEUE_EVERY_S or not shutil.which("squeue"):
            return False
        self._asked[job_id] = now
        answer = subprocess.run(["squeue", "--noheader", "--jobs", job_id], capture_output=True, text=True, check=False)
        if answer.stdout.strip() or (answer.returncode and "Invalid job id" not in answer.stderr):
            self._missed.discard(job_id)
            return False
        was_missed = job_id in self._missed
        self._missed.add(job_id)
        return was_missed
