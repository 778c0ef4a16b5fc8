"""The features of Muñoz et al. the plain way: one resample at a time, nothing shared, one compiled estimator.

It is the yardstick for speed, and the twin that the tests compare values with.
"""

import math
from itertools import combinations

import numpy as np
from numba import njit
from scipy import stats
from scipy.spatial.distance import pdist


@njit(cache=True)
def _move_to_front(values: np.ndarray, limit: float) -> int:
    """Puts the values under `limit` first, and counts them."""
    count = 0
    for k in range(len(values)):
        value = values[k]
        values[k], values[count] = values[count], value
        count += value < limit
    return count


@njit(cache=True)
def _halve(values: np.ndarray) -> None:
    """Puts the middle value where sorting would, with none larger before it."""
    start, stop, middle = 0, len(values), len(values) // 2
    while stop - start > 1:
        pivot = values[(start + stop) // 2]
        smaller = _move_to_front(values[start:stop], pivot)
        if middle < start + smaller:
            stop = start + smaller
        else:
            start += smaller or _move_to_front(values[start:stop], np.nextafter(pivot, np.inf))
            if start > middle:
                return


@njit(cache=True)
def _kd_entropy(axes: np.ndarray) -> float:
    d, n = axes.shape
    order, scratch, right = np.arange(n), np.empty(n), np.empty(n + 1, np.int64)
    boxes = np.empty((64, d, 2))  # of the cells that wait, at their places in `cells`
    for axis in range(d):
        boxes[0, axis] = axes[axis].min(), axes[axis].max()
    cells, total, min_level = [(0, n, 0)], 0.0, math.ceil(math.log2(n) / 2)
    while cells:
        start, m, level = cells.pop()
        axis, box, rows, values = level % d, boxes[len(cells)], order[start : start + m], scratch[:m]
        low, high = box[axis, 0], box[axis, 1]
        if high == low:
            continue
        for k in range(m):
            values[k] = axes[axis, rows[k]]
        _halve(values)
        upper = values[m // 2]
        median = upper if m % 2 else (values[: m // 2].max() + upper) / 2
        if m == 1 or (
            level >= min_level and abs(math.sqrt(m) * (2 * median - low - high) / (high - low)) < 1.96
        ):
            logarithm = math.log(n / m)
            for side in box:
                logarithm += math.log(side[1] - side[0]) if side[1] > side[0] else -np.inf
            total += m / n * logarithm if logarithm > -np.inf else 0.0
            continue
        # Rows stay in their order, so of those that equal the median the earliest go left.
        ties = taken = 0
        for value in values[: m // 2]:
            ties += value == upper
        for k in range(m):
            row = rows[k]
            tied = axes[axis, row] == upper
            rows[taken] = right[k - taken] = row
            taken += (axes[axis, row] < upper) | (tied & (ties > 0))
            ties -= tied
        for k in range(taken, m):
            rows[k] = right[k - taken]
        other = boxes[len(cells) + 1]
        for side in range(d):
            other[side, 0], other[side, 1] = box[side, 0], box[side, 1]
        box[axis, 1] = other[axis, 0] = median
        cells.append((start, taken, level + 1))
        cells.append((start + taken, m - taken, level + 1))
    return total


def entropy(*axes: np.ndarray) -> float:
    return _kd_entropy(np.array(axes, dtype=np.float64))


def significance(x: np.ndarray, y: np.ndarray, variables: tuple[int, ...], of_y: float) -> float:
    columns = x.T[list(variables)]
    return (entropy(*columns) + of_y - entropy(y, *columns)) / of_y


def dispersion(x: np.ndarray, y: np.ndarray, percent: int, diagonal: float) -> float:
    k = max(2, math.ceil(len(y) * percent / 100))
    return 2 * pdist(x[np.argsort(y, kind="stable")[:k]]).sum() / k**2 / diagonal


def _least_squares(y: np.ndarray, *terms: np.ndarray) -> tuple[float, np.ndarray]:
    matrix = np.column_stack([np.ones(len(y)), *terms])
    coefficients = np.linalg.lstsq(matrix, y)[0]
    residual = y - matrix @ coefficients
    return 1 - residual @ residual / (len(y) - matrix.shape[1]) / y.var(ddof=1), np.abs(coefficients[1:])


def features(x: np.ndarray, y: np.ndarray, width: float = 10.0) -> dict[str, float]:
    """The 15 features of a sample from a cube of this width."""
    dim, of_y = x.shape[1], entropy(y)
    first, second = np.triu_indices(dim, 1)
    products, squares = x[:, first] * x[:, second], x * x
    r2_l, slopes = _least_squares(y, x)
    r2_q, curvatures = _least_squares(y, squares, x)
    sizes = {"xi_1": 1, "xi_2": 2, "xi_d": dim}
    return {
        "fdc": np.corrcoef(np.linalg.norm(x - x[y.argmin()], axis=1), y)[0, 1],
        "dispersion_01": dispersion(x, y, 1, width * math.sqrt(dim)),
        "r2_l": r2_l,
        "r2_li": _least_squares(y, x, products)[0],
        "r2_q": r2_q,
        "r2_qi": _least_squares(y, x, squares, products)[0],
        "beta_min": slopes.min(),
        "beta_max": slopes.max(),
        "cn": curvatures[:dim].min() / curvatures[:dim].max(),
        "entropy": of_y,
        **{
            name: np.mean([significance(x, y, subset, of_y) for subset in combinations(range(dim), size)])
            for name, size in sizes.items()
        },
        "skewness": stats.skew(y, bias=False),
        "kurtosis": stats.kurtosis(y, fisher=False, bias=False),
    }
