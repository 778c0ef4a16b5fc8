"""All that a user gives for one sample, checked once, and the `Sample` that it becomes."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.features.constraints import Constraints
from elahpc.features.family import Need
from elahpc.features.mixed_variables import Mixed
from elahpc.features.sample import Sample, box_around, to_unit
from elahpc.features.user_input.arrays import check_shapes, columns_beside
from elahpc.features.user_input.declarations import declared_points
from elahpc.problems.bounds import check_bounds, check_widths
from elahpc.problems.outputs import TOLERANCE
from elahpc.problems.space import Space
from elahpc.problems.variables import Variable
from elahpc.sampling.seeds import stream

_SAYS_FEASIBLE = re.compile(r"(is_?)?(feasible|valid|ok|pass(ed|es)?|success)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class UserSample:
    """The rows in the user's units, and with the results' own signs."""

    x: np.ndarray
    """(rows, dim). A label is its position."""
    names: list[str]
    variables: list[Variable]
    """Empty if nothing is declared."""
    active: np.ndarray
    on_unit_box: bool
    """Whether features see X on the unit box, whatever `scale_x` says."""
    results: np.ndarray
    """(rows, columns): y for each problem, or the objectives of one."""
    objectives: tuple[str, ...]
    constraints: Constraints | None
    constraint_names: tuple[str, ...]

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any = None,
        variables: Any = None,
        objectives: Any = None,
        constraints: Any = None,
        equalities: Any = None,
        tolerance: float = TOLERANCE,
    ) -> Self:
        if (y is None) == (objectives is None):
            raise InputError("give y for one objective or `objectives` for several, and not both")
        if not (isinstance(tolerance, Real) and 0 <= tolerance < np.inf):
            raise InputError(f"tolerance must be a number from 0 up, not {tolerance!r}")
        points, what = declared_points(X, variables), "y" if objectives is None else "objectives"
        results, titles = columns_beside(X, objectives if y is None else y, what, "f")
        x, results = check_shapes(points.numbers, results, what)
        if objectives is not None and not 2 <= len(set(titles)) == len(titles):
            raise InputError(
                f"objectives need two or more columns of different names, not {', '.join(titles)}"
            )
        limits, labels = _constraints(X, x, constraints, equalities, float(tolerance))
        return cls(x, *points[1:], results, tuple(titles) if y is None else (), limits, labels)

    @property
    def available(self) -> list[Need]:
        has: dict[Need, bool] = {"objectives": bool(self.objectives), "constraints": bool(self.constraints)}
        return [need for need, there in has.items() if there]

    @property
    def is_mixed(self) -> bool:
        """Whether a variable is discrete, or inactive in some rows."""
        return any(variable.is_discrete for variable in self.variables) or not self.active.all()

    @property
    def space(self) -> Space:
        """Only if there are `variables`, and after `within`."""
        return Space(tuple(self.names), tuple(self.variables))

    def feasible(self) -> np.ndarray:
        """Without constraints, every row is."""
        return self.constraints.feasible() if self.constraints else np.ones(len(self.x), dtype=bool)

    def faults(self) -> dict[str, np.ndarray]:
        """The rows that cannot be used, by what is not finite in them. An infeasible row needs no result."""
        lacking = ~np.isfinite(self.results).all(axis=1)
        found = {"X": (~np.isfinite(self.x) & (self.active | np.isinf(self.x))).any(axis=1)}
        if self.constraints is not None:
            found["a constraint"] = ~np.isfinite(self.constraints.values).all(axis=1)
            lacking &= self.constraints.feasible()
        return found | {"an objective" if self.objectives else "y": lacking}

    def take(self, rows: np.ndarray) -> Self:
        limits = self.constraints and self.constraints.take(rows)
        return replace(
            self, x=self.x[rows], active=self.active[rows], results=self.results[rows], constraints=limits
        )

    def within(self, bounds: Any, seed: int) -> tuple[Self, np.ndarray, list[str]]:
        """The sample with no empty cell, its bounds (dim, 2), and the variables dropped for having one value.

        An inactive cell gets a random value, so that the variable is present and has no effect.
        """
        if not self.variables:
            return self, _box(box_around(self.x), bounds, self.names), []
        seen = [np.unique(column[~np.isnan(column)]) for column in self.x.T]
        box = _box(np.array([one[[0, -1]] if len(one) > 1 else (1, 2) for one in seen]), bounds, self.names)
        if not (kept := [column for column, values in enumerate(seen) if len(values) > 1]):
            raise InputError("every variable has the same value in all rows")
        variables = []
        for column in kept:
            name, variable = self.names[column], self.variables[column]
            if variable.is_categorical and len(seen[column]) > len(self.x) / 2:
                raise InputError(
                    f"{name} has {len(seen[column]):,} labels in {len(self.x):,} rows, so it is an "
                    "identifier rather than a categorical variable; leave it out"
                )
            ends = {} if variable.is_complete else {"low": box[column, 0], "high": box[column, 1]}
            variables.append(Variable.of(name, variable.model_dump(exclude_defaults=True) | ends))
        space, x = Space(tuple(self.names[column] for column in kept), tuple(variables)), self.x[:, kept]
        drawn = space.decode(stream(seed, "inactive", space.dim, len(x), 0).random(x.shape))
        filled = replace(
            self,
            x=np.where(np.isnan(x), drawn, x),
            names=list(space.names),
            variables=variables,
            active=self.active[:, kept],
        )
        return filled, space.bounds, [name for column, name in enumerate(self.names) if column not in kept]

    def table(self) -> pd.DataFrame:
        """X with its labels, and with inactive cells empty. Only after `within`."""
        if self.variables:
            return self.space.table(self.x, self.active)
        return pd.DataFrame(self.x, columns=self.names)

    def points_as_run(self) -> np.ndarray:
        """X with the same number in every inactive cell, so that repeated points are equal rows."""
        return np.where(self.active, self.x, np.inf)

    def unit(self, box: np.ndarray) -> np.ndarray:
        """X on the unit box, with labels evenly spaced. Only after `within`."""
        if self.variables:
            return self.space.encode(self.x)
        return to_unit(self.x, box)

    def costs(self, maximize: Any) -> np.ndarray:
        """The results, turned so that lower is better. Where one objective is not finite, all are NaN."""
        finite = np.isfinite(self.results)
        finite = finite.all(axis=1, keepdims=True) if self.objectives else finite
        return np.where(finite, self.results * np.where(maximized(maximize, self.objectives), -1, 1), np.nan)

    def sample(self, box: np.ndarray, scale_x: str, maximize: Any) -> Sample:
        """Only after `within`, which gives the box."""
        x, costs = self.x, self.costs(maximize)
        if self.on_unit_box or scale_x == "minmax":
            x, box = self.unit(box), np.full(box.shape, (0.0, 1.0))
        y = np.array((costs[:, :1] if self.objectives else costs).T, order="C")
        return Sample(
            np.array(x, order="C"),
            y,
            box,
            mixed=Mixed(tuple(self.variables), self.x, self.active) if self.variables else None,
            objectives=(np.array(costs, order="C"),) if self.objectives else (),
            constraints=(self.constraints,) * len(y) if self.constraints else (),
            maximized=(maximized(maximize, self.objectives),) * len(y),
        )


def maximized(maximize: Any, objectives: Sequence[str]) -> list[bool]:
    """For each objective, or once for y. `maximize` is a flag for all, one for each, or their names."""
    if maximize is None or isinstance(maximize, (bool, np.bool_, int)):
        return [bool(maximize)] * max(1, len(objectives))
    items = [maximize] if isinstance(maximize, str) or not np.iterable(maximize) else list(maximize)
    if objectives and all(isinstance(item, str) for item in items):
        if strays := [item for item in items if item not in objectives]:
            raise unknown("objective to maximize", strays[0], objectives)
        return [name in items for name in objectives]
    if len(items) != len(objectives) or not all(isinstance(item, (bool, np.bool_)) for item in items):
        raise InputError(
            f"maximize must be True or False or, with several objectives, their names or a flag for each; "
            f"not {maximize!r:.60}"
        )
    return [bool(item) for item in items] or [False]


def _constraints(
    X: Any, x: np.ndarray, inequalities: Any, equalities: Any, tolerance: float
) -> tuple[Constraints | None, tuple[str, ...]]:
    parts, names = [np.empty((len(x), 0))], []
    for given, what, letter in ((inequalities, "constraints", "g"), (equalities, "equalities", "h")):
        if given is not None:
            values, titles = columns_beside(X, given, what, letter)
            parts.append(check_shapes(x, values, what)[1])
            names += titles
    if not names:
        return None, ()
    values = np.hstack(parts)
    for name, column in zip(names, values.T, strict=True):
        if _SAYS_FEASIBLE.fullmatch(name) and np.isin(column, (0, 1)).all():
            warnings.warn(
                f"the constraint {name!r} counts as violated where it is True; if True means "
                "feasible, give its opposite",
                stacklevel=4,
            )
    return Constraints(values, 0 if equalities is None else parts[-1].shape[1], tolerance), tuple(names)


def _box(box: np.ndarray, bounds: Any, names: list[str]) -> np.ndarray:
    """The `bounds`, with the `box` around the rows for variables that they leave out."""
    check_widths(box, names)
    if bounds is None:
        return box
    is_table = isinstance(bounds, pd.DataFrame) or (isinstance(bounds, pd.Series) and bounds.dtype != object)
    if hasattr(bounds, "keys") and not is_table:
        known = {name.casefold(): name for name in names} | {name: name for name in names}
        named = {}
        for name, pair in bounds.items():
            if (variable := known.get(str(name)) or known.get(str(name).casefold())) is None:
                raise unknown("variable", name, names)
            named[variable] = pair
        bounds = [named.get(name, own) for name, own in zip(names, box, strict=True)]
    return check_bounds(bounds, len(names), names)
