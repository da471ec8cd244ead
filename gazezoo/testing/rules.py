"""Named rules, and those that every trainable part shares."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

M = TypeVar("M", bound=nn.Module)


class ContractError(AssertionError):
    """A part broke a rule of the contract.

    Args:
        rule: The rule's name, which is kept as the attribute `rule`.
        message: What the part did.

    Example:
        >>> gazezoo.testing.ContractError("shapes", "Its map has no channels.").rule
        'shapes'
    """

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


class Rules:
    """`with rules("shapes"):` blames that rule for whatever goes wrong inside."""

    def __init__(self, part: str) -> None:
        self.part = part
        self.kept: list[str] = []

    @contextmanager
    def __call__(self, rule: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
            raise ContractError(rule, f"{self.part} breaks the rule {rule!r}: {cause}") from error
        self.kept.append(rule)


def expect(holds: object, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def expect_shape(tensor: Tensor, shape: tuple[int, ...], what: str) -> None:
    expect(tensor.shape == shape, f"{what} has the shape {list(tensor.shape)}, not {list(shape)}.")


def same(a: Tensor, b: Tensor) -> bool:
    """Equal but for rounding, at whatever scale the values have."""
    return a.shape == b.shape and bool((a - b).abs().max() <= 1e-3 * b.abs().max())


def check_module(rules: Rules, make: Callable[[], M], run: Callable[[M, int], Tensor]) -> None:
    """`run(part, n)` gives the part's output for the first n of four fixed examples."""
    part = make().train()
    with rules("gradients"):
        output = run(part, 4)
        expect(output.isfinite().all(), "its output is not finite.")
        expect(output.requires_grad, "no gradient can flow through it.")
        (output * torch.randn_like(output)).sum().backward()
        for name, parameter in part.named_parameters():
            if parameter.grad is None:
                expect(not parameter.requires_grad, f"{name} gets no gradient. Use it, or remove it.")
            else:
                expect(parameter.grad.isfinite().all(), f"{name}'s gradient is not finite.")
    part.eval()
    with torch.no_grad():
        with rules("eval mode"):
            before = copy.deepcopy(part.state_dict())
            output = run(part, 4)
            expect(torch.equal(output, run(part, 4)), "the same input gives two different outputs.")
            expect(all(torch.equal(v, before[k]) for k, v in part.state_dict().items()), "it changes its own state.")
        with rules("batch independence"):
            expect(same(run(part, 1), output[:1]), "a sample's result depends on the others in its batch.")
        with rules("save and load"):
            other = make().eval()
            saved = save({key: tensor.contiguous().clone() for key, tensor in part.state_dict().items()})
            other.load_state_dict(load(saved))
            expect(
                same(run(other, 4), output), "a reloaded copy answers otherwise. Keep state in parameters or buffers."
            )
