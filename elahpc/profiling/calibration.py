"""What was measured for each built-in feature on fresh samples. `benchmarks/error_bars.py` writes it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd

TABLE = Path(__file__).with_name("calibration.csv")
DIMS = (2, 5, 10)
ROOT_N = 0.5


@cache
def _measured() -> pd.DataFrame:
    return pd.read_csv(TABLE, index_col="feature")


def calibration_of(names: Sequence[str]) -> pd.DataFrame:
    """By feature: the `rate` at which its noise falls, as rows to the power of minus that; the `ratio` and
    `coverage` of its error bar, and whether that `holds`; and its `centre_D` and `spread_D` over BBOB.

    A user's own feature has the usual rate, and NaN for the rest.
    """
    return _measured().reindex(pd.Index(names, name="feature")).fillna({"rate": ROOT_N})
