"""Follows every name from a class to its author's other classes, functions and constants.

It reads the code that is loaded, which also covers a notebook cell, and a file that was edited after it was
imported. It stops at installed libraries.
"""

import dis
import hashlib
import importlib.util
import inspect
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from pydantic import BaseModel

from gazezoo import registry
from gazezoo.config.bytecode import Writes, instructions, operand
from gazezoo.errors import GazezooError

#: Libraries that stay libraries when they are installed from a checkout.
_LIBRARIES = {"numpy", "pandas", "PIL", "pydantic", "timm", "torch", "torchvision"}
#: A number this near to the present time is taken for a reading of the clock.
_RECENT_SECONDS = 10**7


class CodeWalk:
    """Collects what can be reached from a class, as text."""

    def __init__(self, cls: type) -> None:
        self.instructions: list[str] = []
        #: By name, each value that the code reads.
        self.constants: dict[str, list[str]] = defaultdict(list)
        self._packages = {_package(base.__module__) for base in cls.__mro__}
        self._ours = registry.built_in_packages()
        # By id. Holding the objects keeps their ids from being used again.
        self._seen: dict[int, object] = {}
        self._waiting: deque[tuple[str, object]] = deque()
        self._writes = Writes()
        self.code(cls)

    def finish(self) -> None:
        """Read the values. A counter or a cache, which the code itself changes, is state and is left out."""
        while self._waiting:
            name, value = self._waiting.popleft()
            self._value(self._writes.constant_part(name, value), self.constants[name.lstrip(".")])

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
            # The overloads of a functools.singledispatch function.
            for overload in getattr(item, "registry", {}).values():
                self.code(overload)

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
        if issubclass(cls, BaseModel):
            for name, field in cls.model_fields.items():
                self._name(f".{name}", field.default_factory or field.default)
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
        if function.__defaults__ or function.__kwdefaults__:
            self._waiting.append((f"defaults of {function.__name__}", (function.__defaults__, function.__kwdefaults__)))
        self._bytecode(function.__code__, visible, function.__code__.co_freevars)

    def _bytecode(self, code: CodeType, visible: dict[str, Any], outer: tuple[str, ...]) -> None:
        """`visible` holds the globals, and the `outer` variables of the enclosing functions."""
        steps = instructions(code)
        self._writes.note(steps, outer)
        for index, step in enumerate(steps):
            if isinstance(step.argval, CodeType):
                self._bytecode(step.argval, visible, outer)
                continue
            self.instructions.append(f"{step.opname} {operand(step, steps)}")
            reads_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            reads_outer = step.opname == "LOAD_DEREF" and step.argval in outer
            if (reads_global or reads_outer) and step.argval in visible:
                self._dotted_name(step.argval, visible[step.argval], steps[index + 1 :])
            elif step.opname == "IMPORT_NAME":
                self._import(step.argval, visible, steps[index - 1].argval, steps[index - 2].argval)
        self._names_in_strings(steps, visible)

    def _dotted_name(self, name: str, value: object, following: list[dis.Instruction]) -> None:
        """Of a module, `module.member` follows only that member."""
        for step in following:
            is_member = step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in getattr(value, "__dict__", ())
            if not (isinstance(value, ModuleType) and self._is_authors(value.__name__) and is_member):
                break
            name = f".{step.argval}"
            value = vars(value)[step.argval]
        self._name(name, value)

    def _import(self, name: str, visible: dict[str, Any], members: Any, level: int) -> None:
        """Follow an import that stands inside a function."""
        if not (level or self._is_authors(name)):
            return
        with suppress(ImportError):
            module = __import__(name, visible, None, members or (), level)
            if not members:
                self._name(name, sys.modules[name])
            for member in members or ():
                self._name(f".{member}", getattr(module, member, None))

    def _names_in_strings(self, steps: list[dis.Instruction], visible: dict[str, Any]) -> None:
        """Code may be looked up by a string: among the globals, in a library's registry, or in ours."""
        literals = [step.argval for step in steps if step.opname == "LOAD_CONST"]
        variables = [visible.get(step.argval) for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")]
        spelt = [word for word in literals + variables if isinstance(word, str)]
        for word in spelt:
            if _is_code(visible.get(word)) and getattr(visible[word], "__module__", None) == visible.get("__name__"):
                self.code(visible[word])
        if any(step.argval == "create_part" for step in steps):
            for entry in registry.list_parts():
                if entry.provider != registry.BUILT_IN and {entry.name, f"{entry.provider}:{entry.name}"} & set(spelt):
                    with suppress(GazezooError):
                        self._name(entry.name, entry.load())

    def _name(self, name: str, value: object) -> None:
        if isinstance(value, ModuleType):
            self._module(value)
        elif _is_code(value):
            self.instructions.append(name)
            self.code(value)
        elif not name.lstrip(".").startswith("__"):
            self._waiting.append((name, value))

    def _module(self, module: ModuleType) -> None:
        """A module that is passed around may have any member read. Other modules are reached through its code."""
        self.instructions.append(_package(module.__name__))
        if self._is_authors(module.__name__) and self._first_visit(module):
            for name, member in sorted(vars(module).items()):
                if not isinstance(member, ModuleType):
                    self._name(f".{name}", member)

    def _value(self, value: Any, text: list[str]) -> None:
        """Add a description of `value` to `text`."""
        if isinstance(value, float) and abs(value - time.time()) < _RECENT_SECONDS:
            text.append("a time")
        elif isinstance(value, str | int | float | complex | None | torch.dtype | torch.device):
            text.append(repr(value))
        elif isinstance(value, bytes):
            text.append(hashlib.sha256(value).hexdigest())
        elif isinstance(value, PurePath):
            text.append(value.name)
        elif isinstance(value, ModuleType) or _is_code(value):
            self._name("", value)
        elif isinstance(value, list | tuple) and len(value) == 0:
            text.append("empty")
        elif not self._first_visit(value):
            text.append("again")
        elif isinstance(value, torch.Tensor):
            self._value(value.detach().cpu().double().numpy(), text)
        elif isinstance(value, set | frozenset):
            self._value(sorted(value, key=repr), text)
        elif isinstance(value, dict):
            self._value(list(value.items()), text)
        elif isinstance(value, list | tuple):
            text.append(f"{len(value)} items")
            for item in value:
                self._value(item, text)
        elif not getattr(value, "is_description", False):
            self._object(value, text)

    def _object(self, value: Any, text: list[str]) -> None:
        """Any other object is what pickle would keep of it. Its class is all that is known of a lock or a file."""
        self.code(type(value))
        with suppress(Exception):
            pickled = value.__reduce_ex__(4)
            self._value([list(item) if isinstance(item, Iterator) else item for item in pickled], text)


def _has_no_module(cls: type) -> bool:
    """A class that `exec` made names a module which does not hold it."""
    named = vars(cls).get("__module__")
    return named in ("abc", "builtins") and cls.__name__ not in vars(sys.modules[named])


def _is_code(value: object) -> bool:
    wraps = callable(value) and hasattr(value, "__wrapped__")
    return isinstance(value, type | torch.jit.ScriptFunction) or inspect.isroutine(value) or wraps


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
