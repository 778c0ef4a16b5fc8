"""The features of Muñoz et al. the plain way: one resample at a time, nothing shared, one compiled function.

It is the yardstick for speed, and the twin that the tests compare values with.
"""

import math
from itertools import combinations

import numpy as np
from numba import njit
from scipy import stats
from scipy.spatial.distance import pdist


@njit(cache=True)
def _kd_entropy(axes: np.ndarray) -> float:
    d, n = axes.shape
    box = np.empty((d, 2))
    for axis in range(d):
        box[axis] = axes[axis].min(), axes[axis].max()
    cells, total = [(np.arange(n), box, 0)], 0.0
    while cells:
        rows, box, level = cells.pop()
        axis, m = level % d, len(rows)
        low, high = box[axis]
        values = axes[axis][rows]
        parted = np.partition(values, m // 2)
        upper = parted[m // 2]
        median = upper if m % 2 else (parted[: m // 2].max() + upper) / 2
        if high == low:
            continue
        uniform = abs(math.sqrt(m) * (2 * median - low - high) / (high - low)) < 1.96
        if m == 1 or (uniform and level >= math.ceil(math.log2(n) / 2)):
            widths = box[:, 1] - box[:, 0]
            if widths.min() > 0:
                total += m / n * (np.log(widths).sum() + math.log(n / m))
            continue
        # Rows stay in their order, so of those that equal the median the earliest go left.
        ties = m // 2 - np.sum(values < upper)
        left, right = np.empty(m + 1, np.int64), np.empty(m + 1, np.int64)
        taken = 0
        for k in range(m):
            goes_left = values[k] < upper
            if values[k] == upper and ties > 0:
                goes_left, ties = True, ties - 1
            left[taken] = right[k - taken] = rows[k]
            taken += goes_left
        other = box.copy()
        box[axis, 1] = other[axis, 0] = median
        cells.append((left[:taken], box, level + 1))
        cells.append((right[: m - taken], other, level + 1))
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
