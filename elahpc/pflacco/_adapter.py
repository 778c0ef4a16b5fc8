"""From pflacco's arguments to a family's, and from its outcomes to pflacco's dict."""

import time
import warnings
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, ParamSpec

import numpy as np

from elahpc.errors import InputError, RunError
from elahpc.features.batch import Batch
from elahpc.features.evaluating.evaluating_family import CALLS, EvaluatingFamily, Run
from elahpc.features.evaluating.function import Budget, Function
from elahpc.features.family import Family, Measured
from elahpc.features.reasons import EXPLANATIONS, Reason
from elahpc.features.sample import Sample, box_around
from elahpc.features.selection import Selection
from elahpc.features.user_input.arrays import check_shapes, real_numbers, refuse_rows
from elahpc.problems.bounds import check_bounds

Arguments = ParamSpec("Arguments")
Result = dict[str, Any]
Objective = Callable[[np.ndarray], float]

_COUNTS = (
    "number_of_peaks",
    "n_loc_opt.abs",
    "fun_evals.min",
    "fun_evals.max",
    "n_optima",
    "n_funnels",
    CALLS,
)


def timed(prefix: str) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Ends the result with the seconds that it took, unless it is all None."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def with_runtime(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            started, result = time.monotonic(), function(*arguments, **named)
            if any(value is not None for value in result.values()):
                result[f"{prefix}.costs_runtime"] = time.monotonic() - started
            return result

        return with_runtime

    return decorate


def global_random(seed: int | None) -> Any:
    """NumPy's global generator, which pflacco reseeds, so that what follows in a program is seeded too."""
    if seed is not None:
        np.random.seed(seed)  # noqa: NPY002
    return np.random


def box_of(dim: int, lower_bound: Any, upper_bound: Any) -> np.ndarray:
    if dim < 1:
        raise InputError(f"dim must be at least 1, not {dim}")
    ends = [real_numbers(bound, "a bound") for bound in (lower_bound, upper_bound)]
    if any(end.shape not in ((), (dim,)) for end in ends):
        raise InputError(f"lower_bound and upper_bound must each be a number, or a list of {dim}")
    return check_bounds(np.column_stack([np.broadcast_to(end, dim) for end in ends]), dim)


def points_of(X: Any, y: Any, minimize: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Finite x (rows, dim), and y (1, rows) in which lower is better."""
    x, values = check_shapes(real_numbers(X, "X"), real_numbers(y, "y"), "y")
    if values.shape[1] != 1:
        raise InputError(f"y must be one column, not {values.shape[1]}")
    for name, numbers in (("X", x), ("y", values)):
        if not np.isfinite(numbers).all():
            refuse_rows(name, ~np.isfinite(numbers).all(axis=1))
    return x, np.array(values.T if minimize else -values.T, order="C")


def sample_of(X: Any, y: Any, minimize: bool = True, bounds: tuple[Any, Any] | None = None) -> Sample:
    x, values = points_of(X, y, minimize)
    x = np.ascontiguousarray(x)
    return Sample(x, values, box_around(x) if bounds is None else box_of(x.shape[1], *bounds))


@lru_cache(maxsize=64)
def _keys(family: Family) -> dict[str, str]:
    """pflacco's key for each feature that it has, by the feature's name less its prefix."""
    return {
        feature.name.partition(".")[2]: feature.pflacco for feature in family.features() if feature.pflacco
    }


def result_of(family: Family, measured: Measured | Reason, none_for: Reason | None = None) -> Result:
    """A value that is missing is NaN, with a warning that says why; or None, where pflacco has that."""
    result, missing = dict[str, Any](), dict[Reason, list[str]]()
    for name, key in _keys(family).items():
        value = measured if isinstance(measured, Reason) else measured.get(name)
        if not isinstance(value, Reason):
            result |= {} if value is None else {key: int(value) if name in _COUNTS else float(value)}
        elif value is none_for:
            result[key] = None
        else:
            result[key] = np.nan
            missing.setdefault(value, []).append(key)
    for reason, keys in missing.items():
        warnings.warn(f"NaN for {', '.join(keys)}: {EXPLANATIONS[reason]}", stacklevel=2)
    return result


def computed(family: Family, sample: Sample, none_for: Reason | None = None) -> Result:
    names = tuple(f"{family.name}.{name}" for name in _keys(family))
    values, reasons, _ = Selection(names, (family,) * len(names)).compute(Batch.whole(sample))
    outcomes = zip(_keys(family), values.ravel().tolist(), reasons.ravel().tolist(), strict=True)
    return result_of(family, {name: Reason(code) or value for name, value, code in outcomes}, none_for)


def run_of(
    family: EvaluatingFamily,
    f: Objective,
    box: np.ndarray,
    seed: int | None,
    minimize: bool = True,
    sample: Sample | None = None,
) -> Run:
    x, y = (np.empty((0, len(box))), np.empty(0)) if sample is None else (sample.x, sample.y[0])
    if x.shape[1] != len(box):
        raise InputError(f"dim is {len(box)}, but X has {x.shape[1]} columns")
    if sample is not None and not sample.is_within_bounds:
        raise InputError(f"{family.name}: {EXPLANATIONS[Reason.OUTSIDE_BOUNDS]}")
    if reason := family.obstacle(*x.shape):
        raise InputError(f"{family.name}: {EXPLANATIONS[reason]}. {family.limits}")

    def evaluate(points: np.ndarray) -> np.ndarray:
        values = np.array([f(point) for point in points.copy()], dtype=np.float64).ravel()
        if len(values) != len(points):
            raise RunError(f"f must return one number for a point, not {len(values) // len(points)}")
        for point in points[~np.isfinite(values)]:
            raise RunError(f"f has no finite value at {point.tolist()}")
        return values

    function = Function(lambda *run: evaluate, box, Budget(), not minimize)
    return Run(family.name, function, evaluate, box, x, y, global_random(seed))


def with_calls(family: Family, run: Run, measured: Measured | Reason) -> Result:
    own = dict.fromkeys(_keys(family), measured) if isinstance(measured, Reason) else measured
    return result_of(family, {**own, CALLS: run.calls})
