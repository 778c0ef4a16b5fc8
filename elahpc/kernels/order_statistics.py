"""Sorting with ties in a fixed order, quantiles as R computes them, ranks, and the extremes of resamples."""

import math

import numpy as np

_SORTED_TOGETHER = 2**14  # values


def stable_order(values: np.ndarray) -> np.ndarray:
    """Sort each row of `values`, with ties in their given order. An unstable sort, tried first, is faster."""
    orders, step = np.empty(values.shape, dtype=np.uint32), max(1, _SORTED_TOGETHER // values.shape[1])
    for first in range(0, len(values), step):
        lines = np.ascontiguousarray(values[first : first + step])
        orders[first : first + step] = order = lines.argsort(axis=1)
        rising = lines.take(order + np.arange(0, lines.size, lines.shape[1])[:, None])
        for line in (rising[:, 1:] == rising[:, :-1]).any(axis=1).nonzero()[0]:
            orders[first + line] = lines[line].argsort(kind="stable")
    return orders


def quantile(rising: np.ndarray, share: float) -> float:
    """R's type 7, rounded as R rounds it, since rows are compared with the result."""
    index = 1 + (len(rising) - 1) * share
    below, above, part = rising[math.floor(index) - 1], rising[math.ceil(index) - 1], index % 1
    return below if below == above else (1 - part) * below + part * above


def average_ranks(values: np.ndarray, *weights: np.ndarray | None) -> list[np.ndarray]:
    """Ranks up to a shift, with ties at their mean, for each way to count how often a value occurs."""
    groups = np.unique(values, return_inverse=True)[1]
    sizes = (np.bincount(groups, counts) for counts in weights or [None])
    return [(size.cumsum() - size / 2)[groups] for size in sizes]


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's; NaN if a side is constant."""
    if first.min() == first.max() or second.min() == second.max():
        return np.nan
    first, second = first - first.mean(), second - second.mean()
    return float(np.clip(first @ second / np.sqrt((first @ first) * (second @ second)), -1, 1))


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's; NaN if a side is constant."""
    return correlation(*average_ranks(first), *average_ranks(second))


def first_present(orders: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(resamples, orders): the first row of each order that each resample has. None of `counts` is all 0."""
    if counts.all():
        return orders[None, :, 0].astype(np.int64).repeat(len(counts), axis=0)
    firsts, length = np.empty((len(counts), len(orders)), dtype=np.int64), 16
    todo = np.arange(len(orders))
    while len(todo):
        missed = []
        for some in np.array_split(todo, min(len(todo), 1 + len(todo) * len(counts) * length // 2**24)):
            heads = orders[some, :length]
            present = counts[:, heads] > 0
            firsts[:, some] = heads[np.arange(len(some)), present.argmax(axis=2)]
            missed.append(some[~present.any(axis=2).all(axis=0)])
        todo, length = np.concatenate(missed), 4 * length
    return firsts


def present_extremes(values: np.ndarray, orders: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(2, resamples, lines): the least and the greatest of each line of `values` in each resample."""
    lines = np.arange(len(values))
    return np.array([values[lines, first_present(order, counts)] for order in (orders, orders[:, ::-1])])
