"""The definitions of the learning-based suite of CEC 2015. z has shape (dim, rows)."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from elahpc.problems.suites import formulas as f
from elahpc.problems.suites.formulas import Formula, following, squares, total


def _schwefel(z: Array) -> Array:
    v = z + 420.9687462275036
    beyond = np.maximum(abs(v) - 500, 0)
    folded = np.where(beyond > 0, np.sign(v) * (500 - np.fmod(abs(v), 500)), v)
    return 418.9828872724338 * len(z) + f.schwefel(folded) + squares(beyond) / (1e4 * len(z))


def _scaffer(z: Array) -> Array:
    q = following(z)
    return total(f.schaffer(z, q, np.sin(np.sqrt(z**2 + q**2)) ** 2))


def _happy_cat(z: Array) -> Array:
    r, t = squares(z - 1), total(z - 1)
    return abs(r - len(z)) ** 0.25 + (r / 2 + t) / len(z) + 0.5


def _hgbat(z: Array) -> Array:
    r, t = squares(z - 1), total(z - 1)
    return abs(r**2 - t**2) ** 0.5 + (r / 2 + t) / len(z) + 0.5


def _katsuura(z: Array) -> Array:
    teeth = sum(abs(2.0**k * z - np.rint(2.0**k * z)) / 2.0**k for k in range(1, 33))
    return 10 / len(z) ** 2 * (f.product((1 + f.index(z) * teeth) ** (10 / len(z) ** 1.2)) - 1)


# Each base function, with the factor that its input gets first.
_BASES: dict[str, tuple[float, Formula]] = {
    "ackley": (1, f.ackley),
    "cigar": (1, f.bent_cigar),
    "elliptic": (1, f.elliptic),
    "griewank": (6, f.griewank),
    "griewank_rosenbrock": (0.05, lambda z: total(f.griewank_term(f.valley(z + 1, following(z) + 1)))),
    "happy_cat": (0.05, _happy_cat),
    "hgbat": (0.05, _hgbat),
    "katsuura": (0.05, _katsuura),
    "rastrigin": (0.0512, f.rastrigin),
    "rosenbrock": (0.02048, lambda z: total(f.valley(z[:-1] + 1, z[1:] + 1))),
    "scaffer": (1, _scaffer),
    "schwefel": (10, _schwefel),
    "weierstrass": (0.005, f.weierstrass),
}

# The tenths of the variables that each part of a hybrid gets.
HYBRIDS = {
    "hybrid_1": {"schwefel": 3, "rastrigin": 3, "elliptic": 4},
    "hybrid_2": {"griewank": 2, "weierstrass": 2, "rosenbrock": 3, "scaffer": 3},
    "hybrid_3": {"scaffer": 1, "hgbat": 2, "rosenbrock": 2, "schwefel": 2, "elliptic": 3},
}


class Term(NamedTuple):
    base: str
    factor: float = 1.0
    width: float = 1.0
    rotated: bool = True


def _terms(bases: str, factors: list[float], widths: list[float]) -> tuple[Term, ...]:
    return tuple(Term(*term) for term in zip(bases.split(), factors, widths, strict=True))


_SIMPLE = ("elliptic", "cigar", "ackley", "rastrigin", "schwefel", *HYBRIDS)
TERMS = {
    **{number: (Term(base),) for number, base in enumerate(_SIMPLE, start=1)},
    9: (Term("schwefel", 1, 20, rotated=False), Term("rastrigin", 1, 20), Term("hgbat", 1, 20)),
    10: _terms("hybrid_1 hybrid_2 hybrid_3", [1, 1, 1], [10, 30, 50]),
    11: _terms(
        "hgbat rastrigin schwefel weierstrass elliptic", [10, 10, 2.5, 25, 1e-6], [10, 10, 10, 20, 20]
    ),
    12: _terms(
        "schwefel rastrigin elliptic scaffer happy_cat", [2.5, 10, 1e-6, 10, 10], [10, 20, 20, 30, 30]
    ),
    13: _terms("hybrid_3 rastrigin hybrid_1 schwefel scaffer", [1, 10, 1, 2.5, 10], [10, 10, 10, 20, 20]),
    14: _terms(
        "happy_cat griewank_rosenbrock schwefel scaffer elliptic cigar rastrigin",
        [10, 2.5, 2.5, 10, 1e-6, 1e-6, 10],
        [10, 20, 30, 40, 50, 50, 50],
    ),
    15: _terms(
        "rastrigin weierstrass happy_cat schwefel rosenbrock hgbat katsuura scaffer "
        "griewank_rosenbrock ackley",
        [0.1, 0.25, 0.1, 0.025, 1e-3, 0.1, 1e-5, 10, 0.025, 1e-3],
        [10, 10, 20, 20, 30, 30, 40, 40, 50, 50],
    ),
}


class Placement(NamedTuple):
    """The data of one function. Each array has a row for each term."""

    shifts: Array
    matrices: Array
    shuffles: Array
    biases: Array


def _base_value(base: str, z: Array, shuffle: Array) -> Array:
    if base in _BASES:
        factor, formula = _BASES[base]
        return formula(factor * z)
    ends = np.cumsum(list(HYBRIDS[base].values())) * len(z) // 10
    blocks = np.split(z[shuffle], ends[:-1])
    return np.sum([_base_value(*part, shuffle) for part in zip(HYBRIDS[base], blocks, strict=True)], axis=0)


def value(number: int, placement: Placement, x: Array) -> Array:
    """The terms' mean, weighted by the nearness of x to the optimum of each."""
    values, weights = np.empty((2, len(TERMS[number]), x.shape[1]))
    for j, term in enumerate(TERMS[number]):
        moved = x - placement.shifts[j][:, None]
        z = placement.matrices[j] @ moved if term.rotated else moved
        values[j] = term.factor * _base_value(term.base, z, placement.shuffles[j]) + placement.biases[j]
        distances = squares(moved)
        weights[j] = np.exp(-distances / (2 * len(x) * term.width**2)) / np.sqrt(distances)
    at_optimum = np.isinf(weights)
    weights = np.where(at_optimum.any(axis=0), at_optimum, weights)
    weights[:, total(weights) == 0] = 1  # far outside the bounds, every weight underflows
    return 100 * number + total(weights / total(weights) * values)
