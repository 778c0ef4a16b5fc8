"""The terms of linear models: polynomials, waves and labels of one variable, and products of up to three."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, product
from typing import NamedTuple, Self

import numpy as np
from scipy.special import eval_legendre

from elahpc.profiling.models.points import Points

_HIGHEST_DEGREE, _HIGHEST_PRODUCT = 10, 8
_MOST_CYCLES = 20
_POINTS_PER_CYCLE = 8
_MOST_WAVES, _MOST_STEPS = 1_000, 200
_MOST_PRODUCTS = 1_200
_PRODUCTS_PER_POINT = 2


class Factor(NamedTuple):
    """Legendre's polynomial of a `degree`, a wave of some `cycles`, a `label` or a `step`."""

    variable: int
    degree: int = 1
    cycles: float = 0.0
    phase: float = 0.0
    label: float = -1.0
    share: float = 0.0
    """Of the label, which is taken off so that the factor has mean 0."""
    step: float = 0.0
    """Where it jumps by 1."""


Term = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Terms:
    terms: list[Term]

    @classmethod
    def single(cls, points: Points, degree: int = _HIGHEST_DEGREE, waves: bool = True) -> Self:
        """The constant, and terms of one variable each."""
        factors = [factor for column in range(points.dim) for factor in _plain(points, column, degree)]
        if waves and len(points.real):
            most = min(_MOST_CYCLES, len(points.x) / _POINTS_PER_CYCLE, _MOST_WAVES / 4 / len(points.real))
            for column, cycles, phase in product(points.real, np.arange(2, most, 0.5), (0, np.pi / 2)):
                factors.append(Factor(column, round(2 * cycles), cycles, phase))
        return cls([(), *((factor,) for factor in factors)])

    @classmethod
    def quadratic(cls, points: Points) -> Self:
        pairs = [(Factor(first), Factor(second)) for first, second in combinations(points.ordered, 2)]
        return cls(cls.single(points, 2, waves=False).terms + pairs)

    @classmethod
    def steps(cls, points: Points) -> Self:
        """Terms that are flat between their jumps, at evenly spaced places in each real variable."""
        count = min(_MOST_WAVES // len(points.real), len(points.x) // 2, _MOST_STEPS)
        places = np.linspace(0, 1, count)[1:-1]
        steps = [(Factor(column, step=place),) for column, place in product(points.real, places)]
        others = [
            term for term in cls.single(points).terms if not term or term[0].variable not in points.real
        ]
        return cls(others + steps)

    def with_products(self, points: Points) -> Self:
        """Adds products in the order of their degree, all or none of each kind, as far as there is room."""
        added: list[Term] = []
        most = min(_MOST_PRODUCTS, _PRODUCTS_PER_POINT * len(points.x))
        for total in range(2, _HIGHEST_PRODUCT + 1):
            for count, degree in ((2, total), (3, total - 1)):
                kind = list(islice(_products(points, count, degree), most + 1))
                if len(added) + len(kind) <= most:
                    added += kind
                elif count == 2:
                    return type(self)(self.terms + added)
        return type(self)(self.terms + added)

    def joined(self, other: Self) -> Self:
        return type(self)(list(dict.fromkeys(self.terms + other.terms)))

    def only(self, indices: np.ndarray) -> Self:
        return type(self)([self.terms[index] for index in indices])

    @property
    def degrees(self) -> np.ndarray:
        return np.array([sum(factor.degree for factor in term) for term in self.terms])

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The fields of the distinct factors; and (up to 3, terms) their numbers, where 0 stands for none."""
        numbers = {Factor(0, 0): 0}
        places = np.zeros((max([1, *map(len, self.terms)]), len(self.terms)), dtype=np.intp)
        for index, term in enumerate(self.terms):
            places[: len(term), index] = [numbers.setdefault(factor, len(numbers)) for factor in term]
        return np.array(list(numbers)).T, places

    def at(self, x: np.ndarray) -> np.ndarray:
        """(points, terms)."""
        (variable, degree, cycles, phase, label, share, step), places = self._factors
        values, is_wave, is_label = x.T[variable.astype(np.intp)], cycles > 0, label >= 0
        plain = ~(is_wave | is_label | (is_step := step > 0))
        values[is_step] = (values[is_step] < step[is_step, None]) - step[is_step, None]
        values[plain] = eval_legendre(degree[plain, None].astype(np.int32), 2 * values[plain] - 1)
        values[is_wave] = np.cos(2 * np.pi * cycles[is_wave, None] * values[is_wave] + phase[is_wave, None])
        values[is_label] = (values[is_label] == label[is_label, None]) - share[is_label, None]
        products = values[places[0]]
        for more in places[1:]:
            products *= values[more]
        return products.T


def _plain(points: Points, column: int, highest: int) -> list[Factor]:
    """The polynomials that a variable's values can tell apart, or its labels."""
    levels = points.levels[column]
    if levels is None:
        return [Factor(column, degree) for degree in range(1, highest + 1)]
    if points.variables[column].is_categorical and len(levels) > 2:
        return [Factor(column, label=level, share=1 / len(levels)) for level in levels]
    return [Factor(column, degree) for degree in range(1, min(highest + 1, len(levels)))]


def _products(points: Points, count: int, degree: int) -> Iterator[Term]:
    """Of `count` variables, whose degrees add up to `degree`."""
    factors = [_plain(points, column, degree - count + 1) for column in range(points.dim)]
    for group in combinations(factors, count):
        yield from (term for term in product(*group) if sum(factor.degree for factor in term) == degree)
