"""What a function's instructions are, and which outside variables they write to."""

import dis
from collections import deque
from itertools import pairwise
from types import CodeType

_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "popleft", "remove", "setdefault", "update"}


def instructions(code: CodeType) -> list[dis.Instruction]:
    """Those that do something. Comments, docstrings and line numbers leave no trace in them."""
    return [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]


def operand(step: dis.Instruction, steps: list[dis.Instruction]) -> str:
    """An instruction's argument, in a form that depends on neither the layout of the source nor the process."""
    if step.opcode in dis.hasjrel:
        return str(sum(other.offset < step.argval for other in steps))
    if isinstance(step.argval, frozenset):
        return str(sorted(map(repr, step.argval)))
    return repr(step.argval)


class Writes:
    """Tells counters and caches, which code changes as it runs, from constants.

    A global or an outer variable is named `x`, and an attribute of a class or a module `.x`.
    """

    def __init__(self) -> None:
        self._rebound: set[str] = set()
        self._mutated: set[str] = set()
        self._keys: set[object] = set()

    def note(self, steps: list[dis.Instruction], outer: tuple[str, ...]) -> None:
        """Read one function's instructions. `outer` names the variables of the functions around it."""
        for before, step in pairwise(steps):
            if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in outer):
                self._rebound.add(step.argval)
            elif step.opname == "STORE_ATTR" and _is_shared(_target(step, steps)[0], outer):
                self._rebound.add(_variable(step))
            elif step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _MUTATORS:
                self._mutated.add(_variable(before))
            elif step.opname == "STORE_SUBSCR":
                self._mutated |= set(map(_variable, _target(step, steps)))
                self._keys |= {other.argval for other in steps if other.opname == "LOAD_CONST" and _within(other, step)}

    def constant_part(self, name: str, value: object) -> object:
        """`value` without what the code writes to. Of a dict, named entries such as settings stay."""
        if name in self._rebound:
            return None
        if name not in self._mutated or not isinstance(value, list | dict | set | deque):
            return value
        if not isinstance(value, dict):
            return None
        named = [key for key in value if isinstance(key, str) and key.isidentifier()]
        return {key: value[key] for key in named if key not in self._keys}


def _target(store: dis.Instruction, steps: list[dis.Instruction]) -> list[dis.Instruction]:
    """The instructions that name what is stored into, as `a.b` in `a.b[key] = value`. They start where it does."""
    return [step for step in steps if _start(step) == _start(store) and step.opname.startswith("LOAD_")] or [store]


def _is_shared(step: dis.Instruction, outer: tuple[str, ...]) -> bool:
    """Whether it loads something that outlives the call, such as a class. A local layer or `self` does not count."""
    return step.opname == "LOAD_GLOBAL" or step.argval == "cls" or step.argval in outer


def _variable(step: dis.Instruction) -> str:
    if step.opname.endswith("_ATTR"):
        return f".{step.argval}"
    return step.argval if step.opname.endswith(("_GLOBAL", "_DEREF")) else ""


def _start(step: dis.Instruction) -> tuple[int, int]:
    place = step.positions or dis.Positions()
    return place.lineno or 0, place.col_offset or 0


def _within(step: dis.Instruction, other: dis.Instruction) -> bool:
    """Whether `step` starts inside the source text of `other`."""
    place = other.positions or dis.Positions()
    return _start(other) <= _start(step) < (place.end_lineno or 0, place.end_col_offset or 0)
