"""Steps that several families take. Through `Replicate.shared`, each is taken once for all of them."""

import numpy as np

from elahpc.features.sample import Replicate
from elahpc.kernels.distances import Neighbours, nearest_neighbours
from elahpc.kernels.standard_scores import StandardX, StandardY, standardise_x, standardise_y

MAX_PAIRWISE_ROWS = 500_000
PAIRWISE_LIMIT = (
    f"It stops at {MAX_PAIRWISE_ROWS:,} rows. Its time grows with the square of the rows, but not its memory."
)
"""For families that compare every pair of rows."""


def standard_y(replicate: Replicate) -> StandardY:
    """Of the distinct rows. Use through `replicate.shared`."""
    return standardise_y(replicate.distinct_y, replicate.shares)


def standard_x(replicate: Replicate) -> StandardX:
    """Of the distinct rows. Use through `replicate.shared`."""
    return standardise_x(replicate.distinct_x, replicate.shares, replicate.sample.x_factors)


def neighbours(replicate: Replicate, points: np.ndarray) -> Neighbours:
    """Use through `replicate.shared_between_cubes`."""
    return nearest_neighbours(points)


def neighbour_seconds(rows: int, dim: int) -> float:
    return (rows <= MAX_PAIRWISE_ROWS) * (2e-4 + 2e-6 * rows + rows**2 * (3e-10 + 9e-11 * dim))


def ranked(replicate: Replicate, problem: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `replicate.y[problem]` by rising value, and those values."""
    order = replicate.sample.y_order[problem].astype(np.int64)
    if not replicate.size == len(replicate.distinct_rows) == len(order):
        counts = replicate.counts[order]
        starts = (np.cumsum(replicate.counts) - replicate.counts)[order]
        order = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(replicate.size)
    return order, replicate.y[problem][order]
