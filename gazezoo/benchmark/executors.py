"""Runs jobs here, over local devices, or on Slurm. A job's failure is returned, never raised."""

import multiprocessing
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.context import SpawnProcess
from pathlib import Path

import torch

from gazezoo.benchmark.jobs import Job, run_job
from gazezoo.console import Progress, say
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.runtime import Runtime, RuntimeSpec
from gazezoo.training.signals import Interrupted, deferred_signals

#: Each job as it ends, with the reason if it failed.
Endings = Iterator[tuple[Job, str | None]]


def attempt(job: Job, source: Source, runtime: Runtime, out: Path, progress: Progress) -> str | None:
    try:
        run_job(job, source, runtime, out, progress)
    except Exception as error:  # A plugin may raise anything, and the other jobs go on.
        if runtime.world > 1:
            # The other processes are waiting in a collective call that will never come.
            raise
        if isinstance(error, GazezooError):
            return str(error)
        say(traceback.format_exc())
        return f"{type(error).__name__}: {error}"
    return None


def attempt_elsewhere(job: Job, spec: RuntimeSpec, out: Path, progress: Progress) -> str | None:
    """`attempt`, in a process that has only the job's description."""
    try:
        source = Source(job.training.data)
        if source.content_id != job.training.data_id:
            return "The data changed after this job was planned. Run the bench again."
        return attempt(job, source, Runtime(spec), out, progress)
    except GazezooError as error:
        return str(error)


def run_here(jobs: Sequence[Job], source: Source, runtime: Runtime, out: Path, progress: Progress) -> Endings:
    for job in jobs:
        progress.label = job.title + ","
        yield job, attempt(job, source, runtime, out, progress)


class _Relay(Progress):
    """Sends a worker's progress to the process that shows it."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def skip(self, amount: float) -> None:
        self._pipe.send(("skip", amount))

    def advance(self, amount: float, detail: str = "") -> None:
        self._pipe.send(("advance", amount))


def _work(job: Job, spec: RuntimeSpec, out: Path, threads: int, pipe: Connection) -> None:
    torch.set_num_threads(threads)
    try:
        pipe.send(("end", attempt_elsewhere(job, spec, out, _Relay(pipe))))
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(1)


@contextmanager
def _without_main_script() -> Iterator[None]:
    """Stop a spawned worker from running the user's script again. It needs nothing from there."""
    main = vars(sys.modules["__main__"])
    saved: dict[str, object] = {key: main[key] for key in ("__file__", "__spec__") if key in main}
    main.update(__file__=None, __spec__=None)
    try:
        yield
    finally:
        del main["__file__"]
        main.update(saved)


def run_in_processes(jobs: Sequence[Job], runtime: Runtime, out: Path, progress: Progress, count: int) -> Endings:
    """A new process for each job, so that one which the system kills takes no other with it."""
    count, context = min(count, len(jobs)), multiprocessing.get_context("spawn")
    gpus = torch.cuda.device_count() if runtime.spec.device in ("auto", "cuda") else 0
    free = [runtime.spec.replace(device=f"cuda:{slot % gpus}") if gpus else runtime.spec for slot in range(count)]
    threads, waiting = max(1, torch.get_num_threads() // max(count, 1)), list(jobs)
    running: dict[Connection, tuple[Job, RuntimeSpec, SpawnProcess]] = {}
    endings: dict[Connection, str | None] = {}
    with deferred_signals() as signals:
        try:
            while (waiting or running) and not signals:
                while waiting and free:
                    job, spec, (ours, theirs) = waiting.pop(0), free.pop(), context.Pipe(duplex=False)
                    process = context.Process(target=_work, args=(job, spec, out, threads, theirs))
                    with _without_main_script():
                        process.start()
                    theirs.close()
                    running[ours] = job, spec, process
                progress.label = f"{len(running)} jobs running, {len(waiting)} waiting"
                for pipe in wait(list(running), timeout=0.5):
                    assert isinstance(pipe, Connection)
                    try:
                        message, value = pipe.recv()
                    except EOFError:
                        job, spec, process = running.pop(pipe)
                        process.join()
                        free.append(spec)
                        died = f"Its process ended with status {process.exitcode}. -9 often means no memory was left."
                        if not signals:
                            yield job, endings.pop(pipe, died)
                        continue
                    if message == "end":
                        endings[pipe] = value
                    else:
                        getattr(progress, message)(value)
        finally:
            for _, _, process in running.values():
                process.terminate()
            for _, _, process in running.values():
                process.join()
    if signals:
        raise Interrupted(signals[0])
