"""CEC 2013 from `pygmo`, and CEC 2014 and 2017 from `minionpy`."""

from functools import lru_cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from elahpc.errors import import_extra
from elahpc.problems.definition import Benchmark, Optimum, in_short_calls, numbered_suite

_DIMS_2013 = (2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100)
_DIMS = (2, 10, 20, 30, 50, 100)
# The organisers published no data for these functions at these dimensions.
_GAPS = {
    (2014, 2): (*range(17, 23), 29, 30),
    (2017, 2): (*range(11, 23), 29, 30),
    (2017, 20): (*range(11, 20), 29, 30),
}


def _package(year: int) -> ModuleType:
    if year == 2013:
        return import_extra("pygmo", "cec", "CEC 2013 (on other systems than Linux, from conda-forge)")
    return import_extra("minionpy", "cec", f"CEC {year} (which PyPI cannot supply for Linux on Arm)")


@lru_cache(maxsize=32)
def _pygmo_problem(number: int, dim: int) -> Any:
    pygmo = _package(2013)
    return pygmo.problem(pygmo.cec2013(number, dim))


def _evaluate(year: int, number: int, x: np.ndarray) -> np.ndarray:
    if year == 2013:
        return np.concatenate(list(map(_pygmo_problem(number, x.shape[1]).fitness, x)))
    # minionpy's two suites share state within a thread: only an object that has just been built is right.
    function = getattr(_package(year), f"CEC{year}Functions")(number, x.shape[1])
    return in_short_calls(lambda rows: function(rows.tolist()), x, _seconds(year, x.shape[1]))


def _seconds(year: int, dim: int) -> float:
    return {2013: 14e-7, 2014: 11e-7, 2017: 7e-7}[year] * dim * (1 + dim / 100)


def _optimum(year: int, number: int, *problem: object) -> Optimum:
    """Neither package tells its shifts. CEC 2013 counts from -1400 to 1400, and skips 0."""
    return Optimum(None, 100.0 * (number if year != 2013 else number - 15 + (number >= 15)))


def _benchmark(year: int, number: int) -> Benchmark:
    dims = _DIMS_2013 if year == 2013 else tuple(d for d in _DIMS if number not in _GAPS.get((year, d), ()))
    return Benchmark(
        build=lambda dim, instance, data: partial(_evaluate, year, number),
        interval=lambda dim: (-100.0, 100.0),
        seconds=partial(_seconds, year),
        dims=dims,
        check=lambda data: _package(year),
        optimum=partial(_optimum, year, number),
    )


CEC2013 = numbered_suite("The 28 functions of CEC 2013", range(1, 29), partial(_benchmark, 2013))
CEC2014 = numbered_suite("The 30 functions of CEC 2014", range(1, 31), partial(_benchmark, 2014))
CEC2017 = numbered_suite(
    "The 29 functions of CEC 2017, numbered 1 and 3 to 30", [1, *range(3, 31)], partial(_benchmark, 2017)
)
