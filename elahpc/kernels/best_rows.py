"""Distances from and among the best rows of a resample, for many y."""

import numpy as np

from elahpc.kernels.jit import kernel


@kernel(forceinline=True)
def _distances(columns: np.ndarray, point: np.ndarray, out: np.ndarray) -> None:
    """From `point` to the first `len(out)` rows of `columns` (dim, rows)."""
    for k in range(len(out)):
        out[k] = 0.0
    for axis in range(len(columns)):
        column, centre = columns[axis], point[axis]
        for k in range(len(out)):
            out[k] += (column[k] - centre) ** 2
    for k in range(len(out)):
        out[k] = np.sqrt(out[k])


@kernel(fastmath={"reassoc", "contract"})
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@kernel()
def distance_correlations(
    x: np.ndarray,
    y_order: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    z: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """The correlation of each standardised y (problems, distinct rows) with the distance to its best row."""
    correlations = np.empty(len(z))
    distances, weighted = np.empty(len(shares)), np.empty(len(shares))
    for problem in range(len(z)):
        index = 0
        while counts[y_order[problem, index]] == 0:
            index += 1
        _distances(columns, x[y_order[problem, index]], distances)
        mean = _dot(distances, shares)
        for k in range(len(shares)):
            distances[k] -= mean
            weighted[k] = shares[k] * distances[k]
        correlations[problem] = _dot(weighted, z[problem]) / np.sqrt(_dot(weighted, distances))
    return correlations


@kernel()
def mean_distances(x: np.ndarray, y_order: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(levels, problems): the mean of all k² distances among the best k rows, for each k in rising `sizes`.

    Rows join from the best down, each once with its count, so every level extends the sum of the one before.
    """
    means = np.empty((len(sizes), len(y_order)))
    columns = np.empty((x.shape[1], sizes[-1]))
    weights, distances = np.empty(sizes[-1]), np.empty(sizes[-1])
    for problem in range(len(y_order)):
        total, joined, held, level = 0.0, 0, 0, 0
        for row in y_order[problem]:
            if counts[row] == 0:
                continue
            _distances(columns, x[row], distances[:held])
            to_earlier = _dot(distances[:held], weights)
            while level < len(sizes) and joined + counts[row] >= sizes[level]:
                means[level, problem] = 2 * (total + (sizes[level] - joined) * to_earlier) / sizes[level] ** 2
                level += 1
            if level == len(sizes):
                break
            for axis in range(len(columns)):
                columns[axis, held] = x[row, axis]
            weights[held] = counts[row]
            total, joined, held = total + counts[row] * to_earlier, joined + counts[row], held + 1
    return means
