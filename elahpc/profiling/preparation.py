"""From a user's rows to the sample whose features are computed. Every step is one that they asked for."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.features.sample import Sample
from elahpc.features.user_input.arrays import check_scaling
from elahpc.features.user_input.user_sample import UserSample, maximized
from elahpc.profiling.crowding import spread_out
from elahpc.profiling.feasibility import feasible_shares

MAX_MAGNITUDE = 1e150
"""Squares of larger numbers overflow."""


@dataclass(frozen=True)
class Treatment:
    """What to do to a sample first. `profile` explains each field."""

    maximize: Any = False
    bounds: Any = None
    scale_x: str = "none"
    scale_y: str = "none"
    penalty: float | None = None
    merge_repeats: bool = False
    thin: bool = False

    def __post_init__(self) -> None:
        check_scaling(self.scale_y)
        check_scaling(self.scale_x, "scale_x")
        if self.penalty is not None and not (np.isreal(self.penalty) and np.isfinite(self.penalty)):
            raise InputError(f"penalty must be a finite number, not {self.penalty!r}")


@dataclass(frozen=True, eq=False)
class Prepared:
    """The rows that are used."""

    given: UserSample
    bounds: np.ndarray
    treatment: Treatment
    positions: np.ndarray
    """Of the rows among those that the user gave."""
    left_out: dict[str, int]
    """The number of rows, by cause."""
    dropped: list[str]
    """The variables that have one value."""

    @cached_property
    def unit(self) -> np.ndarray:
        return self.given.unit(self.bounds)

    @cached_property
    def sample(self) -> Sample:
        return self.given.sample(self.bounds, self.treatment.scale_x, self.treatment.maximize)

    @property
    def is_scaled(self) -> bool:
        """Whether features see X on the unit box."""
        return self.given.on_unit_box or self.treatment.scale_x == "minmax"

    def finite_results(self) -> dict[str, np.ndarray]:
        """y, or each objective, by name, in the rows that have a result."""
        complete = self.given.results[~np.isnan(self.sample.y[0])]
        return dict(zip(self.given.objectives or ("y",), complete.T, strict=True))

    def record(self) -> dict[str, Any]:
        """The rows and settings that the values rest on, as plain data."""
        given = self.given
        bounds = dict(zip(given.names, self.bounds.tolist(), strict=True))
        record = {"rows": len(given.x), "left_out": self.left_out, **asdict(self.treatment), "bounds": bounds}
        if self.is_scaled:
            record["scale_x"] = "minmax"
        if given.variables:
            record["variables"] = given.space.plain()
        if given.objectives:
            record["objectives"] = list(given.objectives)
            record["maximize"] = maximized(self.treatment.maximize, given.objectives)
        if given.constraints:
            record["feasible"] = feasible_shares(given).to_dict("records")
        return record


def prepare(given: UserSample, treatment: Treatment, seed: int = 1) -> Prepared:
    if (columns := given.results.shape[1]) > 1 and not given.objectives:
        raise InputError(
            f"y must be one column, not {columns}; compute_features takes several problems, and `objectives` "
            "several objectives"
        )
    positions, left_out, total = np.arange(len(given.x)), dict[str, int](), len(given.x)

    def only(given: UserSample, rows: np.ndarray, cause: str) -> UserSample:
        nonlocal positions
        if lost := len(positions) - len(positions := positions[rows]):
            left_out[cause] = left_out.get(cause, 0) + lost
        return given.take(rows)

    def usable(given: UserSample, cause: str) -> UserSample:
        return only(given, ~np.any(list(given.faults().values()), axis=0), cause)

    given = usable(given, "failed")
    if treatment.penalty is not None:
        given = usable(replace(given, results=_without_penalty(given.results, treatment.penalty)), "penalty")
    if (rows := len(given.x)) < 2:
        raise InputError(f"features need at least 2 rows with a result, but {rows} of {total:,} have one")
    if (np.abs(given.x) > MAX_MAGNITUDE).any():
        raise InputError(f"X holds numbers over {MAX_MAGNITUDE:g}, which are too large to square")
    given, bounds, dropped = given.within(treatment.bounds, seed)
    if treatment.merge_repeats:
        given, first = _averaged(given)
        given = usable(only(given, first, "merged"), "failed")
    if treatment.thin:
        given = only(given, spread_out(given.unit(bounds) if given.variables else given.x), "thinned")
    return Prepared(given, bounds, treatment, positions, left_out, dropped)


def _without_penalty(results: np.ndarray, penalty: float) -> np.ndarray:
    """NaN at the penalty or beyond it, as seen from the other values."""
    columns = []
    for y in results.T:
        others = y[(y != penalty) & np.isfinite(y)]
        beyond = y <= penalty if len(others) and np.median(others) > penalty else y >= penalty
        columns.append(np.where(beyond, np.nan, y))
    return np.column_stack(columns)


def _averaged(given: UserSample) -> tuple[UserSample, np.ndarray]:
    """The sample with each point's mean results and constraints in all its rows, and its first rows."""
    _, first, groups = np.unique(given.points_as_run(), axis=0, return_index=True, return_inverse=True)

    def means(values: np.ndarray) -> np.ndarray:
        table = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
        return table.groupby(groups.ravel()).transform("mean").to_numpy()

    limits = given.constraints and given.constraints._replace(values=means(given.constraints.values))
    return replace(given, results=means(given.results), constraints=limits), np.sort(first)
