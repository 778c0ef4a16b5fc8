"""The mean and median distance between all pairs of points in a metric of SciPy's, a few rows at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

_HELD_VALUES, _BINS = 2**21, 2**16


def _distances(points: np.ndarray, metric: str, p: float, with_zeros: bool) -> Iterator[np.ndarray]:
    from scipy.spatial.distance import cdist, pdist  # slow to import

    # SciPy would take the last two from each piece.
    given: dict[str, Any] = {"p": p} if metric == "minkowski" else {}
    if metric == "seuclidean":
        given["V"] = points.var(axis=0, ddof=1)
    if metric == "mahalanobis":
        given["VI"] = np.linalg.pinv(np.atleast_2d(np.cov(points.T)))
    for first in range(0, len(points), step := max(1, _HELD_VALUES // len(points))):
        some = points[first : first + step]
        for found in (pdist(some, metric, **given), cdist(some, points[:first], metric, **given).ravel()):
            yield found if with_zeros else found[found != 0]


def mean_and_median_in(points: np.ndarray, metric: str, p: float, with_zeros: bool) -> tuple[float, float]:
    """Both exact; NaN without a pair. A histogram finds the median's bins, and a last pass their values."""
    settings, pairs, total, largest = (points, metric, p, with_zeros), 0, 0.0, 0.0
    for found in _distances(*settings):
        pairs, total, largest = pairs + len(found), total + found.sum(), found.max(initial=largest)
    if not (pairs and 0 < total < np.inf):
        return (0.0, 0.0) if pairs and total == 0 else (np.nan, np.nan)

    def bins_of(found: np.ndarray) -> np.ndarray:
        return (np.maximum(found, 0) / largest * (_BINS - 1)).astype(np.int64)

    counts = np.zeros(_BINS, dtype=np.int64)
    for found in _distances(*settings):
        counts += np.bincount(bins_of(found), minlength=_BINS)
    middle, inside = np.array([(pairs - 1) // 2, pairs // 2]), Counter[float]()
    low, high = np.searchsorted(counts.cumsum(), middle, "right")
    for found in _distances(*settings):
        values, repeats = np.unique(found[np.isin(bins_of(found), (low, high))], return_counts=True)
        inside.update(dict(zip(values.tolist(), repeats.tolist(), strict=True)))
    values, repeats = np.transpose(sorted(inside.items()))
    return total / pairs, values[
        np.searchsorted(counts[:low].sum() + repeats.cumsum(), middle, "right")
    ].mean()
