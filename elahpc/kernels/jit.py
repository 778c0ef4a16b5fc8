"""How kernels are compiled: on first use, once for each kind of processor, and never silently."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted

from elahpc.kernels.cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = "compiling kernels for this kind of processor, which takes some seconds the first time"
_KERNELS: set[Callable[..., Any]] = set()


@cache
def _say_once() -> None:
    logging.getLogger("elahpc").warning(COMPILING)


_announce: ContextVar[Callable[[], None]] = ContextVar("announce", default=_say_once)


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call this whenever this thread begins to compile a kernel, in place of the line on standard error."""
    token = _announce.set(announce)
    try:
        yield
    finally:
        _announce.reset(token)


class _Listener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func in _KERNELS:
            _announce.get()()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Listener())


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with the project's defaults and its cache."""

    def compile_lazily(function: Function) -> Function:
        settings: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        jitted = numba.njit(**settings)(function)
        if is_jitted(jitted):
            _KERNELS.add(function)
            keep_on_disk(jitted)
        return cast(Function, jitted)

    return compile_lazily
