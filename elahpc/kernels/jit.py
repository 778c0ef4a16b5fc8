"""How kernels are compiled: once, into a cache that works from a read-only installation too."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with the project's defaults.

    Numba does not notice that a cached kernel's callee in another file has changed. Kernels that call
    each other therefore share a file, but for the k-d entropy: after an edit there, delete `__pycache__`.
    """

    def compile_lazily(function: Function) -> Function:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(Function, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # neither the installation nor the home folder can hold a cache
            return cast(Function, numba.njit(**settings)(function))

    return compile_lazily
