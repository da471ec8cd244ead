"""Runs jobs here, over local devices, or on Slurm. A job's failure is returned, never raised."""

import multiprocessing
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path

import torch

from gazezoo.benchmark.job_runner import JobRunner
from gazezoo.benchmark.jobs import Job
from gazezoo.config.specs import RuntimeSpec
from gazezoo.data.content import content_id
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.io.messages import log, messages_on_stderr
from gazezoo.io.progress import Progress
from gazezoo.runtime.device import Runtime
from gazezoo.runtime.process import tune_process
from gazezoo.training.signals import Interrupted, deferred_signals

#: Each job as it ends, with the reason if it failed.
Endings = Iterator[tuple[Job, str | None]]


def attempt(job: Job, source: Source, runtime: Runtime, out: Path, progress: Progress) -> str | None:
    try:
        JobRunner(job, source, runtime, out).run(progress)
    except Exception as error:  # A plugin may raise anything, and the other jobs go on.
        if runtime.world > 1:
            # The other processes are waiting in a collective call that will never come.
            raise
        if isinstance(error, GazezooError):
            return str(error)
        log.error(traceback.format_exc())
        return f"{type(error).__name__}: {error}"
    return None


def attempt_elsewhere(job: Job, spec: RuntimeSpec, out: Path, progress: Progress) -> str | None:
    """`attempt`, in a process that has only the job's description."""
    try:
        source = Source(job.training.data)
        planned = {job.training.selection: job.training.data_id}
        planned |= {evaluation.selection: evaluation.data_id for evaluation in job.evaluations}
        if any(content_id(source, selection, remember=spec.cache) != was for selection, was in planned.items()):
            return "The data changed after this job was planned. Run the bench again."
        return attempt(job, source, Runtime.alone(spec), out, progress)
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
    tune_process()
    torch.set_num_threads(threads)
    try:
        with messages_on_stderr():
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


class _Worker:
    """A new process for one job, so that one which the system kills takes no other with it."""

    def __init__(self, job: Job, spec: RuntimeSpec, out: Path, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.job = job
        self.spec = spec
        self.pipe, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(job, spec, out, threads, theirs))
        self._ending: list[str | None] = []
        with _without_main_script():
            self.process.start()
        theirs.close()

    def listen(self, progress: Progress) -> bool:
        """Take one message. False once the process has ended."""
        try:
            message, value = self.pipe.recv()
        except EOFError:
            self.process.join()
            return False
        if message == "end":
            self._ending.append(value)
        else:
            getattr(progress, message)(value)
        return True

    @property
    def failure(self) -> str | None:
        if self._ending:
            return self._ending[0]
        return f"Its process ended with status {self.process.exitcode}. -9 often means no memory was left."


def run_in_processes(jobs: Sequence[Job], runtime: Runtime, out: Path, progress: Progress, count: int) -> Endings:
    """`count` jobs at a time. They take the GPUs in turn, or share out the CPU's threads."""
    count = max(1, min(count, len(jobs)))
    gpus = torch.cuda.device_count() if runtime.spec.device in ("auto", "cuda") and runtime.device.type == "cuda" else 0
    free = [runtime.spec.replace(device=f"cuda:{slot % gpus}") if gpus else runtime.spec for slot in range(count)]
    threads = max(1, torch.get_num_threads() // count)
    waiting = list(jobs)
    running: list[_Worker] = []
    with deferred_signals() as signals:
        try:
            while (waiting or running) and not signals:
                while waiting and free:
                    running.append(_Worker(waiting.pop(0), free.pop(), out, threads))
                progress.label = f"{len(running)} jobs running, {len(waiting)} waiting"
                ready = wait([worker.pipe for worker in running], timeout=0.5)
                for worker in [worker for worker in running if worker.pipe in ready]:
                    if worker.listen(progress):
                        continue
                    running.remove(worker)
                    free.append(worker.spec)
                    if not signals:
                        yield worker.job, worker.failure
        finally:
            for worker in running:
                worker.process.terminate()
            for worker in running:
                worker.process.join()
    if signals:
        raise Interrupted(signals[0])
