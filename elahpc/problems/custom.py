"""Users' own problems: an expensive function, or a factory of cheap ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from elahpc.errors import InputError, RunError
from elahpc.problems.bounds import check_bounds
from elahpc.problems.calling import Signature
from elahpc.problems.definition import Problem
from elahpc.user_code import UserCode, describe

Bounds = tuple[tuple[float, float], ...] | tuple[float, float]


def call_on_rows(name: str, function: Callable[..., Any], signature: Signature, x: np.ndarray) -> np.ndarray:
    try:
        values = np.vstack(
            [signature.call(function, rows) for rows in ([x] if signature.batch else x[:, None])]
        )
    except Exception as error:
        raise RunError(f"{name} raised {describe(error)}") from error
    return values if signature.outputs.width > 1 else values[:, 0]


@dataclass(frozen=True)
class CustomProblem:
    name: str
    code: UserCode
    factory: bool
    """Whether `code(instance, dim)` makes the function, where otherwise it is the function."""
    bounds: Bounds | None
    """Those of its variables, if it declares any."""
    signature: Signature
    signs: tuple[float, ...]
    """For each objective, the factor that makes lower better."""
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
        try:
            given = getattr(function, "bounds", None)
            bounds = check_bounds(given, dim) if self.bounds is None else self.bounds_at(dim)
        except InputError as error:
            raise InputError(f"{title} has no usable .bounds ({error}); give `bounds` in the study") from None
        evaluate = partial(call_on_rows, title, function, self.signature)
        return Problem(self.name, instance, bounds, evaluate, self.signature.outputs, self.signature.space)
