"""The slopes |Δy| / distance between all pairs of points that do not coincide, without holding them all."""

import numpy as np

from elahpc.kernels.jit import kernel


@kernel(_nrt=False)
def survey_slopes(
    columns: np.ndarray, y: np.ndarray, centre: float, sums: np.ndarray, bins: np.ndarray, work: np.ndarray
) -> tuple[float, float]:
    """Returns the least and the greatest slope, and adds the powers 0 to 4 of slope − `centre` to `sums`.

    `columns` is (dim, points), and `work` has a place for each point. If there are `bins`, they lie at
    the slopes 0, 1, 2, ..., and each slope is shared between the two around it.
    """
    least, most = np.inf, 0.0
    for row in range(1, len(y)):
        for other in range(row):
            work[other] = 0.0
        for axis in range(len(columns)):
            own = columns[axis, row]
            for other in range(row):
                work[other] += (columns[axis, other] - own) ** 2
        for other in range(row):
            work[other] = abs(y[other] - y[row]) / np.sqrt(work[other]) if work[other] > 0 else -1.0
        count = first = second = third = fourth = 0.0
        for slope in work[:row]:
            if slope >= 0:
                least, most, gap = min(least, slope), max(most, slope), slope - centre
                count, first, second = count + 1, first + gap, second + gap**2
                third, fourth = third + gap**3, fourth + gap**4
                if len(bins):
                    below = min(int(slope), len(bins) - 2)
                    bins[below] += below + 1 - slope
                    bins[below + 1] += slope - below
        for power, total in enumerate((count, first, second, third, fourth)):
            sums[power] += total
    return least, most
