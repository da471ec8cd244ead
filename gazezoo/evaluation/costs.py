"""What one example costs: parameters, multiply-adds and time."""

import statistics
import time

import torch
from pydantic import BaseModel
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from gazezoo.data.trial import trial_batch
from gazezoo.models.gaze_model import GazeModel
from gazezoo.runtime.device import Runtime, flag

_WARM_UP = 2
_RUNS = 9


class Cost(BaseModel):
    parameters: int
    #: In convolutions and matrix products, over all of an example's views.
    macs: int
    #: The median from an example's views, on the device, to its direction on the host.
    latency_ms: float


def measure(model: GazeModel, runtime: Runtime) -> Cost:
    """`model` is already placed, and in eval mode."""
    batch = trial_batch(model.task)

    def seconds() -> float:
        start = time.perf_counter()
        model(batch).direction.cpu()
        return time.perf_counter() - start

    with runtime.running(model):
        # The counter cannot see into fused LSTM and attention kernels, so they are turned off for it.
        with (
            flag(torch.backends.mkldnn, "enabled", False),
            flag(torch.backends.cudnn, "enabled", False),
            sdpa_kernel(SDPBackend.MATH),
            FlopCounterMode(display=False) as counter,
        ):
            seconds()
        times = [seconds() for _ in range(_WARM_UP + _RUNS)]
    return Cost(
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        macs=counter.get_total_flops() // 2,
        latency_ms=round(1000 * statistics.median(times[_WARM_UP:]), 2),
    )
