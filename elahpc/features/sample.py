"""A sample, of one X and many y, and one replicate of it, with caches for the work that they share."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from elahpc.features.constraints import Constraints
from elahpc.features.evaluating.function import Function
from elahpc.features.mixed_variables import Mixed
from elahpc.kernels.order_statistics import stable_order
from elahpc.kernels.scaling import extreme_factors
from elahpc.sampling.seeds import stream

Result = TypeVar("Result")

BOUNDS_MARGIN = 1e-9
"""The share of its range by which rounding may put a variable outside its bounds."""


def box_around(x: np.ndarray) -> np.ndarray:
    """(dim, 2): each variable's least and greatest value."""
    columns = np.ascontiguousarray(x.T)  # NumPy reduces along short rows slowly
    return np.array([columns.min(axis=1), columns.max(axis=1)]).T.copy()


def to_unit(x: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    widths = bounds[:, 1] - bounds[:, 0]
    return (x - bounds[:, 0]) / np.where(widths > 0, widths, 1.0)


@dataclass(frozen=True, eq=False)
class Sample:
    """Finite x (rows, dim) and y (problems, rows), both C-contiguous float64, within bounds (dim, 2)."""

    x: np.ndarray
    y: np.ndarray
    bounds: np.ndarray
    unit: np.ndarray | None = None
    """The same points in the unit cube, if the bounds are a cube and the points came from there."""
    mixed: Mixed | None = None
    """The variables, if they are declared."""
    objectives: tuple[np.ndarray | None, ...] = ()
    """Empty, or for each problem its (rows, objectives), if it has several. Its y is then the first."""
    constraints: tuple[Constraints | None, ...] = ()
    """Empty, or those of each problem. In an infeasible row y may be NaN, and then all objectives are."""
    maximized: tuple[Sequence[bool], ...] = ()
    """Empty, or for each problem whether its objectives were negated. The flag for y comes first."""
    functions: tuple[Function | None, ...] = ()
    """Empty, or for each problem what gives y at further points, if anything can."""

    def is_maximized(self, problem: int) -> bool:
        return bool(self.maximized) and any(self.maximized[problem][:1])

    def objectives_of(self, problem: int) -> np.ndarray | None:
        return self.objectives[problem] if self.objectives else None

    def constraints_of(self, problem: int) -> Constraints | None:
        return self.constraints[problem] if self.constraints else None

    def of_problems(self, problems: np.ndarray) -> "Sample":
        def chosen(items: tuple) -> tuple:
            return items and tuple(items[problem] for problem in problems)

        return replace(
            self,
            y=self.y[problems],
            objectives=chosen(self.objectives),
            constraints=chosen(self.constraints),
            maximized=chosen(self.maximized),
            functions=chosen(self.functions),
        )

    def of_rows(self, rows: np.ndarray) -> "Sample":
        return replace(
            self,
            x=self.x[rows],
            y=self.y.take(rows, axis=1),
            unit=None if self.unit is None else self.unit[rows],
            mixed=self.mixed and self.mixed.take(rows),
            objectives=tuple(None if values is None else values[rows] for values in self.objectives),
            constraints=tuple(own and own.take(rows) for own in self.constraints),
        )

    @property
    def has_discrete(self) -> bool:
        return self.mixed is not None and bool(self.mixed.discrete)

    @property
    def needs_encoding(self) -> bool:
        """Whether its X, or the order of its rows, has to be settled for each replicate and y."""
        mixed = self.mixed
        return mixed is not None and not mixed.is_encoded and bool(mixed.categorical or not mixed.has_real)

    @cached_property
    def x_factor(self) -> float:
        """The `extreme_factors` of the widest variable."""
        return float(extreme_factors((box_around(self.x) @ (-0.5, 0.5)).max()))

    @cached_property
    def moderate_x(self) -> np.ndarray:
        """x over `x_factor`, for distances."""
        return self.x if self.x_factor == 1 else self.x / self.x_factor

    @property
    def points(self) -> np.ndarray:
        """x but for a shift and a factor, and the same for all cubes on one design."""
        return self.moderate_x if self.unit is None else self.unit

    @property
    def box_of_points(self) -> np.ndarray:
        """The bounds, in the units of `points`."""
        return self.bounds / self.x_factor if self.unit is None else np.full(self.bounds.shape, (0.0, 1.0))

    @cached_property
    def is_within_bounds(self) -> bool:
        """Of the real variables. The steps of the others are rounded, so that the last may pass 1."""
        unit = np.delete(self.unit_x, self.mixed.discrete, axis=1) if self.mixed else self.unit_x
        return bool(unit.min(initial=0) >= -BOUNDS_MARGIN and unit.max(initial=1) <= 1 + BOUNDS_MARGIN)

    @cached_property
    def unit_x(self) -> np.ndarray:
        """x with its bounds mapped to [0, 1]."""
        return to_unit(self.x, self.bounds) if self.unit is None else self.unit

    @cached_property
    def overflowing_y(self) -> np.ndarray:
        """The problems whose largest y minus their smallest is infinite."""
        with np.errstate(over="ignore"):
            return np.flatnonzero(np.isinf(np.ptp(self.y, axis=1)))

    @cached_property
    def x_order(self) -> np.ndarray:
        """(dim, rows): the rows by rising value of each variable."""
        return stable_order(self.x.T)

    @cached_property
    def y_order(self) -> np.ndarray:
        """(problems, rows): the rows from best to worst."""
        return stable_order(self.y)


@dataclass(frozen=True, eq=False)
class Replicate:
    """The rows of a sample, each `counts[row]` times, in their order, with repeats side by side.

    `x` and `y` spell those rows out.
    """

    sample: Sample
    counts: np.ndarray
    seed: int = 0
    number: int = -1
    """Its index along the replicate axis; -1 for the sample itself."""
    scale_y: str = "none"
    between_cubes: dict[Hashable, Any] = field(default_factory=dict)
    """One dictionary serves all replicates that have the same rows of one `Sample.unit`."""
    together: int = 1
    """How many replicates its batch has."""
    between_replicates: dict[Hashable, Any] = field(default_factory=dict)
    """One dictionary serves all of those."""

    @property
    def problems(self) -> int:
        return len(self.sample.y)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an outcome."""
        return (self.problems,)

    @property
    def dim(self) -> int:
        return self.sample.x.shape[1]

    @cached_property
    def size(self) -> int:
        """The number of rows, repeats included."""
        return int(self.counts.sum())

    @cached_property
    def rows(self) -> np.ndarray:
        every = np.arange(len(self.counts))
        return every if (self.counts == 1).all() else every.repeat(self.counts)

    @cached_property
    def x(self) -> np.ndarray:
        return self.sample.x[self.rows]

    @cached_property
    def unit_x(self) -> np.ndarray:
        return self.sample.unit_x.take(self.rows, axis=0)

    @cached_property
    def y(self) -> np.ndarray:
        y = self.sample.y.take(self.rows, axis=1)
        if self.scale_y == "minmax":
            y[self.sample.overflowing_y] /= 2
            y -= y.min(axis=1, keepdims=True)
            spans = y.max(axis=1, keepdims=True)
            y /= np.where(spans > 0, spans, 1.0)
        return y

    @cached_property
    def constant_y(self) -> np.ndarray:
        """(problems,): whether y takes one value."""
        return self.y.min(axis=1) == self.y.max(axis=1)

    @property
    def scale(self) -> float:
        """Turns a distance from `shared_between_cubes` into the units of X."""
        return self.sample.x_factor if self.sample.unit is None else float(np.ptp(self.sample.bounds[0]))

    def samples(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """X and y of each problem, as a user's own feature gets them."""
        for y in self.y:
            yield self.x, y

    def random(self, purpose: str) -> np.random.Generator:
        """A fresh generator: the same for every y, so that a value never depends on its companions."""
        return stream(self.seed, purpose, self.dim, self.size, self.number)

    def shared_between_cubes(self, compute: Callable[..., Result], *arguments: Hashable) -> Result:
        """`compute(self, points, *arguments)`, done once for all problems whose bounds are cubes.

        The points are `x` but for a shift and the factor `scale`. The result may depend on them and on
        `random`, and on nothing else in the replicate.
        """
        key = (compute, *arguments)
        if key not in self.between_cubes:
            if "points" not in self.between_cubes:
                self.between_cubes["points"] = self.sample.points.take(self.rows, axis=0)
            self.between_cubes[key] = compute(self, self.between_cubes["points"], *arguments)
        return self.between_cubes[key]
