"""Puts a model on the fastest path that it can run on.

Legal PyTorch need not survive a shortcut: `view` fails on a channels-last tensor, for one. So a model with a
third party's code is tried first, and goes without whatever it cannot take.
"""

from collections.abc import Iterator

from gazezoo.data.trial import trial_batch
from gazezoo.errors import GazezooError
from gazezoo.interfaces.task import Task
from gazezoo.io.messages import log
from gazezoo.models.assembly import copy_of, is_built_in
from gazezoo.runtime.device import Runtime, seeded

#: With one example, every layout looks contiguous.
_TRIAL_EXAMPLES = 2


def place(task: Task, runtime: Runtime, training: bool = False) -> Runtime:
    """Move `task` to the device, in place. Returns the runtime to run it with."""
    chosen = workable_runtime(task, runtime, training)
    if chosen != runtime:
        log.info(f"{task.spec.backbone.name} {task.spec.method} runs {' and '.join(_left_out(chosen, runtime))}.")
    chosen.place(task)
    return chosen


def workable_runtime(task: Task, runtime: Runtime, training: bool) -> Runtime:
    """`runtime`, less any shortcut that `task` fails on. If it fails on all, the fault is its own, and will show."""
    if is_built_in(task.spec):
        return runtime
    first_failure = None
    for candidate in _plainer_runtimes(runtime):
        failure = failure_on(task, candidate, training)
        if failure is None and candidate.precision != runtime.precision and runtime.spec.precision != "auto":
            raise GazezooError(
                f"{task.spec.backbone.name} {task.spec.method} cannot run in {runtime.precision} "
                f"({type(first_failure).__name__}: {first_failure}). Use --precision fp32."
            ) from first_failure
        if failure is None:
            return candidate
        first_failure = first_failure or failure
    return runtime


def failure_on(task: Task, runtime: Runtime, training: bool) -> Exception | None:
    """What goes wrong when a copy of `task` takes one step, if anything does."""
    try:
        trial = runtime.place(copy_of(task)).train(training)
        with seeded(0, runtime.device), runtime.running(trial, training):
            step = trial(trial_batch(trial, _TRIAL_EXAMPLES))
            if training:
                step.loss.backward()
    except Exception as error:  # A plugin may raise anything.
        return error
    return None


def _plainer_runtimes(runtime: Runtime) -> Iterator[Runtime]:
    """From the fastest to the plainest."""
    for precision in dict.fromkeys([runtime.precision, "fp32"]):
        yield runtime.but(precision=precision)
        if runtime.kernels:
            yield runtime.but(precision=precision, kernels=())
        yield runtime.but(precision=precision, kernels=(), channels_last=False)


def _left_out(chosen: Runtime, wanted: Runtime) -> Iterator[str]:
    if chosen.precision != wanted.precision:
        yield f"in {chosen.precision}, since it fails in {wanted.precision}"
    if chosen.channels_last != wanted.channels_last:
        yield "without the channels-last layout, which it fails on"
    elif chosen.kernels != wanted.kernels:
        yield "without gazezoo's CPU kernels, which it fails on"
