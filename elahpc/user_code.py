"""Users' own functions: how they are named, imported and told apart from edited versions."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module, invalidate_caches
from typing import Any

import numpy as np

from elahpc.errors import InputError

REFERENCE = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


@dataclass(frozen=True)
class UserCode:
    """A callable, or `module:function` with the folders in which to look for the module as well."""

    target: str | Callable[..., Any]
    folders: tuple[str, ...] = ()

    @property
    def reference(self) -> str:
        if isinstance(self.target, str):
            return self.target
        function = self.target.func if isinstance(self.target, partial) else self.target
        name = getattr(function, "__name__", type(function).__name__).strip("<>")
        return f"{getattr(function, '__module__', None) or 'builtins'}:{name}"

    def load(self) -> Callable[..., Any]:
        if not isinstance(self.target, str):
            return self.target
        sys.path.extend(folder for folder in self.folders if folder not in sys.path)
        module, _, name = self.target.partition(":")
        if module not in sys.modules:
            invalidate_caches()
        try:
            function: Any = reduce(getattr, name.split("."), import_module(module))
        except Exception as error:
            raise InputError(f"cannot import {self.target!r}: {describe(error)}") from error
        if not callable(function):
            raise InputError(f"{self.target!r} is not a function")
        return function


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def source_hash(function: Callable[..., Any]) -> str:
    """Covers the function's source, and the plain values and functions of its module that it refers to."""
    parts = _parts(function, getattr(function, "__module__", None), set())
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def _parts(value: Any, module: str | None, seen: set[int]) -> Iterator[str]:
    if isinstance(value, (int, float, str, type(None))):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield hashlib.sha256(value.tobytes()).hexdigest()
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item, module, seen)
    elif isinstance(value, partial):
        yield from _parts((value.func, value.args, *value.keywords.items()), value.func.__module__, seen)
    elif callable(value) and id(value) not in seen and getattr(value, "__module__", None) == module:
        seen.add(id(value))
        function = inspect.unwrap(value)
        try:
            yield inspect.getsource(function if inspect.isroutine(function) else type(function))
        except (OSError, TypeError):  # typed at a prompt, or compiled
            code = getattr(function, "__code__", None)
            yield code.co_code.hex() + repr(code.co_names) if code else UserCode(value).reference
            yield from _parts(code.co_consts if code else (), module, seen)
        if inspect.isfunction(function):
            used = inspect.getclosurevars(function)
            values = sorted({**used.globals, **used.nonlocals}.items())
            yield from _parts((function.__defaults__, *values), module, seen)
