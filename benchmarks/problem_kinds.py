"""Problems with constraints, several objectives and mixed variables, made from lists of plain functions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elahpc.features.constraints import Constraints
from elahpc.features.encoding import mixed_sample
from elahpc.features.sample import Sample
from elahpc.problems.definition import Problem
from elahpc.problems.space import Space
from elahpc.sampling.designs import to_bounds

_FEASIBLE = (0.1, 0.3, 0.5, 0.8)
_SECOND, _THIRD, _CONSTRAINTS = 7, 13, (5, 11, 17)  # places further on in the list
_LABELS = ("c", "a", "d", "b")
_CELLS = np.array([2, 0, 3, 1])  # where in its range a function sees each label


@dataclass(frozen=True)
class Functions:
    problems: list[Problem]

    def __call__(self, unit: np.ndarray) -> np.ndarray:
        """(functions, rows). Each function's domain is mapped to the unit box, so that all share one X."""
        return np.array([problem(to_bounds(unit, problem.bounds)) for problem in self.problems])

    @cached_property
    def typical(self) -> np.ndarray:
        """Values on points of their own, which place the constraints."""
        return self(np.random.default_rng(0).random((2000, len(self.problems[0].bounds))))

    def constraints(self, y: np.ndarray, index: int) -> Constraints:
        """One to three other functions, each under a limit that leaves about a set share feasible in all."""
        others = (index + np.array(_CONSTRAINTS[: 1 + index // 2 % 3])) % len(y)
        share = _FEASIBLE[index // 6 % len(_FEASIBLE)] ** (1 / len(others))
        return Constraints(y[others].T - np.quantile(self.typical[others], share, axis=1))


def _space(dim: int, all_discrete: bool) -> Space:
    """In turn: categorical, real, integer, and real but conditional on the first."""
    kinds = [
        {"choices": _LABELS},
        {"low": 0, "high": 15, "integer": True} if all_discrete else (0, 1),
        {"low": 0, "high": 7, "integer": True},
        {"low": 0, "high": 1, "integer": all_discrete, "when": {"x0": _LABELS[:2]}},
    ]
    return Space.of({f"x{column}": kinds[column % len(kinds)] for column in range(dim)})


def _as_seen(space: Space, numbers: np.ndarray) -> np.ndarray:
    """In the unit box: the middle of a discrete value's cell, and 0.5 where a variable is inactive."""
    columns = []
    for variable, column in zip(space.variables, numbers.T, strict=True):
        column = _CELLS[column.astype(int)] if variable.is_categorical else column
        columns.append((column + 0.5) / (variable.ends[1] + 1) if variable.is_discrete else column)
    return np.where(space.active(numbers), np.column_stack(columns), 0.5)


@dataclass(frozen=True)
class Kind:
    mixed: bool = False
    constraints: bool = False
    objectives: float = 0
    """The share of the problems that have several: 0, 0.5 or 1. One in four of those has three."""

    def sample(self, functions: Functions, unit: np.ndarray, n: int) -> Sample:
        """At `n` = 100 rows per variable and D > 2, mixed variables are all discrete."""
        dim = unit.shape[1]
        if self.mixed:
            numbers = (space := _space(dim, n == 100 and dim > 2)).decode(unit)
            sample = mixed_sample(space, numbers, functions(_as_seen(space, numbers)))
        else:
            bounds = np.full((dim, 2), (-5.0, 5.0))
            sample = Sample(to_bounds(unit, bounds), functions(unit), bounds)
        y, indices = sample.y, range(len(sample.y))
        if self.constraints:
            sample = replace(sample, constraints=tuple(functions.constraints(y, index) for index in indices))
        if self.objectives:
            sample = replace(sample, objectives=tuple(self._objectives(y, index) for index in indices))
        return sample

    def _objectives(self, y: np.ndarray, index: int) -> np.ndarray | None:
        if self.objectives < 1 and index % 2 == 0:
            return None
        columns = np.array([0, _SECOND, _THIRD][: 2 + (index % 8 in (3, 6))])
        return np.ascontiguousarray(y[(index + columns) % len(y)].T)


PLAIN = Kind()
