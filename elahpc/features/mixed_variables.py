"""The declared variables of a sample, and the codes that stand for the levels of a categorical one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elahpc.problems.variables import Variable

_SAME_CODES = 1e-12  # in standard deviations of y


@dataclass(frozen=True, eq=False)
class Mixed:
    variables: tuple[Variable, ...]
    numbers: np.ndarray
    """(rows, dim): reals, whole numbers and the positions of labels. An inactive cell has one too."""
    active: np.ndarray
    is_encoded: bool = False
    """Whether the sample's X already has the codes for its y, and its rows their final order."""

    def take(self, rows: np.ndarray) -> "Mixed":
        return replace(self, numbers=self.numbers[rows], active=self.active[rows])

    @cached_property
    def categorical(self) -> list[int]:
        return [column for column, variable in enumerate(self.variables) if variable.is_categorical]

    @cached_property
    def discrete(self) -> list[int]:
        return [column for column, variable in enumerate(self.variables) if variable.is_discrete]

    @property
    def has_real(self) -> bool:
        return len(self.discrete) < len(self.variables)

    @cached_property
    def two_valued(self) -> frozenset[int]:
        """The variables that take two values in these rows, or one."""
        at_an_end = (self.numbers == self.numbers.min(axis=0)) | (self.numbers == self.numbers.max(axis=0))
        return frozenset(np.flatnonzero(at_an_end.all(axis=0)).tolist())


def with_codes(
    mixed: Mixed | None, x: np.ndarray, y: np.ndarray, counts: np.ndarray | None = None
) -> np.ndarray:
    """A copy of some rows of a sample's X, with the `target_codes` of their y in each categorical column."""
    coded = x.copy()
    for column in mixed.categorical if mixed else ():
        coded[:, column] = target_codes(x[:, column], y, np.ones(len(y)) if counts is None else counts)
    return coded


def target_codes(positions: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each row, the mean y of its level, shrunk towards the overall mean and mapped to [0, 1].

    A row counts `counts` times. Levels that y does not tell apart are spaced evenly.
    """
    levels = np.unique(positions, return_inverse=True)[1]
    codes, sizes = np.arange(levels.max() + 1.0), np.bincount(levels, counts)
    if y.min() < y.max():
        centred = scaled_to_unit(y)
        centred -= np.average(centred, weights=counts)
        variance = np.average(centred**2, weights=counts)
        means = np.bincount(levels, counts * centred) / sizes
        within = np.bincount(levels, counts * (centred - means[levels]) ** 2) / sizes
        shrunk = means * sizes * variance / (sizes * variance + within)
        codes = shrunk if np.ptp(shrunk) > _SAME_CODES * np.sqrt(variance) else codes
    return scaled_to_unit(codes)[levels]


def scaled_to_unit(values: np.ndarray) -> np.ndarray:
    """Each column mapped to [0, 1] by its range; a constant one becomes 0."""
    above = values / 2 - values.min(axis=0) / 2  # halved, so that no difference overflows
    return above / np.where((spans := above.max(axis=0)) > 0, spans, 1.0)
