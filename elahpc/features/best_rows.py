"""Where the best rows lie: the fitness-distance correlation, and dispersion at several levels."""

import math
from collections.abc import Collection

import numpy as np

from elahpc.features.family import Cost, Family, Feature, Outcome, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.standard_y import standard_y
from elahpc.jit import kernel

_LEVELS = {f"dispersion_{percent:02}": percent for percent in (1, 2, 5, 7, 10, 20, 50)}


@kernel(forceinline=True)
def _distances(columns: np.ndarray, point: np.ndarray, out: np.ndarray) -> None:
    """From `point` to the first `len(out)` rows of `columns` (dim, rows)."""
    for k in range(len(out)):
        out[k] = 0.0
    for axis in range(len(columns)):
        line, centre = columns[axis], point[axis]
        for k in range(len(out)):
            out[k] += (line[k] - centre) ** 2
    for k in range(len(out)):
        out[k] = np.sqrt(out[k])


@kernel(fastmath={"reassoc", "contract"})
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@kernel()
def _fitness_distance(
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
        place = 0
        while counts[y_order[problem, place]] == 0:
            place += 1
        _distances(columns, x[y_order[problem, place]], distances)
        mean = _dot(distances, shares)
        for k in range(len(shares)):
            distances[k] -= mean
            weighted[k] = shares[k] * distances[k]
        correlations[problem] = _dot(weighted, z[problem]) / np.sqrt(_dot(weighted, distances))
    return correlations


@kernel()
def _mean_distances(x: np.ndarray, y_order: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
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


def _best_count(rows: int, name: str) -> int:
    return max(2, -(-rows * _LEVELS[name] // 100))


def _compute(replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
    sample, results = replicate.sample, {}
    x = sample.moderate_x
    if "fdc" in names:
        columns = np.ascontiguousarray(x[replicate.distinct_rows].T)
        shares = replicate.weights / replicate.size
        z = replicate.shared(standard_y).z
        values = _fitness_distance(x, sample.y_order, replicate.counts, columns, z, shares)
        results["fdc"] = outcome(
            values, (replicate.constant_y, Reason.CONSTANT_Y), (np.isnan(values), Reason.CONSTANT_X)
        )
    if levels := [name for name in _LEVELS if name in names]:
        sizes = np.array([_best_count(replicate.size, name) for name in levels])
        diagonal = math.hypot(*np.ptp(sample.bounds / sample.x_factor, axis=1))
        means = _mean_distances(x, sample.y_order, replicate.counts, sizes) / (diagonal or 1.0)
        for name, values in zip(levels, means, strict=True):
            results[name] = outcome(values, (diagonal == 0, Reason.CONSTANT_X))
    return results


def _cost(rows: int, dim: int, names: Collection[str]) -> Cost:
    best = max((_best_count(rows, name) for name in names if name in _LEVELS), default=0)
    distances = rows * ("fdc" in names) + best**2 / 3
    return Cost(per_y=1e-6 + distances * (1.5e-9 + 4e-10 * dim), per_box=1e-4 + 5e-9 * rows * dim)


FAMILY = Family(
    "best_rows",
    (
        Feature("fdc", "Correlation between y and the distance to the best row", mixes_units=True),
        *(
            Feature(
                name,
                f"Mean of the k² distances among the best k = {percent} % of rows, over the box's diagonal",
                mixes_units=True,
                uses_size_of_y=False,
            )
            for name, percent in _LEVELS.items()
        ),
    ),
    _compute,
    _cost,
)
