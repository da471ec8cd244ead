"""Messages for the user. They go to the `gazezoo` logger, which only the command line sets up."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Control characters and bidirectional overrides would let a name rewrite the terminal.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out every control character but the newline."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def is_first_process() -> bool:
    """Whether this is rank 0 under `torchrun`, or the only process."""
    return os.environ.get("RANK", "0") == "0"


def _escape_names(record: logging.LogRecord) -> bool:
    record.msg = printable(record.getMessage())
    record.args = None
    return True


log = logging.getLogger("gazezoo")
log.addFilter(_escape_names)


class _StandardError(logging.Handler):
    """Looks `sys.stderr` up for each message, because a progress bar stands in for it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        if is_first_process():
            print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def messages_on_stderr() -> Iterator[None]:
    """Print every message inside this block, as a command and its workers do."""
    handler = _StandardError()
    level = log.level
    propagate = log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
