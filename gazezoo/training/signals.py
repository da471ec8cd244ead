"""Turns SIGINT and SIGTERM into a stop at the end of the step, so that it can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupted(KeyboardInterrupt):
    """A signal stopped a training, after its checkpoint was written."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list that collects the signals received. A third one stops at once."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        # A launcher passes on a signal that its workers already got from the terminal, which makes two.
        if len(received) > 2:
            raise KeyboardInterrupt

    previous = {}
    if threading.current_thread() is threading.main_thread():
        previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
