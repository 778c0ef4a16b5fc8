"""What a problem is, and what a suite of benchmark problems declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from elahpc.errors import InputError
from elahpc.limits import MAX_DIM
from elahpc.problems.labels import short_name
from elahpc.problems.outputs import Outputs
from elahpc.problems.space import Space

Evaluate = Callable[[np.ndarray], np.ndarray]
Folder = str | Path | None

MAX_INSTANCE = 100_000
_CALL_SECONDS = 0.05


class Optimum(NamedTuple):
    """The least feasible y of a problem, and a point that has it if the suite tells one."""

    x: np.ndarray | None
    y: float


@dataclass(frozen=True, eq=False)
class Problem:
    """A function to minimise within `bounds`, of shape (dim, 2). It can be pickled."""

    label: str
    instance: int
    bounds: np.ndarray = field(repr=False)
    evaluate: Evaluate = field(repr=False)
    """From C-contiguous float64 (rows, dim) to (rows,), or to (rows, width) for more outputs; no checks."""
    outputs: Outputs = field(default=Outputs(), repr=False)
    space: Space | None = field(default=None, repr=False)
    """Its variables, unless they are all real and unnamed."""
    find_optimum: Callable[[], Optimum] | None = field(default=None, repr=False)

    @property
    def dim(self) -> int:
        return len(self.bounds)

    @property
    def variables(self) -> dict[str, Any] | None:
        """As `compute_features` takes them; None if `bounds` says all."""
        return None if self.space is None else self.space.plain()

    @property
    def optimum(self) -> Optimum | None:
        """None where its suite knows none."""
        return None if self.find_optimum is None else self.find_optimum()

    def __call__(self, x: ArrayLike) -> np.ndarray | float:
        """The value at one point of shape (dim,), or the values at points of shape (rows, dim).

        Several objectives lie along a last axis.
        """
        values = self._outputs_at(x)
        if self.outputs.has_several_objectives:
            return values[..., : len(self.outputs.objectives)]
        return float(values[0]) if values.ndim == 1 else values[:, 0]

    def constraints(self, x: ArrayLike) -> np.ndarray:
        """Of shape (constraints,) or (rows, constraints). A point is feasible where all are at most 0."""
        return self._outputs_at(x)[..., len(self.outputs.objectives) :]

    def _outputs_at(self, x: ArrayLike) -> np.ndarray:
        try:
            points = np.asarray(x, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label} takes an array of numbers: {error}") from error
        if points.ndim not in (1, 2) or points.shape[-1] != self.dim:
            raise InputError(
                f"{self.label} takes one point of shape ({self.dim},) or points of shape (rows, {self.dim}), "
                f"not shape {points.shape}"
            )
        values = self.evaluate(np.atleast_2d(points)) if len(points) else np.empty(0)
        return values.reshape(*points.shape[:-1], self.outputs.width)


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
    outputs: Callable[[int], Outputs] = lambda dim: Outputs()
    space: Callable[[int], Space | None] = lambda dim: None
    """From dim to its variables, which then give the bounds in place of `interval`."""
    optimum: Callable[[int, int, Folder], Optimum] | None = None
    """From what `build` takes. It can be pickled."""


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
