"""Tells whether a part's code has changed.

A built-in part has a revision number. A third party's is known by the code that is loaded, which also covers
a notebook cell, and a file that was edited after it was imported. Starting at the part's class, this follows
every name to the author's other classes, functions and constants, and stops at installed libraries.
Comments, docstrings and line numbers make no difference.
"""

import dis
import hashlib
import importlib.util
import inspect
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch import nn

from gazezoo import registry
from gazezoo.config.document import Document
from gazezoo.config.specs import Part
from gazezoo.io.files import digest

#: Libraries that stay libraries when they are installed from a checkout.
_LIBRARIES = {"numpy", "pandas", "PIL", "pydantic", "timm", "torch", "torchvision"}
_MUTABLE = (list, dict, set, deque)
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "popleft", "remove", "setdefault", "update"}
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Fingerprint(Document):
    """What a part's code was. A built-in part has only its `revision`."""

    revision: int = 1
    #: A digest of the names and shapes of its tensors.
    tensors: str = ""
    #: A digest of its bytecode, which can be compared only within one version of `python`.
    instructions: str = ""
    #: A digest of the global and class-level values that it reads.
    constants: str = ""
    python: str = ""

    def differs_from(self, other: "Fingerprint") -> bool:
        """Whether the code is known to differ. Across Python versions, only revisions and tensors tell."""
        if self.python == other.python:
            return self != other
        return (self.revision, self.tensors) != (other.revision, other.tensors)


def fingerprint(made: object, part: Part, leaving_out: Iterable[object] = ()) -> Fingerprint:
    """Fingerprint the instance `made` of `part`, apart from the submodules in `leaving_out`."""
    revision = getattr(made, "revision", 1)
    if part.provider == registry.BUILT_IN:
        return Fingerprint(revision=revision)
    walk = _Walk(type(made))
    shapes = []
    for name, module in _submodules(made, leaving_out):
        # A layer or a function may have been chosen by a name that no code spells out.
        walk.code(type(module))
        for value in vars(module).values():
            if inspect.isroutine(value):
                walk.code(value)
        for key, tensor in [*module.named_parameters(name, recurse=False), *module.named_buffers(name, recurse=False)]:
            shapes.append((key, list(tensor.shape)))
    walk.finish()
    return Fingerprint(
        revision=revision,
        tensors=digest(shapes),
        instructions=digest(walk.instructions),
        constants=digest(walk.constants),
        python=_PYTHON,
    )


def _submodules(made: object, leaving_out: Iterable[object]) -> Iterator[tuple[str, nn.Module]]:
    if isinstance(made, nn.Module):
        yield from made.named_modules(memo={module for module in leaving_out if isinstance(module, nn.Module)})


class _Walk:
    """Collects what can be reached from a class, as two lists of text."""

    def __init__(self, cls: type) -> None:
        self.instructions: list[str] = []
        self.constants: list[str] = []
        self._packages = {_package(base.__module__) for base in cls.__mro__}
        self._ours = registry.built_in_packages()
        # By id. Holding the objects keeps their ids from being used again.
        self._seen: dict[int, object] = {}
        self._waiting: deque[tuple[str, object]] = deque()
        self._written: set[str] = set()
        self._rebound: set[str] = set()
        self.code(cls)

    def finish(self) -> None:
        """Read the values. A counter or a cache, which the code itself changes, is state and is left out."""
        while self._waiting:
            name, value = self._waiting.popleft()
            is_state = name in self._rebound or (name in self._written and isinstance(value, _MUTABLE))
            if not is_state:
                self.constants.append(name)
                self._value(value)

    def code(self, item: Any) -> None:
        """Note a class or something callable, and follow it if it is the author's."""
        self.instructions.append(str(getattr(item, "__name__", "")))
        if not self._first_visit(item):
            return
        if isinstance(item, type):
            self._class(item)
        elif isinstance(item, FunctionType) and self._is_authors(item.__globals__.get("__name__")):
            self._function(item)
        elif isinstance(item, MethodType):
            self.code(item.__func__)
        elif isinstance(item, torch.jit.ScriptFunction):
            self.instructions.append(str(item.code))
        if hasattr(item, "__wrapped__"):
            self.code(item.__wrapped__)

    def _first_visit(self, item: object) -> bool:
        first = id(item) not in self._seen
        self._seen[id(item)] = item
        return first

    def _is_authors(self, module_name: str | None) -> bool:
        """Whether a module is in the part's own package, or in no installed library."""
        package = _package(module_name)
        if package in self._ours or package in _LIBRARIES or package in sys.stdlib_module_names:
            return False
        if package in self._packages:
            return True
        return not {"site-packages", "dist-packages"} & set(PurePath(_location(package)).parts)

    def _class(self, cls: type) -> None:
        if not (self._is_authors(cls.__module__) or _has_no_module(cls)):
            if _package(cls.__module__) in self._ours:
                self.instructions.append(f"revision {getattr(cls, 'revision', 1)}")
            return
        for base in cls.__bases__:
            self.code(base)
        for name, member in sorted(vars(cls).items()):
            if isinstance(member, property):
                member = member.fget
            elif isinstance(member, cached_property):
                member = member.func
            if _is_code(member) or not name.startswith(("__", "_abc_")):
                self._name(f".{name}", member)

    def _function(self, function: FunctionType) -> None:
        visible = dict(function.__globals__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                visible[name] = cell.cell_contents
        self._waiting.append(("default arguments", (function.__defaults__, function.__kwdefaults__)))
        self._bytecode(function.__code__, visible, function.__code__.co_freevars)

    def _bytecode(self, code: CodeType, visible: dict[str, Any], outer: tuple[str, ...]) -> None:
        """`visible` holds the globals, and the `outer` variables of the enclosing functions."""
        steps = [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]
        words = [step.argval for step in steps if isinstance(step.argval, str)]
        self._note_writes(steps, outer)
        for index, step in enumerate(steps):
            if isinstance(step.argval, CodeType):
                self._bytecode(step.argval, visible, outer)
                continue
            self.instructions.append(f"{step.opname} {_operand(step, steps)}")
            reads_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            reads_outer = step.opname == "LOAD_DEREF" and step.argval in outer
            if (reads_global or reads_outer) and step.argval in visible:
                self._name(step.argval, visible[step.argval], words)
            elif step.opname == "IMPORT_NAME":
                self._import(step.argval, visible, steps[index - 1].argval, steps[index - 2].argval, words)

    def _note_writes(self, steps: list[dis.Instruction], outer: tuple[str, ...]) -> None:
        for before, step in pairwise(steps):
            rebinds_outer = step.opname == "STORE_DEREF" and step.argval in outer
            # `self.scale = ...` leaves a class's own `scale` as it was.
            rebinds_attribute = step.opname == "STORE_ATTR" and "self" not in str(before.argval)
            if step.opname == "STORE_GLOBAL" or rebinds_outer or rebinds_attribute:
                self._rebound.add(_variable(step))
            elif step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _MUTATORS:
                self._written.add(_variable(before))
            elif step.opname == "STORE_SUBSCR":
                # In `cache[key] = value`, the container starts where the whole target does.
                self._written |= {_variable(other) for other in steps if _start(other) == _start(step)}

    def _import(self, name: str, visible: dict[str, Any], members: Any, level: int, words: list[str]) -> None:
        """Follow an import that stands inside a function."""
        if level or self._is_authors(name):
            with suppress(ImportError):
                self._name(name, __import__(name, visible, None, members or (), level), words)

    def _name(self, name: str, value: object, words: Iterable[str] = ()) -> None:
        """Follow a name. Of a module, only the members among the reading function's `words` are followed."""
        if isinstance(value, ModuleType):
            self.instructions.append(_package(value.__name__))
            if self._is_authors(value.__name__):
                members = [word for word in dict.fromkeys(words) if word in vars(value)]
                for member in members:
                    self._name(f".{member}", vars(value)[member], [word for word in words if word != member])
        elif _is_code(value):
            self.instructions.append(name)
            self.code(value)
        elif not name.lstrip(".").startswith("__"):
            self._waiting.append((name, value))

    def _value(self, value: Any) -> None:
        if isinstance(value, str | int | float | complex | None | torch.dtype | torch.device):
            self.constants.append(repr(value))
        elif isinstance(value, bytes):
            self.constants.append(hashlib.sha256(value).hexdigest())
        elif isinstance(value, PurePath):
            self.constants.append(value.name)
        elif isinstance(value, ModuleType) or _is_code(value):
            self._name("", value)
        elif isinstance(value, list | tuple) and len(value) == 0:
            self.constants.append("empty")
        elif not self._first_visit(value):
            self.constants.append("again")
        elif isinstance(value, torch.Tensor):
            self._value(value.detach().cpu().double().numpy())
        elif isinstance(value, set | frozenset):
            self._value(sorted(value, key=repr))
        elif isinstance(value, dict):
            self._value(list(value.items()))
        elif isinstance(value, list | tuple):
            self.constants.append(f"{len(value)} items")
            for item in value:
                self._value(item)
        elif not getattr(value, "is_description", False):
            self._object(value)

    def _object(self, value: Any) -> None:
        """Any other object is what pickle would keep of it. Its class is all that is known of a lock or a file."""
        self.code(type(value))
        with suppress(Exception):
            pickled = value.__reduce_ex__(4)
            self._value([list(item) if isinstance(item, Iterator) else item for item in pickled])


def _has_no_module(cls: type) -> bool:
    """A class that `exec` made names a module which does not hold it."""
    made_in_python = "__module__" in vars(cls)
    return (
        made_in_python
        and cls.__module__ in ("abc", "builtins")
        and cls.__name__ not in vars(sys.modules[cls.__module__])
    )


def _is_code(value: object) -> bool:
    wraps = callable(value) and hasattr(value, "__wrapped__")
    return isinstance(value, type | torch.jit.ScriptFunction) or inspect.isroutine(value) or wraps


def _operand(step: dis.Instruction, steps: list[dis.Instruction]) -> str:
    """An instruction's argument, in a form that depends on neither the layout of the source nor the process."""
    if step.opcode in dis.hasjrel:
        return str(sum(other.offset < step.argval for other in steps))
    if isinstance(step.argval, frozenset):
        return str(sorted(map(repr, step.argval)))
    return repr(step.argval)


def _variable(step: dis.Instruction) -> str:
    """What an instruction names: `x` for a global or outer variable, `.x` for an attribute, and "" for a local."""
    if step.opname.endswith("_ATTR"):
        return f".{step.argval}"
    return step.argval if step.opname.endswith(("_GLOBAL", "_DEREF")) else ""


def _start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


def _location(package: str) -> str:
    """Where a top-level package is, without importing it."""
    if package in sys.modules:
        spec = getattr(sys.modules[package], "__spec__", None)
    else:
        spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or package == "__main__":
        return ""
    return spec.origin or next(iter(spec.submodule_search_locations or []), "")
