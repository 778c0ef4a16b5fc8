"""Sorting with ties in a fixed order, and quantiles as R computes them."""

import math

import numpy as np


def stable_order(values: np.ndarray) -> np.ndarray:
    """Sort each row of `values`, with ties in their given order. An unstable sort, tried first, is faster."""
    orders = np.empty(values.shape, dtype=np.uint32)
    for row, order in zip(values, orders, strict=True):
        order[:] = np.argsort(row)
        if not np.diff(row[order]).all():
            order[:] = np.argsort(row, kind="stable")
    return orders


def quantile(rising: np.ndarray, share: float) -> float:
    """R's type 7, rounded as R rounds it, since rows are compared with the result."""
    index = 1 + (len(rising) - 1) * share
    below, above, part = rising[math.floor(index) - 1], rising[math.ceil(index) - 1], index % 1
    return below if below == above else (1 - part) * below + part * above
