"""Steps that several families take."""

import numpy as np

from elahpc.features.sample import Replicate
from elahpc.kernels.distances import Neighbours, nearest_neighbours

MAX_PAIRWISE_ROWS = 500_000
PAIRWISE_LIMIT = (
    f"It stops at {MAX_PAIRWISE_ROWS:,} rows. Its time grows with the square of the rows, but not its memory."
)
"""For families that compare every pair of rows."""


def neighbours(replicate: Replicate, points: np.ndarray) -> Neighbours:
    """Use through `replicate.shared_between_cubes`."""
    return nearest_neighbours(points)


def neighbour_seconds(rows: int, dim: int) -> float:
    return (rows <= MAX_PAIRWISE_ROWS) * (2e-4 + 2e-6 * rows + rows**2 * (3e-10 + 9e-11 * dim))


def ranked(replicate: Replicate, problem: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `replicate.y[problem]` by rising value, and those values."""
    order = replicate.sample.y_order[problem].astype(np.int64)
    if not (replicate.size == len(order) and replicate.counts.all()):
        counts = replicate.counts[order]
        starts = (np.cumsum(replicate.counts) - replicate.counts)[order]
        order = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(replicate.size)
    return order, replicate.y[problem][order]
