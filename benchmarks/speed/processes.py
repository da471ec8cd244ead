"""Each measurement has a process of its own, so that neither side inherits the other's memory or settings."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_WATCHER = ThreadPoolExecutor(1)


class Measured(NamedTuple):
    seconds: float
    peak_gb: float
    output: str


def measure(*command: object) -> Measured:
    start = time.perf_counter()
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        peak = _WATCHER.submit(_peak_gb, process.pid)
        output = process.communicate()[0]
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"Failed: {command}")
    return Measured(seconds, peak.result(), output)


def _peak_gb(pid: int) -> float:
    """Mapped files aside. Linux records only the peak with them, which still shows what happens between looks."""
    peak = files = 0
    with suppress(OSError, KeyError):  # The process has ended.
        while True:
            status = Path(f"/proc/{pid}/status").read_text()
            kb = {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}
            files = max(files, kb["RssFile"])
            peak = max(peak, kb["RssAnon"], kb["VmHWM"] - files)
            # Each look takes a core from the work, so they are few.
            time.sleep(0.2)
    return peak * 1024 / 1e9
