"""Sorting with ties in a fixed order, and quantiles as R computes them."""

import math

import numpy as np


def stable_order(values: np.ndarray) -> np.ndarray:
    """Sort each line of `values`; ties go to the earlier row. The unstable sort is several times faster."""
    orders = np.empty(values.shape, dtype=np.uint32)
    for line, order in zip(values, orders, strict=True):
        order[:] = np.argsort(line)
        if not np.diff(line[order]).all():
            order[:] = np.argsort(line, kind="stable")
    return orders


def quantile(rising: np.ndarray, share: float) -> float:
    """R's type 7, rounded as R rounds it, since rows are compared with the result."""
    place = 1 + (len(rising) - 1) * share
    below, above, part = rising[math.floor(place) - 1], rising[math.ceil(place) - 1], place % 1
    return below if below == above else (1 - part) * below + part * above
