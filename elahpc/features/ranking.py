"""A replicate's rows from best to worst, and the quantiles of y."""

import math

import numpy as np

from elahpc.features.sample import Replicate


def ranked(replicate: Replicate, problem: int) -> tuple[np.ndarray, np.ndarray]:
    """The places in `replicate.y[problem]` by rising value, and those values."""
    order = replicate.sample.y_order[problem].astype(np.int64)
    if not replicate.size == len(replicate.distinct_rows) == len(order):
        counts = replicate.counts[order]
        first_places = (np.cumsum(replicate.counts) - replicate.counts)[order]
        order = np.repeat(first_places - np.cumsum(counts) + counts, counts) + np.arange(replicate.size)
    return order, replicate.y[problem][order]


def quantile(rising: np.ndarray, share: float) -> float:
    """R's type 7, rounded as R rounds it, since rows are compared with the result."""
    place = 1 + (len(rising) - 1) * share
    below, above, part = rising[math.floor(place) - 1], rising[math.ceil(place) - 1], place % 1
    return below if below == above else (1 - part) * below + part * above
