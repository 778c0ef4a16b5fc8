"""How evenly the values of one variable fill their range."""

import numpy as np

STRATIFIED = 0.2
"""The `imbalance` under which a variable counts as stratified; 1 % of uniform ones do."""
WAVES = 8


def waves(column: np.ndarray) -> np.ndarray:
    """(rows, waves): cosines over a variable's range, each with mean 0 and variance 1 on uniform points."""
    rows = len(column)
    unit = ((column - column.min()) / (np.ptp(column) or 1.0) * (rows - 1) + 0.5) / rows
    return np.sqrt(2) * np.cos(np.pi * np.outer(unit, np.arange(1, WAVES + 1)))


def imbalance(column: np.ndarray) -> float:
    """How unevenly values fill their range: about 1 for uniform points, and 0 for a Latin hypercube."""
    return len(column) * float(np.mean(waves(column).mean(axis=0) ** 2))


def looks_logarithmic(column: np.ndarray) -> bool:
    """Whether values span two orders of magnitude and fill them evenly on a log scale alone."""
    if not 0 < 100 * column.min() <= column.max():
        return False
    return imbalance(column) > max(10.0, 5 * imbalance(np.log(column)))
