"""The table of suites, and the way from a label to a problem."""

from collections.abc import Iterable
from functools import lru_cache, partial
from numbers import Integral

import numpy as np

from elahpc.errors import InputError, unknown
from elahpc.problems.definition import Benchmark, Folder, Problem, ProblemList, Suite
from elahpc.problems.labels import labels_called
from elahpc.problems.outputs import Outputs
from elahpc.problems.space import Space
from elahpc.problems.suites import bbob, cec, cec2015, classic, coco, lang2021

SUITES: dict[str, Suite | ProblemList] = {
    "bbob": bbob.BBOB,
    "mabbob": bbob.MABBOB,
    "bbob-mixint": coco.MIXINT,
    "bbob-constrained": coco.CONSTRAINED,
    "bbob-biobj": coco.BIOBJ,
    "cec2013": cec.CEC2013,
    "cec2014": cec.CEC2014,
    "cec2015": cec2015.CEC2015,
    "cec2015_seeded": cec2015.CEC2015_SEEDED,
    "cec2017": cec.CEC2017,
    "classic": classic.CLASSIC,
    "lang2021_suite": lang2021.SUITE,
}

_BENCHMARKS = {
    f"{name}.{short}": benchmark
    for name, suite in SUITES.items()
    if isinstance(suite, Suite)
    for short, benchmark in suite.benchmarks.items()
}


def problem(label: str, dim: int, instance: int = 1, *, data: Folder = None) -> Problem:
    """A benchmark problem.

    Parameters
    ----------
    label
        Its suite and function, such as "bbob.f08". `elahpc list problems` shows all.
    dim
        The number of variables.
    instance
        From 1, in the suites that have instances.
    data
        The folder that holds the organisers' files, for the `cec2015` labels.

    Returns
    -------
    Problem
        Call it with one point, or with an array of shape (rows, dim). It has `label`, `instance`, `dim`,
        `bounds` of shape (dim, 2), `variables` if some are integers, `constraints(x)`, and the `optimum`
        (`x` and `y`) if its suite knows it. It can be pickled.

    Examples
    --------
    >>> import elahpc
    >>> sphere = elahpc.problem("classic.sphere", dim=2)
    >>> sphere([3, 4])
    25.0
    """
    benchmark = _benchmark(label)
    if not (_is_integer(dim) and allows(label, dim)):
        raise InputError(f"{label} is defined at dim {dims_in_words(label)}, not at {dim!r}")
    _check_instance(label, instance)
    benchmark.check(data)
    dim, instance = int(dim), int(instance)
    return Problem(
        label,
        instance,
        bounds_of(label, dim),
        benchmark.build(dim, instance, data),
        outputs_of(label, dim),
        space_of(label, dim),
        benchmark.optimum and partial(benchmark.optimum, dim, instance, data),
    )


def members(
    suite: str,
    functions: Iterable[int | str] | None = None,
    instances: Iterable[int] | None = None,
    data: Folder = None,
) -> list[tuple[str, int]]:
    """The (label, instance) pairs of a suite. `functions` are numbers, short names or labels."""
    if suite not in SUITES:
        raise unknown("suite", suite, SUITES)
    if data is not None and suite != "cec2015":
        raise InputError(f"only the suite 'cec2015' reads a data folder, and {suite!r} does not")
    if suite == "cec2015" and data is None:
        suite = "cec2015_seeded"
    found = SUITES[suite]
    if isinstance(found, ProblemList):
        return _from_list(suite, found, functions, instances)
    shorts = found.benchmarks if functions is None else [_short_name(suite, found, f) for f in functions]
    wanted = [1] if instances is None else list(instances)
    pairs = [(f"{suite}.{short}", instance) for short in shorts for instance in wanted]
    for pair in pairs:
        _check_instance(*pair)
    return list(dict.fromkeys((label, int(instance)) for label, instance in pairs))


def allows(label: str, dim: int) -> bool:
    """Whether the function is defined at this dimension."""
    return int(dim) in _benchmark(label).dims


def dims_in_words(label: str) -> str:
    dims = _benchmark(label).dims
    return f"{dims[0]} to {dims[-1]:,}" if isinstance(dims, range) else ", ".join(map(str, dims))


def bounds_of(label: str, dim: int) -> np.ndarray:
    if (space := space_of(label, dim)) is not None:
        return np.array(space.bounds, dtype=np.float64)
    return np.full((dim, 2), _benchmark(label).interval(dim), dtype=np.float64)


@lru_cache(maxsize=4096)
def outputs_of(label: str, dim: int) -> Outputs:
    return _benchmark(label).outputs(dim)


@lru_cache(maxsize=4096)
def space_of(label: str, dim: int) -> Space | None:
    return _benchmark(label).space(dim)


def seconds_per_point(label: str, dim: int) -> float:
    return _benchmark(label).seconds(dim)


def check_installed(label: str, data: Folder = None) -> None:
    """Refuse a function whose package or data files are missing."""
    _benchmark(label).check(data)


def _benchmark(label: str) -> Benchmark:
    if not isinstance(label, str) or label not in _BENCHMARKS:
        raise unknown("function", label, _BENCHMARKS)
    return _BENCHMARKS[label]


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _check_instance(label: str, instance: int) -> None:
    last = _BENCHMARKS[label].instances
    if not (_is_integer(instance) and 1 <= instance <= last):
        offered = "only instance 1" if last == 1 else f"instances 1 to {last:,}"
        raise InputError(f"{label} has {offered}, not {instance!r}")


def _short_name(name: str, suite: Suite, function: int | str) -> str:
    short = str(function).removeprefix(f"{name}.").removeprefix(f"{name.removesuffix('_seeded')}.")
    if found := labels_called(short, suite.benchmarks, suite.numbers):
        return found[0]
    if short.isdecimal():
        nearest = min(suite.numbers, key=lambda number: abs(number - int(short)))
        raise InputError(f"{name} has no function {function}; the nearest is {nearest}")
    raise unknown(f"{name} function", function, suite.benchmarks)


def _from_list(
    name: str, listed: ProblemList, functions: Iterable[int | str] | None, instances: Iterable[int] | None
) -> list[tuple[str, int]]:
    if instances is not None:
        raise InputError(f"the suite {name!r} fixes its own instances; leave `instances` out")
    if functions is None:
        return list(listed.members)
    instance_of, labels = dict(listed.members), list[str]()
    numbers = dict(enumerate(instance_of, start=1))  # a bare number is a position in the list
    for function in functions:
        if not (
            found := labels_called(function, instance_of, numbers if str(function).isdecimal() else None)
        ):
            raise unknown(f"{name} function", function, instance_of)
        labels += found
    return [(label, instance_of[label]) for label in dict.fromkeys(labels)]
