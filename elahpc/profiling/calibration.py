"""What was measured for each built-in feature on fresh samples. `benchmarks/error_bars.py` writes it."""

from functools import cache
from pathlib import Path

import pandas as pd

from elahpc.features.selection import Selection

TABLE = Path(__file__).with_name("calibration.csv")
DIMS = (2, 5, 10)
ROOT_N = 0.5


@cache
def _measured() -> pd.DataFrame:
    return pd.read_csv(TABLE, index_col="feature")


def calibration_of(selection: Selection) -> pd.DataFrame:
    """By feature: the `rate` at which its noise falls, as rows to the power of minus that; the `ratio` and
    `coverage` of its error bar, and whether that `holds`; and its `centre_D` and `spread_D` over BBOB.

    A feature that was not measured, or not with these options, has the usual rate and NaN for the rest.
    """
    measured_as = [
        feature.name if selection.is_built_in(name) and selection.family_of[name].has_default_options else ""
        for name, feature in selection.features.items()
    ]
    table = _measured().reindex(measured_as).fillna({"rate": ROOT_N})
    return table.set_axis(pd.Index(selection.names, name="feature"))
