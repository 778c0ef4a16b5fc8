"""Distances and moments for a few hundred rows, where each call of NumPy would outweigh its arithmetic."""

import numpy as np

from elahpc.kernels.jit import kernel


@kernel(_nrt=False)
def distances_from(points: np.ndarray, origin: int, p: float, distances: np.ndarray) -> float:
    """Fills `distances` with the p-norm from one of the `points` (rows, dim) to each.

    So that no power overflows, they are in units of the widest gap along an axis. Returns half of that.
    """
    (rows, dim), widest = points.shape, 0.0
    for row in range(rows):
        for axis in range(dim):
            widest = max(widest, abs(points[row, axis] / 2 - points[origin, axis] / 2))
    for row in range(rows):
        total = 0.0
        for axis in range(dim if widest else 0):
            gap = abs(points[row, axis] / 2 - points[origin, axis] / 2) / widest
            total = total + gap * gap if p == 2 else max(total, gap) if p == np.inf else total + gap**p
        distances[row] = np.sqrt(total) if p == 2 else total if p == np.inf else total ** (1 / p)
    return widest


@kernel(_nrt=False)
def standardise(values: np.ndarray) -> tuple[float, float]:
    """Turns them into standard scores, or 0 if they are equal. Returns their mean and standard deviation."""
    offset, size, total, squares = values[0] / 2, 0.0, 0.0, 0.0
    for row in range(len(values)):
        values[row] = values[row] / 2 - offset  # so that nothing overflows, and an offset costs no digits
        size = max(size, abs(values[row]))
    if size == 0:
        return 2 * offset, 0.0
    for row in range(len(values)):
        values[row] /= size
        total += values[row]
    mean = total / len(values)
    for value in values:
        squares += (value - mean) ** 2
    deviation = np.sqrt(squares / (len(values) - 1))
    for row in range(len(values)):
        values[row] = (values[row] - mean) / deviation
    return 2 * (offset + mean * size), deviation * size * 2
