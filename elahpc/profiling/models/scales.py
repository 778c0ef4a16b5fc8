"""Increasing functions of y, and the one on which given terms fit it best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.optimize import nnls

Shape = Callable[[np.ndarray], np.ndarray]

_OFFSETS = 12
_SUBDIVISIONS = 8


@dataclass(frozen=True, eq=False)
class Scale:
    """A sum of increasing shapes with weights from 0 up, which has mean 0 and variance 1 on the rows.

    The shapes are powers, logarithms and reciprocals of y's distance from either end. Together they come
    close to any Box-Cox transformation, whatever the origin and unit of y. None is a step, which could make
    any function look simple.
    """

    values: np.ndarray
    """The distinct values of y, in order."""
    weights: np.ndarray
    shift: float

    @classmethod
    def raw(cls, y: np.ndarray) -> Self:
        """y itself, standardised."""
        return cls(np.unique(y), np.ones(1), 0.0).standardised(y)

    @property
    def is_raw(self) -> bool:
        return len(self.weights) == 1

    def standardised(self, y: np.ndarray) -> Self:
        mapped = self(y)
        return replace(
            self, weights=self.weights / mapped.std(), shift=(self.shift + mapped.mean()) / mapped.std()
        )

    @cached_property
    def _shapes(self) -> list[Shape]:
        values, count = self.values, len(self.values)
        low, high, skipped = values[0], values[-1], 1 + count // 100

        def from_end(shape: Callable[..., np.ndarray], sign: int, number: float) -> Shape:
            end = low if sign > 0 else high
            return lambda y: sign * shape(sign * (y - end) / (high - low), number)

        def around_middle(spread: float) -> Shape:
            return lambda y: np.arcsinh((y - values[count // 2]) / spread)

        shapes = [from_end(np.power, 1, 1)]
        for sign, gap in ((1, values[skipped] - low), (-1, high - values[-1 - skipped])):
            offsets = np.geomspace(max(gap / (high - low) / 30, 1e-100), 1, _OFFSETS)
            shapes += [from_end(lambda u, offset: np.log(u + offset), sign, one) for one in offsets]
            shapes += [from_end(lambda u, offset: u / (u + offset), sign, one) for one in (1, 0.3, 0.1, 0.03)]
            shapes += [from_end(np.power, sign, power) for power in (0.5, 2, 4)]
        quartiles = values[3 * count // 4] - values[count // 4]
        return [*shapes, around_middle(quartiles), around_middle(quartiles / 5)]

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.is_raw:
            return self.weights[0] * (y - self.values[0]) / np.ptp(self.values) - self.shift
        y = np.clip(y, *self.values[[0, -1]])
        used = np.flatnonzero(self.weights)
        return np.stack([self._shapes[index](y) for index in used], axis=-1) @ self.weights[used] - self.shift

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Values on this scale with their y. Beyond the rows the table goes on straight."""
        places = np.linspace(0, len(self.values) - 1, min(_SUBDIVISIONS * len(self.values), 100_000))
        y = np.interp(places, np.arange(len(self.values)), self.values)
        z = self(y)
        ends = np.interp([z[0] + 0.1, z[-1] - 0.1], z, y)
        beyond = y[[0, -1]] + 1e4 * (y[[0, -1]] - ends)
        return np.r_[z[0] - 1e3, z, z[-1] + 1e3], np.r_[beyond[0], y, beyond[1]]

    def inverse(self, z: np.ndarray) -> np.ndarray:
        if self.is_raw:
            return (z + self.shift) / self.weights[0] * np.ptp(self.values) + self.values[0]
        return np.interp(z, *self._table)

    def best_for(self, y: np.ndarray, terms: np.ndarray) -> Self:
        """The scale on which least squares on `terms` (points, terms) leave the smallest held-out error.

        Its covariance with the ranks is held at 1, so that no scale wins by stretching a few outliers.
        """
        shapes = np.column_stack([shape(y) for shape in self._shapes])
        spreads = shapes.std(axis=0)
        shapes = (shapes - shapes.mean(axis=0)) / spreads
        basis = orth(terms)
        leverages = np.sum(basis**2, axis=1, keepdims=True)
        left_out = (shapes - basis @ (basis.T @ shapes)) / np.maximum(1 - leverages, 0.01)
        ranks = np.searchsorted(np.sort(y), y) / len(y)
        system = np.vstack([left_out, ranks @ shapes])
        weights = nnls(system, np.r_[np.zeros(len(y)), 1.0], maxiter=100 * shapes.shape[1])[0]
        return replace(self, weights=weights / spreads, shift=0.0).standardised(y)
