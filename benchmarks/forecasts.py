"""What the forecast of rows rests on, fitted on BBOB, and its check on larger samples of other functions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.fresh_samples import (
    GROUPS,
    SIZES,
    Cell,
    Group,
    cells,
    estimates,
    fresh_values,
    large_cells,
    truth,
)
from elahpc.features.catalogue import FEATURES
from elahpc.profiling.calibration import DIMS, ROOT_N
from elahpc.profiling.forecast import rows_needed, tolerances

_IQR_OF_NORMAL = 1.349
_RATES = (0.05, 1.0)


def _comparable(larger: list[Cell], group: Group) -> Iterator[tuple[Cell, Cell]]:
    """Each cell with the smallest of its kind, if the group has the same functions in both."""
    pairs = ((replace(cell, n=SIZES[0]), cell) for cell in larger)
    return ((small, large) for small, large in pairs if group.functions(small) == group.functions(large))


def _rates(group: Group, cache: Path) -> np.ndarray:
    larger = [cell for cell in cells("bbob") if cell.n == SIZES[-1]] + large_cells("bbob")
    slopes = [
        np.log(truth(small, group, cache).deviation / truth(large, group, cache).deviation)
        / np.log(large.n / small.n)
        for small, large in _comparable(larger, group)
    ]
    return np.clip(np.nan_to_num(np.nanmedian(np.vstack(slopes), axis=0), nan=ROOT_N), *_RATES)


def fitted(cache: Path, groups: Sequence[Group] = GROUPS) -> pd.DataFrame:
    """By feature: the rate at which its noise falls, and its centre and spread over BBOB at each dim."""
    tables = []
    for group in groups:
        table = pd.DataFrame({"rate": _rates(group, cache)}, index=group.names)
        free = [not FEATURES[name].units or FEATURES[name].nearly_unit_free for name in group.names]
        for dim in DIMS:
            values = (fresh_values(cell, group, cache) for cell in cells("bbob") if cell.dim == dim)
            typical = np.vstack([np.nanmedian(np.where(np.isinf(v), np.nan, v), axis=0) for v in values])
            low, middle, high = np.where(free, np.nanquantile(typical, [0.25, 0.5, 0.75], axis=0), np.nan)
            spread = np.where(
                high - low > 1e-9 * np.abs(middle), (high - low) / _IQR_OF_NORMAL, np.abs(middle)
            )
            table[f"centre_{dim}"], table[f"spread_{dim}"] = middle, spread
        tables.append(table)
    return pd.concat(tables)


def _crossing(rows: np.ndarray, deviations: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The rows at which the true deviation last falls to `allowed`, between the sizes; else NaN."""
    found = np.full(allowed.shape, np.nan)
    for step in range(len(rows) - 1):
        before, after = np.log(deviations[step] / allowed), np.log(deviations[step + 1] / allowed)
        between = rows[step] * (rows[step + 1] / rows[step]) ** (before / (before - after))
        found = np.where(after > 0, np.nan, np.where(before > 0, between, found))
    return found


def _cases(large: Cell, group: Group, calibration: pd.DataFrame, cache: Path) -> pd.DataFrame:
    series = [cell for _, cell in _comparable([replace(large, n=n) for n in (*SIZES, large.n)], group)]
    small, own = series[0], calibration.loc[list(group.names)]
    deviations = np.array([truth(cell, group, cache).deviation for cell in series])
    values, errors = estimates(small, group, cache)
    allowed, rates = tolerances(group.selection, own, values, small.dim), own["rate"].to_numpy()
    needed = rows_needed(small.rows, errors, allowed, rates)
    columns = {
        "settled": needed <= small.rows,
        "is_settled": deviations[0] <= allowed,
        "within_reach": needed <= large.rows,
        "is_within_reach": deviations[-1] <= allowed,
        "error": errors * (small.n / large.n) ** rates / deviations[-1],
        "rows": needed / _crossing(np.array([cell.rows for cell in series]), deviations, allowed),
    }
    counted = np.isfinite(errors) & np.isfinite(deviations).all(axis=0)
    return pd.DataFrame({name: column[counted] for name, column in columns.items()})


def _share(flags: pd.Series) -> str:
    return f"{100 * flags.mean():.0f} % of {len(flags):,}"


def check(calibration: pd.DataFrame, cache: Path) -> pd.DataFrame:
    """Forecasts from 50 rows per variable, against fresh samples of up to 20 times that."""
    columns = {}
    for suite, title in (("bbob", "BBOB"), ("others", "Others")):
        cases = pd.concat(_cases(*pair, calibration, cache) for pair in product(large_cells(suite), GROUPS))
        open_, rows, error = cases[~cases["settled"]], cases["rows"].dropna(), cases["error"]
        columns[title] = {
            "Called settled, and is": _share(cases["is_settled"][cases["settled"]]),
            "Called unsettled, and is": _share(~open_["is_settled"]),
            "Forecast to settle within 20 times the rows, and does": _share(
                open_["is_within_reach"][open_["within_reach"]]
            ),
            "Forecast to need more than that, and does": _share(
                ~open_["is_within_reach"][~open_["within_reach"]]
            ),
            "Forecast over true rows, where those were reached: median": f"{rows.median():.2f}",
            "The same, within a factor of 2": _share(rows.between(1 / 2, 2)),
            "The same, within a factor of 4": _share(rows.between(1 / 4, 4)),
            "Forecast over true noise at 20 times the rows: median": f"{error.median():.2f}",
            "The same, within a factor of 2 ": _share(error.between(1 / 2, 2)),
        }
    return pd.DataFrame(columns)
