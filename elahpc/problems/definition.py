"""What a problem is, and what a suite of benchmark problems declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from elahpc.errors import InputError
from elahpc.limits import MAX_DIM
from elahpc.problems.labels import short_name

Evaluate = Callable[[np.ndarray], np.ndarray]
Folder = str | Path | None

MAX_INSTANCE = 100_000
_CALL_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class Problem:
    """A function to minimise within `bounds`, of shape (dim, 2). It can be pickled."""

    label: str
    instance: int
    bounds: np.ndarray = field(repr=False)
    evaluate: Evaluate = field(repr=False)
    """From C-contiguous float64 (rows, dim) to (rows,), with no checks."""

    @property
    def dim(self) -> int:
        return len(self.bounds)

    def __call__(self, x: ArrayLike) -> np.ndarray | float:
        """The value at one point of shape (dim,), or the values at points of shape (rows, dim)."""
        try:
            points = np.asarray(x, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label} takes an array of numbers: {error}") from error
        if points.ndim not in (1, 2) or points.shape[-1] != self.dim:
            raise InputError(
                f"{self.label} takes one point of shape ({self.dim},) or points of shape (rows, {self.dim}), "
                f"not shape {points.shape}"
            )
        if points.ndim == 1:
            return float(self.evaluate(points[None])[0])
        return self.evaluate(points) if len(points) else np.empty(0)


@dataclass(frozen=True)
class Benchmark:
    """One function of a suite, before a dimension and an instance are chosen."""

    build: Callable[[int, int, Folder], Evaluate]
    """From (dim, instance, data folder). The result can be pickled."""
    interval: Callable[[int], tuple[float, float]]
    """From dim to the bounds of every variable."""
    seconds: Callable[[int], float]
    """From dim to the rough cost of one point."""
    dims: Sequence[int] = range(2, MAX_DIM + 1)
    instances: int = 1
    check: Callable[[Folder], object] = lambda data: None
    """Raises an InputError if a package or a data file is missing."""


@dataclass(frozen=True)
class Suite:
    """Benchmarks by short name, with the numbers that they are published under."""

    description: str
    benchmarks: Mapping[str, Benchmark]
    numbers: Mapping[int, str]


def in_short_calls(function: Callable[[np.ndarray], ArrayLike], x: np.ndarray, seconds: float) -> np.ndarray:
    """y from a compiled function that takes about `seconds` for each row.

    Such a function holds Python's interpreter lock, and Dask gives up a worker that stays silent.
    """
    y, step = np.empty(len(x)), max(1, int(_CALL_SECONDS / seconds))
    for start in range(0, len(x), step):
        y[start : start + step] = function(x[start : start + step])
    return y


def numbered_suite(description: str, numbers: Sequence[int], benchmark: Callable[[int], Benchmark]) -> Suite:
    """A suite whose functions are named f01, f02 and so on."""
    names = {number: short_name(number) for number in numbers}
    return Suite(description, {name: benchmark(number) for number, name in names.items()}, names)


@dataclass(frozen=True)
class ProblemList:
    """A fixed list of (label, instance) from other suites."""

    description: str
    members: tuple[tuple[str, int], ...]
