"""X and y with weighted mean 0 and variance 1, from which fits, moments and correlations start."""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.scaling import extreme_factors


class StandardY(NamedTuple):
    z: np.ndarray
    """(problems, rows); all 0 where y is constant."""
    mean: np.ndarray
    deviation: np.ndarray
    """The standard deviation, with the number of rows as divisor."""
    third: np.ndarray
    """The mean of z³."""
    fourth: np.ndarray


@kernel(fastmath={"reassoc", "contract"})
def _weighted_means(row: np.ndarray, shares: np.ndarray) -> tuple[float, float, float, float]:
    first = second = third = fourth = 0.0
    for k in range(len(row)):
        term, square = shares[k] * row[k], row[k] * row[k]
        first += term
        second += term * row[k]
        third += term * square
        fourth += term * square * row[k]
    return first, second, third, fourth


@kernel()
def _standardise(y: np.ndarray, shares: np.ndarray, lows: np.ndarray, spans: np.ndarray) -> tuple:
    """Goes by way of [0, 1], where neither an offset loses digits nor a power overflows."""
    z, moments = np.empty(y.shape), np.zeros((4, len(y)))
    for problem in range(len(y)):
        row, low, span = z[problem], lows[problem], spans[problem]
        factor = 1 / span if span > 0 else 0.0
        for k in range(len(row)):
            row[k] = (y[problem, k] - low) * factor
        mean = _weighted_means(row, shares)[0]
        for k in range(len(row)):
            row[k] -= mean
        _, variance, third, fourth = _weighted_means(row, shares)
        deviation = np.sqrt(variance)
        factor = 1 / deviation if deviation > 0 else 0.0
        for k in range(len(row)):
            row[k] *= factor
        moments[0, problem], moments[1, problem] = low + mean * span, deviation * span
        moments[2, problem], moments[3, problem] = third * factor**3, fourth * factor**4
    return z, moments


def standardise_y(y: np.ndarray, shares: np.ndarray) -> StandardY:
    """`y` is (problems, rows), and `shares` are the rows' weights, which sum to 1."""
    lows, highs = y.min(axis=1), y.max(axis=1)
    factors = extreme_factors(np.maximum(highs, -lows))
    if (factors != 1).any():
        y, lows, highs = y / factors[:, None], lows / factors, highs / factors
    z, moments = _standardise(y, shares, lows, highs - lows)
    moments[:2] *= factors
    return StandardY(z, *moments)


class StandardX(NamedTuple):
    z: np.ndarray
    """(1 + dim, rows): ones, then each variable with mean 0 and variance 1, or all 0."""
    mean: np.ndarray
    deviation: np.ndarray


def standardise_x(x: np.ndarray, shares: np.ndarray, factors: np.ndarray) -> StandardX:
    """`x` is (rows, dim), and `factors` are the `extreme_factors` of its variables."""
    x = x if (factors == 1).all() else x / factors
    z = np.ones((1 + x.shape[1], len(x)))
    z[1:] = (x - x[0]).T
    offset = z[1:] @ shares
    z[1:] -= offset[:, None]
    deviation = np.sqrt(np.einsum("ik,ik,k->i", z[1:], z[1:], shares))
    deviation[deviation == 0] = 1.0
    z[1:] /= deviation[:, None]
    return StandardX(z, (x[0] + offset) * factors, deviation * factors)
