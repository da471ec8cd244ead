"""What one example costs: parameters, multiply-adds and time."""

import statistics
import time

import torch
from pydantic import BaseModel
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from gazezoo.assembly import trial_batch
from gazezoo.interfaces.task import GazeTask

_WARM_UP, _RUNS = 2, 9


class Cost(BaseModel):
    parameters: int
    #: In convolutions and matrix products, over all of an example's views.
    macs: int
    #: The median from an example's views, on the device, to its direction on the host.
    latency_ms: float


@torch.no_grad()
def measure(task: GazeTask) -> Cost:
    batch = trial_batch(task)

    def seconds() -> float:
        start = time.perf_counter()
        task.head.decode(task.outputs(task.maps(batch), batch.plan)).direction.cpu()
        return time.perf_counter() - start

    # The counter cannot see into fused LSTM and attention kernels, so they are turned off for it.
    fused = torch.backends.mkldnn.enabled, torch.backends.cudnn.enabled
    torch.backends.mkldnn.enabled = torch.backends.cudnn.enabled = False  # type: ignore[assignment]
    try:
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            seconds()
    finally:
        torch.backends.mkldnn.enabled, torch.backends.cudnn.enabled = fused
    times = [seconds() for _ in range(_WARM_UP + _RUNS)][_WARM_UP:]
    return Cost(
        parameters=sum(p.numel() for p in task.parameters()),
        macs=counter.get_total_flops() // 2,
        latency_ms=round(1000 * statistics.median(times), 2),
    )
