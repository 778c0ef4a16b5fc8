"""Whether rows crowd together as an optimiser's do or lie on a grid, and a subset that is spread out."""

import numpy as np
from scipy.spatial import KDTree

from elahpc.sampling.evenness import STRATIFIED, imbalance, looks_logarithmic
from elahpc.sampling.seeds import stream

CROWDED = 0.3
"""The `crowded_share` from which rows look like a trace."""

_CLOSE = 0.05
_FEWEST_ROWS = 30
_MOST_ROWS = 1_000
_THINNED = 0.1


def _unit_points(x: np.ndarray) -> np.ndarray:
    x = np.column_stack([np.log(column) if looks_logarithmic(column) else column for column in x.T])
    spans = np.ptp(x, axis=0)
    return (x - x.min(axis=0)) / np.where(spans > 0, spans, 1.0)


def nearest_gaps(points: np.ndarray) -> np.ndarray:
    return KDTree(points).query(points, k=2)[0][:, 1]


def _close_gap(points: np.ndarray) -> float:
    """The distance within which 5 % of as many random rows have another. Few levels stay those levels."""
    generator = stream(0, "crowding", points.shape[1], len(points), 0)
    drawn = generator.random(points.shape)
    for column, own in zip(drawn.T, points.T, strict=True):
        if 5 * len(levels := np.unique(own)) <= len(own):
            column[:] = generator.choice(levels, len(own))
    return float(np.quantile(nearest_gaps(drawn), _CLOSE))


def _crowded_share(points: np.ndarray) -> float:
    points = np.unique(points, axis=0)
    # An improved Latin hypercube in many variables has close neighbours too, but no optimiser stratifies.
    if len(points) < _FEWEST_ROWS or np.median([imbalance(column) for column in points.T]) < STRATIFIED:
        return 0.0
    points = stream(0, "crowding", points.shape[1], len(points), 1).permutation(points)[:_MOST_ROWS]
    return float(np.mean(nearest_gaps(points) < _close_gap(points)))


def crowded_share(x: np.ndarray) -> float:
    """The share of distinct rows that lie as close to another as only 5 % of random rows would."""
    return _crowded_share(_unit_points(x))


def tied_share(x: np.ndarray) -> float:
    """The share of distinct rows that have two nearest rows. 0 unless every variable repeats its values."""
    if any(2 * len(np.unique(column)) > len(column) for column in x.T) or len(x := np.unique(x, axis=0)) < 3:
        return 0.0
    gaps = KDTree(x).query(x[:: -(-len(x) // _MOST_ROWS)], k=3)[0]
    return float(np.mean(gaps[:, 2] - gaps[:, 1] < 1e-9 * gaps[:, 1]))


def spread_out(x: np.ndarray) -> np.ndarray:
    """The rows left when each pushes out the later ones near it, at the least radius that ends crowding.

    An optimiser explores first, so earlier rows are preferred.
    """
    points, kept, radius = _unit_points(x), np.arange(len(x)), 0.01
    if _crowded_share(points) < CROWDED:
        return kept
    while _crowded_share(points[kept]) > _THINNED:
        tree, alive = KDTree(points[kept]), np.ones(len(kept), dtype=bool)
        for index, row in enumerate(kept):
            if alive[index]:
                alive[tree.query_ball_point(points[row], radius)] = False
                alive[index] = True
        kept, radius = kept[alive], 1.15 * radius
    return kept
