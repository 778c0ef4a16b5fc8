"""The 24 noiseless BBOB functions and their affine combinations, MA-BBOB, from `ioh`."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from elahpc.problems.definition import MAX_INSTANCE, Benchmark, Optimum, Suite, in_short_calls, numbered_suite

_AFFINE = 0  # stands where a function's number would


@lru_cache(maxsize=32)
def _ioh_problem(number: int, dim: int, instance: int) -> Any:
    """These objects cannot be pickled, so each process builds its own."""
    import ioh

    if number == _AFFINE:
        return ioh.problem.ManyAffine(instance, dim)
    return ioh.get_problem(number, instance=instance, dimension=dim, problem_class=ioh.ProblemClass.BBOB)


def _evaluate(number: int, instance: int, x: np.ndarray) -> np.ndarray:
    return in_short_calls(_ioh_problem(number, x.shape[1], instance), x, seconds(number, x.shape[1]))


def seconds(number: int, dim: int) -> float:
    weight = {_AFFINE: 10.0, 16: 3.0, 21: 3.0, 23: 2.0}.get(number, 1.0)
    return weight * (4e-7 + 1.5e-7 * dim + 2e-9 * dim**2)


def optimum(number: int, dim: int, instance: int, data: object = None) -> Optimum:
    known = _ioh_problem(number, dim, instance).optimum
    return Optimum(np.array(known.x), float(known.y))


def _benchmark(number: int) -> Benchmark:
    return Benchmark(
        build=lambda dim, instance, data: partial(_evaluate, number, instance),
        interval=lambda dim: (-5.0, 5.0),
        seconds=partial(seconds, number),
        instances=MAX_INSTANCE,
        optimum=partial(optimum, number),
    )


BBOB = numbered_suite("The 24 noiseless BBOB functions, with any instances", range(1, 25), _benchmark)
MABBOB = Suite(
    "MA-BBOB: each instance is another affine combination of BBOB functions",
    {"f01": _benchmark(_AFFINE)},
    {1: "f01"},
)
