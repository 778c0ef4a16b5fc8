"""The samples behind tests/data/munoz/baseline.json."""

import cocoex
import numpy as np

# BBOB function, dim, rows: tied y (f7), perfect fits (f1, f5), y up to 1e10 (f12), rows beyond 16 bits.
CASES = [
    (1, 2, 200),
    (3, 2, 2000),
    (7, 2, 1124),
    (5, 3, 301),
    (7, 5, 890),
    (12, 5, 500),
    (21, 10, 1000),
    (12, 10, 1780),
    (16, 20, 2000),
    (8, 3, 65_535),
    (7, 4, 70_000),
]


def case(function, dim, rows):
    """X, y and the counts of one bootstrap resample. NumPy never changes `RandomState`'s streams."""
    random = np.random.RandomState(function * dim + rows)
    x = random.uniform(-5, 5, (rows, dim))
    y = np.array(list(map(cocoex.BareProblem("bbob", function, dim, 1), x)))
    return x, y, np.bincount(random.randint(rows, size=rows), minlength=rows)
