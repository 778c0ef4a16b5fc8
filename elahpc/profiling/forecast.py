"""The rows that it takes for a feature's noise to be small beside the differences that it should show."""

import numpy as np
import pandas as pd

from elahpc.features.selection import Selection
from elahpc.profiling.calibration import DIMS

SHARE = 0.1
FARTHEST = 1_000
"""The largest multiple of the present rows that is forecast."""


def tolerances(selection: Selection, calibration: pd.DataFrame, values: np.ndarray, dim: int) -> np.ndarray:
    """The standard error at which each feature is settled. `values` has features along its last axis.

    That is a tenth of its spread between the BBOB functions, or of its distance from their centre if that is
    larger. A feature with units has neither, so it is a tenth of the value, or of what it is a logarithm of.
    """
    nearest = min(DIMS, key=lambda measured: abs(np.log(measured / dim)))
    centres, spreads = (
        calibration[f"{what}_{nearest}"].fillna(0).to_numpy() for what in ("centre", "spread")
    )
    fixed = np.array([1 / np.log(f.log_base) if f.log_base else 0.0 for f in selection.features.values()])
    return SHARE * np.where(fixed > 0, fixed, np.maximum(spreads, np.abs(values - centres)))


def rows_needed(rows: int, errors: np.ndarray, tolerances: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Where an error that falls as rows to the power of minus its rate meets the tolerance."""
    with np.errstate(all="ignore"):
        return rows * np.where(errors <= tolerances, 1.0, (errors / tolerances) ** (1 / rates))


def rounded_up(needed: np.ndarray, rows: int) -> np.ndarray:
    """To two digits, which is more than a forecast has; inf beyond the farthest forecast."""
    near = np.minimum(needed, FARTHEST * rows)
    step = np.maximum(1, 10 ** (np.floor(np.log10(near)) - 1))
    return np.select([needed <= rows, needed > near], [rows, np.inf], np.ceil(near / step) * step)
