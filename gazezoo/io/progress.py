"""Progress of long work: a rich bar on a terminal, and a log message now and then elsewhere."""

import time
from datetime import timedelta
from functools import cache
from importlib.util import find_spec
from typing import Self

import rich.console
import rich.progress
from rich.table import Column

from gazezoo.io.messages import is_first_process, log, printable

_SECONDS_BETWEEN_REDRAWS = 0.5
_SECONDS_BETWEEN_MESSAGES = 20


@cache
def _bars() -> rich.progress.Progress | None:
    """The one display that all bars share, or None where it cannot be redrawn in place."""
    console = rich.console.Console(stderr=True)
    redraws = bool(find_spec("ipywidgets")) if console.is_jupyter else console.file.isatty()
    if not (redraws and is_first_process()):
        return None
    return rich.progress.Progress(
        rich.progress.BarColumn(bar_width=20),
        rich.progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )


class Progress:
    """Shows the share of some work that is done, and the time left. Its bar goes when the `with` block ends.

    Args:
        total: How much there is to do.
        label: What the work is.

    Example:
        >>> with gazezoo.Progress(2, "counting") as progress:
        ...     progress.advance(1)
    """

    def __init__(self, total: float, label: str = "") -> None:
        self.total = total
        self.label = label
        self.done = 0.0
        self._skipped = 0.0
        self._started = self._shown = time.monotonic()
        self._bar: rich.progress.TaskID | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        bars = _bars()
        if bars is None or self._bar is None:
            return
        bars.remove_task(self._bar)
        self._bar = None
        if not bars.tasks:
            bars.stop()

    def __str__(self) -> str:
        share = self.done / self.total
        timed = self.done - self._skipped
        if timed <= 0:
            return f"{share:.0%}, ? left"
        seconds_each = (time.monotonic() - self._started) / timed
        seconds_left = seconds_each * max(self.total - self.done, 0)
        return f"{share:.0%}, {timedelta(seconds=round(seconds_left))} left"

    def skip(self, amount: float) -> None:
        """Count work that took no time now, so that it does not distort the estimate."""
        self.done += amount
        self._skipped += amount

    def advance(self, amount: float, detail: str = "") -> None:
        self.done += amount
        bars = _bars()
        interval = _SECONDS_BETWEEN_MESSAGES if bars is None else _SECONDS_BETWEEN_REDRAWS
        if time.monotonic() - self._shown < interval:
            return
        self._shown = time.monotonic()
        line = f"{self}: {self.label} {detail}"
        if bars is None:
            log.info(line)
            return
        if self._bar is None:
            bars.start()
            self._bar = bars.add_task("", total=self.total)
        bars.update(self._bar, completed=self.done, description=printable(line), refresh=True)
