"""COCO's suites with integers, with constraints and with two objectives, from `coco-experiment`."""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from elahpc.errors import import_extra
from elahpc.problems.definition import MAX_INSTANCE, Benchmark, Optimum, numbered_suite
from elahpc.problems.outputs import Outputs, numbered
from elahpc.problems.space import Space
from elahpc.problems.suites import bbob

_MIXINT, _CONSTRAINED, _BIOBJ = "bbob-mixint", "bbob-constrained", "bbob-biobj"
_DIMS = (2, 3, 5, 10, 20, 40)
_BOX = (-5.0, 5.0)  # bbob-biobj reports ±100, but its two parts are defined here
_BIOBJ_INSTANCES = 15  # COCO makes up later ones, from parts that depend on the dimension


def _package(suite: str) -> ModuleType:
    return import_extra("cocoex", "coco", f"the suite {suite}")


def _evaluate(suite: str, number: int, instance: int, x: np.ndarray) -> np.ndarray:
    """COCO's problems cannot be pickled and work in buffers of their own, so each call opens one."""
    options = f"dimensions: {x.shape[1]} function_indices: {number}"
    opened: Any = _package(suite).Suite(suite, f"instances: {instance}", options)
    function = opened.get_problem(0)
    try:
        objectives = function.number_of_objectives
        values = np.empty((len(x), objectives + function.number_of_constraints))
        for row, point in zip(values, np.array(x), strict=True):  # COCO refuses a read-only array
            row[:objectives] = function(point)
            if len(row) > objectives:
                row[objectives:] = function.constraint(point)
    finally:
        function.free()
        opened.free()
    return values if values.shape[1] > 1 else values[:, 0]


def _benchmark(suite: str, number: int, **declared: Any) -> Benchmark:
    usual: dict[str, Any] = {"dims": _DIMS, "instances": MAX_INSTANCE}
    return Benchmark(
        build=lambda dim, instance, data: partial(_evaluate, suite, number, instance),
        interval=lambda dim: _BOX,
        check=lambda data: _package(suite),
        **usual | declared,
    )


def _optimum_at(suite: str, number: int, instance: int, x: np.ndarray) -> Optimum:
    return Optimum(x, float(_evaluate(suite, number, instance, x[None]).flat[0]))


def _largest_integers(dim: int) -> np.ndarray:
    """Of the first four fifths of the variables, which start at 0."""
    return np.repeat([1, 3, 7, 15], dim // 5)


def _mixint_space(dim: int) -> Space:
    integers = [{"low": 0, "high": high, "integer": True} for high in _largest_integers(dim).tolist()]
    return Space.of(dict(zip(numbered("x", dim), integers + [_BOX] * (dim // 5), strict=True)))


def _mixint_optimum(number: int, dim: int, instance: int, data: object) -> Optimum:
    """The values of an integer cut [-4, 4] into equal steps, shifted so that one meets BBOB's optimum."""
    x, largest = np.array(bbob.optimum(number, dim, instance).x), _largest_integers(dim)
    steps = (x[: len(largest)] + 4) * (largest + 2) / 8 - 1
    x[: len(largest)] = np.floor(steps + 0.5).clip(0, largest)
    return _optimum_at(_MIXINT, number, instance, x)


def _mixint(number: int) -> Benchmark:
    return _benchmark(
        _MIXINT,
        number,
        seconds=lambda dim: 1e-6 + bbob.seconds(number, dim),
        dims=(5, 10, 20, 40, 80, 160),
        space=_mixint_space,
        optimum=partial(_mixint_optimum, number),
    )


def _constraint_count(number: int, dim: int) -> int:
    """Each objective comes with six numbers of active constraints, and half as many inactive ones."""
    active = (1, 2, 6, 6 + dim // 2, 6 + dim, 6 + 3 * dim)[(number - 1) % 6]
    return active + active // 2


def _bbob_uniforms(count: int, seed: int) -> np.ndarray:
    """BBOB's random numbers: the generator of Park and Miller, shuffled through a table of 32."""
    modulus = 2**31 - 1
    stream = [seed * pow(16807, power, modulus) % modulus for power in range(9, 41 + count)]
    table, drawn = stream[31::-1], [stream[31]]
    for following in stream[32:]:
        slot = drawn[-1] // (2**26 + 1)
        drawn.append(table[slot])
        table[slot] = following
    return np.array(drawn[1:]) / modulus


def _constrained_optimum(number: int, dim: int, instance: int, data: object) -> Optimum:
    """It is drawn as BBOB draws its own. `cocoex` tells it only by writing into the working folder."""
    x = 8 * np.floor(1e4 * _bbob_uniforms(dim, number + 10_000 * instance)) / 1e4 - 4
    return _optimum_at(_CONSTRAINED, number, instance, np.where(x == 0, -1e-5, x))


def _constrained(number: int) -> Benchmark:
    return _benchmark(
        _CONSTRAINED,
        number,
        seconds=lambda dim: 3e-6 + _constraint_count(number, dim) * (4e-7 + 9e-8 * dim),
        outputs=lambda dim: Outputs(inequalities=numbered("g", _constraint_count(number, dim))),
        optimum=partial(_constrained_optimum, number),
    )


def _biobj(number: int) -> Benchmark:
    return _benchmark(
        _BIOBJ,
        number,
        seconds=lambda dim: 2e-6 + 1.6e-7 * dim,
        instances=_BIOBJ_INSTANCES,
        outputs=lambda dim: Outputs(numbered("f", 2)),
    )


MIXINT = numbered_suite(
    "The 24 BBOB functions with four fifths of their variables integer", range(1, 25), _mixint
)
CONSTRAINED = numbered_suite(
    "Nine BBOB functions, each under six sets of constraints", range(1, 55), _constrained
)
BIOBJ = numbered_suite("The 55 pairs of ten BBOB functions, as two objectives", range(1, 56), _biobj)
