"""Stops a model from being built far larger than its weights. A model folder may come from anybody."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from gazezoo.errors import GazezooError

#: Libraries build a classifier or a whole network, of which a backbone keeps a part.
_SLACK = 4
_SPARE_VALUES = 50_000_000
_SPARE_TENSORS = 2_000


class _TooLargeError(BaseException):
    """Passes through the handlers around a plugin's constructor."""


@contextmanager
def no_larger_than(state: Mapping[str, Tensor], complaint: str) -> Iterator[None]:
    """Each parameter is counted when it is made, which is before its memory is filled."""
    stored_values = sum(tensor.numel() for tensor in state.values())
    values_left = _SLACK * stored_values + _SPARE_VALUES
    tensors_left = _SLACK * len(state) + _SPARE_TENSORS
    thread = threading.get_ident()

    def count(module: nn.Module, name: str, parameter: Tensor) -> None:
        nonlocal values_left, tensors_left
        if threading.get_ident() != thread or nn.parameter.is_lazy(parameter):
            return
        values_left -= parameter.numel()
        tensors_left -= 1
        if min(values_left, tensors_left) < 0:
            raise _TooLargeError

    try:
        with register_module_parameter_registration_hook(count):
            yield
    except _TooLargeError:
        raise GazezooError(f"{complaint}: that is far larger than its {stored_values:,} values.") from None
