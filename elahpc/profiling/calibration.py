"""What was measured for each built-in feature on fresh samples. `benchmarks/error_bars.py` writes it."""

from functools import cache
from pathlib import Path

import pandas as pd

from elahpc.features.family import RANK, VIOLATION
from elahpc.features.selection import Selection

TABLE = Path(__file__).with_name("calibration.csv")
DIMS = (2, 5, 10)
ROOT_N = 0.5
MIXED = "mixed"
CHECKS = ["ratio", "coverage", "holds"]


@cache
def _measured() -> pd.DataFrame:
    return pd.read_csv(TABLE, index_col="feature")


def calibration_of(selection: Selection, mixed: bool = False) -> pd.DataFrame:
    """By feature: the `rate` at which its noise falls, as rows to the power of minus that; the `ratio` and
    `coverage` of its error bar, and whether that `holds`; and its `centre_D` and `spread_D` over BBOB.

    A feature that was not measured, or not with these options, has the usual rate and NaN for the rest.
    Error bars for the rank, the violation and `mixed` variables have lines of their own, as NAME@mixed.
    """
    measured_as = [
        feature.name if selection.is_built_in(name) and selection.family_of[name].has_default_options else ""
        for name, feature in selection.features.items()
    ]
    table = _measured().reindex(measured_as).fillna({"rate": ROOT_N})
    settings = [
        f"@{family.of}" * (family.of in (RANK, VIOLATION)) + f"@{MIXED}" * mixed
        for family in selection.families
    ]
    checks = _measured().reindex(list(map(str.__add__, measured_as, settings)))
    table = table.assign(**{column: checks[column].to_numpy() for column in CHECKS})
    return table.set_axis(pd.Index(selection.names, name="feature"))
