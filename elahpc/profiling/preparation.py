"""From a user's rows to the sample whose features are computed. Every step is one that they asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.features.inputs import SCALINGS, check_arrays, check_scaling
from elahpc.features.sample import Sample, box_around
from elahpc.problems.bounds import check_bounds, check_widths
from elahpc.profiling.crowding import spread_out

MAX_MAGNITUDE = 1e150
"""Squares of larger numbers overflow."""


@dataclass(frozen=True)
class Treatment:
    """What to do to a sample first. `profile` explains each field."""

    maximize: bool = False
    bounds: Any = None
    scale_x: str = "none"
    scale_y: str = "none"
    penalty: float | None = None
    merge_repeats: bool = False
    thin: bool = False

    def __post_init__(self) -> None:
        check_scaling(self.scale_y)
        if self.scale_x not in SCALINGS:
            raise unknown("scale_x", self.scale_x, SCALINGS)
        if self.penalty is not None and not (np.isreal(self.penalty) and np.isfinite(self.penalty)):
            raise InputError(f"penalty must be a finite number, not {self.penalty!r}")


@dataclass(frozen=True, eq=False)
class Prepared:
    """The rows that are used, in the user's units and with y's own sign."""

    x: np.ndarray
    y: np.ndarray
    bounds: np.ndarray
    variables: list[str]
    treatment: Treatment
    left_out: dict[str, int]
    """The number of rows, by cause."""

    @property
    def unit(self) -> np.ndarray:
        """X with its bounds mapped to [0, 1]."""
        widths = self.bounds[:, 1] - self.bounds[:, 0]
        return (self.x - self.bounds[:, 0]) / np.where(widths > 0, widths, 1.0)

    @property
    def cost(self) -> np.ndarray:
        """y, turned so that lower is better."""
        return -self.y if self.treatment.maximize else self.y

    def sample(self) -> Sample:
        if self.treatment.scale_x == "minmax":
            return Sample(self.unit, self.cost[None], np.full(self.bounds.shape, (0.0, 1.0)))
        return Sample(self.x, self.cost[None], self.bounds)


def prepare(X: Any, y: Any, treatment: Treatment) -> Prepared:
    x, results = check_arrays(X, y)
    if results.shape[1] > 1:
        raise InputError(f"y must be one column, not {results.shape[1]}; compute_features takes several")
    values, given = results[:, 0], len(x)
    variables = list(map(str, getattr(X, "columns", (f"x{index + 1}" for index in range(x.shape[1])))))

    counts = {}
    usable = np.isfinite(values) & np.isfinite(x).all(axis=1)
    counts["failed"], x, values = given - usable.sum(), x[usable], values[usable]
    if treatment.penalty is not None:
        usable = ~_penalised(values, treatment.penalty)
        counts["penalty"], x, values = len(x) - usable.sum(), x[usable], values[usable]
    if len(x) < 2:
        raise InputError(f"features need at least 2 rows with a result, but {len(x)} of {given:,} have one")
    if np.abs(x).max() > MAX_MAGNITUDE:
        raise InputError(f"X holds numbers over {MAX_MAGNITUDE:g}, which are too large to square")
    bounds = _box(x, treatment.bounds, variables)
    if treatment.merge_repeats:
        _, first, groups = np.unique(x, axis=0, return_index=True, return_inverse=True)
        means = pd.Series(values).groupby(first[groups.ravel()]).mean()
        counts["merged"], x, values = len(x) - len(means), x[means.index], means.to_numpy()
    if treatment.thin:
        kept = spread_out(x)
        counts["thinned"], x, values = len(x) - len(kept), x[kept], values[kept]
    left_out = {cause: int(count) for cause, count in counts.items() if count}
    return Prepared(np.array(x, order="C"), np.array(values), bounds, variables, treatment, left_out)


def _penalised(y: np.ndarray, penalty: float) -> np.ndarray:
    """The rows at the penalty or beyond it, as seen from the others."""
    others = y[y != penalty]
    return y <= penalty if len(others) and np.median(others) > penalty else y >= penalty


def _box(x: np.ndarray, bounds: Any, variables: list[str]) -> np.ndarray:
    box = box_around(x)
    check_widths(box, variables)
    if bounds is None:
        return box
    if hasattr(bounds, "keys") and not isinstance(bounds, pd.DataFrame):
        known = {name.casefold(): name for name in variables} | {name: name for name in variables}
        named = {}
        for name, pair in bounds.items():
            if (variable := known.get(str(name)) or known.get(str(name).casefold())) is None:
                raise unknown("variable", name, variables)
            named[variable] = pair
        bounds = [named.get(name, own) for name, own in zip(variables, box, strict=True)]
    return check_bounds(bounds, len(variables), variables)
