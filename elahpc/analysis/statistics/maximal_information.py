"""The maximal information coefficient (MIC) of Reshef and others (2011), by their approximate estimator."""

from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.kernels.jit import kernel

MIN_POINTS = 4
MAX_POINTS = 100_000
_EXPONENT = 0.6
_CLUMPS_PER_COLUMN = 15


def mic(x: Any, y: Any) -> float:
    """The maximal information coefficient of two lists of numbers.

    Grids have up to n^0.6 bins and 15 clumps for each column, the estimator's usual settings.

    Parameters
    ----------
    x, y
        Of equal length, from 4 to 100,000, without NaN. Only their ranks and ties matter.

    Returns
    -------
    float
        From 0 for a constant to 1 for a noiseless relation of any shape.

    Examples
    --------
    >>> from elahpc.analysis import mic
    >>> x = list(range(-50, 50))
    >>> round(mic(x, [value**2 for value in x]), 2)
    1.0
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if x.ndim != 1 or x.shape != y.shape or not MIN_POINTS <= len(x) <= MAX_POINTS:
        raise InputError(
            f"MIC needs two lists of equal length, from {MIN_POINTS} to {MAX_POINTS:,}, not shapes {x.shape} "
            f"and {y.shape}"
        )
    if (missing := np.flatnonzero(np.isnan(x) | np.isnan(y))).size:
        raise InputError(f"MIC has no value for NaN, as at position {missing[0]}; drop such rows")
    ranks = [np.unique(values, return_inverse=True)[1] for values in (x, y)]
    return min(1.0, max(_best_score(*ranks), _best_score(*ranks[::-1])))


def _best_score(x: np.ndarray, y: np.ndarray) -> float:
    """The best grid with balanced rows along y and free columns along x. Both are dense ranks."""
    most_bins = max(len(x) ** _EXPONENT, 4)
    x_sizes, y_sizes, order = np.bincount(x), np.bincount(y), np.argsort(x)
    x, y, starts = x[order], y[order], np.cumsum(x_sizes) - x_sizes
    entropies = np.arange(len(x) + 1) * np.log(np.maximum(np.arange(len(x) + 1), 1))
    best = 0.0
    for wanted in range(2, int(most_bins / 2) + 1):
        columns, rows = int(most_bins / wanted), _balanced_split(y_sizes, wanted)[y]
        height = rows.max() + 1
        if height == 1:
            continue
        lowest, highest = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows, starts)
        kinds = np.where(lowest == highest, lowest, -1 - np.arange(len(starts)))  # mixed x stand alone
        clumps = np.concatenate([[0], np.cumsum(kinds[1:] != kinds[:-1])])[x]
        if clumps[-1] >= _CLUMPS_PER_COLUMN * columns:
            clumps = _balanced_split(np.bincount(clumps), _CLUMPS_PER_COLUMN * columns)[clumps]
        counts = np.bincount((clumps + 1) * height + rows, minlength=(clumps[-1] + 2) * height)
        costs = _column_costs(counts.reshape(-1, height).cumsum(axis=0), columns, entropies)
        scores = (costs[0] - costs[1:]) / len(x) / np.log(np.minimum(np.arange(2, columns + 1), height))
        best = max(best, float(scores.max()))
    return best


@kernel()
def _balanced_split(sizes: np.ndarray, bins: int) -> np.ndarray:
    """The bin of each group of `sizes`, in order, so that up to `bins` hold about equal numbers of points."""
    labels = np.empty(len(sizes), np.int64)
    left, closed, held = 0, 0, 0
    for size in sizes:
        left += size
    target = left / bins
    for group in range(len(sizes)):
        if held > 0 and abs(held + sizes[group] - target) >= abs(held - target):
            closed, held = closed + 1, 0
            target = left / (bins - closed)
        labels[group] = closed
        held += sizes[group]
        left -= sizes[group]
    return labels


@kernel()
def _column_costs(running: np.ndarray, columns: int, entropies: np.ndarray) -> np.ndarray:
    """For 1 to `columns` columns: the least n·H(row | column), by dynamic programming over the cuts.

    `running` (1 + clumps, rows) counts the points up to each clump, and `entropies[m]` is m·ln m. The cost of
    each run of clumps is found once and serves every number of columns.
    """
    least = np.zeros((len(running), columns))
    for stop in range(1, len(running)):
        for start in range(stop):
            points, cost = 0, 0.0
            for row in range(running.shape[1]):
                count = running[stop, row] - running[start, row]
                points += count
                cost -= entropies[count]
            cost += entropies[points]
            if start == 0:
                least[stop, :] = cost
            else:
                for used in range(1, columns):
                    least[stop, used] = min(least[stop, used], least[start, used - 1] + cost)
    return least[-1]
