"""Hashes that tell a user's feature from an edited version of it, or from one with other settings."""

import dis
import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from elahpc.user_code import UserCode

# Assignments and calls that change an object: `calls.append(1)`, `cache[key] = 1`, `self.count += 1`
_CHANGES = re.compile(
    r"(\w+)(?:\.(?:append|extend|insert|add|update|setdefault|pop|clear)\(|\[.*\]\s*[-+*/]?=(?!=))"
    r"|(\w+)\s*[-+*/]=|\.(\w+)\s*=(?!=)"
)


class Fingerprint(NamedTuple):
    source_hash: str
    """Of the source, and of the numbers, text, tuples, arrays and functions of its module that it uses."""
    full_hash: str
    """Of those and all other values that it uses, but for those that it changes, such as a cache."""

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Fingerprint":
        module = getattr(function, "__module__", None)
        return cls(*(_digest(_Walk(full).parts(function, module)) for full in (False, True)))


def _digest(parts: Iterator[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def _changed_names(code: Any) -> set[str]:
    """The names that a function assigns to or fills; for a class, those that its methods do after set-up."""
    if inspect.isclass(code):
        methods = inspect.getmembers(code, inspect.isfunction)
        return {name for key, method in methods if "init__" not in key for name in _changed_names(method)}
    with suppress(OSError, TypeError):
        changed = {name for names in _CHANGES.findall(inspect.getsource(code)) for name in names}
        return changed - (set(code.__code__.co_varnames) - set(inspect.signature(code).parameters))
    return set()


class _Walk:
    """Describes a value as text. Stores hold the hashes of that text, so it must stay as it is."""

    def __init__(self, full: bool) -> None:
        self._full, self._changed = full, set[str]()
        self._seen: dict[int, Any] = {}  # it keeps them alive, so that no id is used twice

    def parts(self, value: Any, module: str | None) -> Iterator[str]:
        if isinstance(value, (int, float, str, type(None))):
            yield repr(value)
        elif isinstance(value, np.ndarray):
            holds_objects = self._full and value.dtype.hasobject
            yield from self.parts(value.tolist(), module) if holds_objects else [_bytes_hash(value)]
        elif isinstance(value, tuple):
            for item in value:
                yield from self.parts(item, module)
        elif isinstance(value, partial):
            module = getattr(value.func, "__module__", None)
            yield from self.parts((value.func, value.args), module)
            yield from self._named(value.keywords.items(), module)
        elif id(value) not in self._seen:
            if callable(value) and getattr(value, "__module__", None) == module:
                self._seen[id(value)] = value
                yield from self._code(value, module)
            elif self._full:
                yield from self._other(value, module)

    def _code(self, value: Any, module: str | None) -> Iterator[str]:
        function = inspect.unwrap(value)
        code = getattr(function, "__code__", None)
        try:
            yield inspect.getsource(function if inspect.isroutine(function) else type(function))
        except (OSError, TypeError):  # typed at a prompt, or compiled
            yield code.co_code.hex() + repr(code.co_names) if code else UserCode(value).reference
            yield from self.parts(code.co_consts if code else (), module)
        if inspect.isfunction(function):
            self._changed |= _changed_names(function)
            defaults = function.__defaults__
            if defaults and self._full:
                names = function.__code__.co_varnames[: function.__code__.co_argcount][-len(defaults) :]
                defaults = tuple(
                    v for name, v in zip(names, defaults, strict=True) if name not in self._changed
                )
            yield from self.parts(defaults, module)
            used = inspect.getclosurevars(function)
            values = _globals_read(function) | (function.__kwdefaults__ or {}) if self._full else used.globals
            yield from self._named(sorted({**values, **used.nonlocals}.items()), module)
        elif self._full:
            yield from self._object(getattr(function, "__self__", function), module)

    def _named(self, values: Iterable[tuple[str, Any]], module: str | None) -> Iterator[str]:
        for name, value in values:
            yield repr(name)
            if not (self._full and name in self._changed):
                yield from self.parts(value, module)

    def _object(self, value: Any, module: str | None) -> Iterator[str]:
        """An object or a class of the user's own: its methods and its attributes."""
        kind = value if inspect.isclass(value) else type(value)
        self._changed |= _changed_names(kind)
        methods = {name: method for name, method in vars(kind).items() if inspect.isfunction(method)}
        names = [*vars(kind), *getattr(value, "__dict__", ())]
        attributes = {name: getattr(value, name, None) for name in names if not name.startswith("__")}
        yield from self._named(sorted((attributes | methods).items()), module)

    def _other(self, value: Any, module: str | None) -> Iterator[str]:
        if isinstance(value, ModuleType):
            return
        self._seen[id(value)] = value
        if isinstance(value, (Mapping, Set)):  # whose order differs between processes
            items = value.items() if isinstance(value, Mapping) else value
            yield from sorted(_digest(self.parts(item, module)) for item in items)
        elif isinstance(value, Sequence) and not isinstance(value, (range, bytes)):
            yield _digest(self.parts(tuple(value), module))
        elif isinstance(value, (pd.DataFrame, pd.Series)):
            yield _digest(self.parts(value.to_dict(), module))
        elif inspect.isroutine(value) or inspect.isclass(value) or isinstance(value, np.ufunc):
            yield value.__name__  # of a library, whose source changes with its version
        elif type(value).__module__ == module:
            yield from self._object(value, module)
        else:
            yield re.sub(r" at 0x\w+", "", repr(value))


def _bytes_hash(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()


def _globals_read(function: Any) -> dict[str, Any]:
    """With those of its comprehensions and inner functions, which `getclosurevars` misses."""
    names, pending = set[str](), [function.__code__]
    while pending:
        code = pending.pop()
        names |= {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
        pending += filter(inspect.iscode, code.co_consts)
    return {name: function.__globals__[name] for name in names if name in function.__globals__}
