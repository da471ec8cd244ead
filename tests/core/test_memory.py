"""In a new process, whose heap has no history."""

import platform
import subprocess
import sys

import pytest

SCRIPT = """
import torch
from gazezoo.memory import BoundedHeap, _resident, borrowing, keep_freed_memory

def kept_after(megabytes):
    torch.ones(megabytes << 20, dtype=torch.uint8)
    print((_resident() - start) >> 20)

keep_freed_memory()
start = _resident()
with BoundedHeap(share=0.5, extra=10 << 20) as heap:
    with heap.forward_pass():
        activations = torch.ones(200 << 20, dtype=torch.uint8)
    del activations
    kept_after(300)
    kept_after(100)
kept_after(0)
with borrowing():
    kept_after(300)
kept_after(300)
with BoundedHeap(share=1, extra=1 << 60) as heap, heap.forward_pass():
    pass
kept_after(0)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told what to keep")
def test_the_heap_keeps_only_what_it_has_room_for_and_gives_it_back():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert [int(line) for line in output.split()] == pytest.approx([0, 100, 0, 0, 300, 0], abs=20)
