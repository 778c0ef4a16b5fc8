"""Ward's clusters of a map's units, and two indices that judge partitions."""

from collections.abc import Iterable

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.special import comb
from scipy.stats.contingency import crosstab


def ward_partitions(points: np.ndarray, counts: Iterable[int]) -> dict[int, np.ndarray]:
    """For each number of clusters, the cluster of each point, from 1."""
    tree = linkage(points, "ward")
    tree[:, 2] = np.arange(len(tree))  # equal heights would leave some counts out of reach
    return {count: fcluster(tree, count, "maxclust") for count in counts}


def davies_bouldin(points: np.ndarray, labels: np.ndarray) -> float:
    """The Davies-Bouldin index of a partition of `points` (points, measures); lower is better.

    A cluster's scatter is the root mean square distance to its centroid, as in R's NbClust. scikit-learn
    takes the mean distance, and comes out lower.
    """
    members = [points[labels == label] for label in np.unique(labels)]
    centroids = np.array([cluster.mean(axis=0) for cluster in members])
    scatters = np.sqrt([cluster.var(axis=0).sum() for cluster in members])
    gaps = cdist(centroids, centroids)
    ratios = np.divide(scatters[:, None] + scatters, gaps, out=np.full(gaps.shape, np.inf), where=gaps > 0)
    np.fill_diagonal(ratios, 0)
    return float(ratios.max(axis=1).mean())


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """The agreement of two partitions: 1 if they are the same, about 0 by chance."""
    table = crosstab(first, second).count
    together, left, right = (
        comb(counts, 2).sum() for counts in (table, table.sum(axis=1), table.sum(axis=0))
    )
    expected = left * right / comb(len(first), 2)
    room = (left + right) / 2 - expected
    return float((together - expected) / room) if room else 1.0
