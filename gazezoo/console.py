"""Messages and progress, all on standard error."""

import os
import re
import shutil
import sys
import time
from datetime import timedelta

# Control characters and bidirectional overrides would let a name rewrite the terminal.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """Spell out every control character but the newline."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def leads() -> bool:
    """Under `torchrun`, only the first process speaks."""
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if leads():
        print((_CLEAR_LINE if sys.stderr.isatty() else "") + printable(message), file=sys.stderr, flush=True)


class Progress:
    """Shows the share of `total` that is done and the time left: in place on a terminal, or as log lines."""

    def __init__(self, total: float, label: str = "") -> None:
        self.total, self.label = total, label
        self.done = self._skipped = 0.0
        self._started = self._shown = time.monotonic()

    def skip(self, amount: float) -> None:
        """Count work that took no time now, so that it does not distort the estimate."""
        self.done += amount
        self._skipped += amount

    def __str__(self) -> str:
        timed = self.done - self._skipped
        left = (time.monotonic() - self._started) * max(self.total - self.done, 0) / timed if timed > 0 else None
        return f"{self.done / self.total:.0%}, {'?' if left is None else timedelta(seconds=round(left))} left"

    def advance(self, amount: float, detail: str = "") -> None:
        self.done += amount
        now, live = time.monotonic(), sys.stderr.isatty()
        if now - self._shown < (0.5 if live else 20) or not leads():
            return
        self._shown, line = now, f"{self}: {self.label} {detail}"
        if live:
            line = printable(line)[: shutil.get_terminal_size().columns - 1]
            print(_CLEAR_LINE + line, end="\r", file=sys.stderr, flush=True)
        else:
            say(line)
