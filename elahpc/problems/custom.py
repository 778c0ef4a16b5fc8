"""Users' own problems: an expensive function, or a factory of cheap ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from elahpc.errors import InputError, RunError
from elahpc.problems.bounds import check_bounds
from elahpc.problems.definition import Problem
from elahpc.user_code import UserCode, describe

Bounds = tuple[tuple[float, float], ...] | tuple[float, float]


def call(function: Callable[..., Any], x: np.ndarray, batch: bool) -> np.ndarray:
    """One call: with all of x (rows, dim) if `batch`, else with its only row. Returns y of shape (rows,)."""
    returned = function(x.copy() if batch else x[0].copy())
    y = np.asarray(returned)
    if y.dtype.kind not in "biuf" or y.size != len(x):
        wanted = f"{len(x)} numbers, one for each row" if batch else "one number"
        raise TypeError(f"the function must return {wanted}, but returned {returned!r:.80}")
    return y.astype(np.float64).reshape(len(x))


def _call_on_rows(name: str, function: Callable[..., Any], batch: bool, x: np.ndarray) -> np.ndarray:
    try:
        return np.concatenate([call(function, rows, batch) for rows in ([x] if batch else x[:, None])])
    except Exception as error:
        raise RunError(f"{name} raised {describe(error)}") from error


@dataclass(frozen=True)
class CustomProblem:
    name: str
    code: UserCode
    factory: bool
    """Whether `code(instance, dim)` makes the function, where otherwise it is the function."""
    bounds: Bounds | None
    batch: bool
    maximize: bool
    timeout: float | None
    """Seconds for one call."""

    def bounds_at(self, dim: int) -> np.ndarray:
        return np.array(np.broadcast_to(np.array(self.bounds), (dim, 2)), dtype=np.float64)

    def make(self, dim: int, instance: int) -> Problem:
        """The factory's problem. Without bounds in the study, it must have `.bounds`: pairs, or as in ioh."""
        factory, title = self.code.load(), f"{self.name} (instance {instance}, dim {dim})"
        try:
            function = factory(instance, dim)
        except Exception as error:
            raise InputError(f"the factory of {title} raised {describe(error)}") from error
        if not callable(function):
            raise InputError(f"the factory of {title} returned {function!r:.60}, which cannot be called")
        given = getattr(function, "bounds", None) if self.bounds is None else self.bounds
        try:
            bounds = check_bounds(given, dim)
        except InputError as error:
            raise InputError(f"{title} has no usable .bounds ({error}); give `bounds` in the study") from None
        return Problem(self.name, instance, bounds, partial(_call_on_rows, title, function, self.batch))
