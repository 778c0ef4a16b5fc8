"""The distinct points of a sample as models see them: each variable from 0 to 1 over its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from elahpc.problems.variables import Variable
from elahpc.profiling.preparation import Prepared
from elahpc.sampling.seeds import stream

MODELLED = 5_000
"""The most points that a model is fitted to."""

_FEW_LEVELS = 40
_MANY_POINTS = 200  # from here five folds leave enough to fit to; below, ten are used
_NEIGHBOURS_OF, _NEIGHBOURS_AMONG = 2_000, 100_000


@dataclass(frozen=True, eq=False)
class Points:
    """The points are in a random order that the order of the rows does not change."""

    x: np.ndarray
    """(points, dim), without the variables that are constant."""
    of_row: np.ndarray
    """Which point each of the rows is."""
    columns: np.ndarray
    """Of the variables, among those of the sample."""
    names: list[str]
    variables: list[Variable]
    levels: list[np.ndarray | None]
    """The values of a variable that has few, as on a grid; otherwise None."""
    reach: np.ndarray
    """(dim, 2): where the rows begin and end, on the unit box of the bounds."""
    seed: int

    @classmethod
    def of(cls, prepared: Prepared, rows: np.ndarray, seed: int) -> Self:
        """The points of these `rows`, which are indices."""
        given = prepared.given.take(rows)
        _, first, groups = np.unique(given.points_as_run(), axis=0, return_index=True, return_inverse=True)
        order = stream(seed, "points", 0, len(first), 0).permutation(len(first))
        unit = prepared.unit[rows[first[order]]]
        columns = np.flatnonzero(np.ptp(unit, axis=0) > 0)
        low, high = unit[:, columns].min(axis=0), unit[:, columns].max(axis=0)
        x = (unit[:, columns] - low) / (high - low)
        variables = [given.variables[column] if given.variables else Variable() for column in columns]
        levels = [_levels(values, variable) for values, variable in zip(x.T, variables, strict=True)]
        names, reach = [given.names[column] for column in columns], np.column_stack([low, high])
        return cls(x, np.argsort(order)[groups.ravel()], columns, names, variables, levels, reach, seed)

    @property
    def dim(self) -> int:
        return self.x.shape[1]

    @property
    def modelled(self) -> np.ndarray:
        return self.x[:MODELLED]

    @cached_property
    def ordered(self) -> np.ndarray:
        """The variables that are not categorical."""
        return np.flatnonzero([not variable.is_categorical for variable in self.variables])

    @cached_property
    def real(self) -> np.ndarray:
        """The variables that have too many values to be taken as levels."""
        return np.flatnonzero([levels is None for levels in self.levels])

    @cached_property
    def folds(self) -> np.ndarray:
        """For each modelled point, the fold that holds it out."""
        return np.arange(len(self.modelled)) % (5 if len(self.x) >= _MANY_POINTS else 10)

    def random(self, purpose: str, replicate: int = 0) -> np.random.Generator:
        return stream(self.seed, purpose, self.dim, len(self.x), replicate)

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each point, the mean of `values` over its rows."""
        first = values[np.unique(self.of_row, return_index=True)[1]]  # so that equal values stay exact
        return first + np.bincount(self.of_row, values - first[self.of_row]) / np.bincount(self.of_row)

    def snapped(self, x: np.ndarray) -> np.ndarray:
        """Any points, moved into the box and onto the nearest levels."""
        x = np.clip(x, 0, 1)
        for column, levels in enumerate(self.levels):
            if levels is not None:
                x[..., column] = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, x[..., column])]
        return x

    def taken_from(self, other: "Points", x: np.ndarray) -> np.ndarray:
        """The `other`'s points x in this one's coordinates. Both are made of rows of one sample."""
        unit = np.zeros((*x.shape[:-1], 1 + max(self.columns[-1], other.columns[-1])))
        unit[..., other.columns] = other.reach[:, 0] + x * np.ptp(other.reach, axis=1)
        return (unit[..., self.columns] - self.reach[:, 0]) / np.ptp(self.reach, axis=1)

    def coded(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With a column for each label, so that labels are equally far apart; and each column's variable."""
        if len(self.ordered) == self.dim:
            return x, self.ordered
        parts = [
            np.sqrt(0.5) * (values[:, None] == levels) if variable.is_categorical else values[:, None]
            for values, levels, variable in zip(x.T, self.levels, self.variables, strict=True)
        ]
        return np.hstack(parts), np.repeat(np.arange(self.dim), [part.shape[1] for part in parts])

    @cached_property
    def nearest(self) -> np.ndarray:
        """For each of the first 2,000 points, the nearest other one among the first 100,000."""
        coded = self.coded(self.x[:_NEIGHBOURS_AMONG])[0]
        found = NearestNeighbors(n_neighbors=2).fit(coded).kneighbors(coded[:_NEIGHBOURS_OF])[1]
        return np.where(found[:, 0] == np.arange(len(found)), found[:, 1], found[:, 0])


def _levels(values: np.ndarray, variable: Variable) -> np.ndarray | None:
    levels = np.unique(values)
    is_few = len(levels) <= _FEW_LEVELS and (variable.is_discrete or 2 * len(levels) <= len(values))
    return levels if is_few or variable.is_categorical else None
