"""Users' own functions: how they are named and imported."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module, invalidate_caches
from typing import Any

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
