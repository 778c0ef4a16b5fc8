"""Error bars and forecasts of rows against the truth from fresh samples.

    python -m benchmarks.error_bars [--cache DIR] [--write] [--grids]

Prints the tables of docs/error-bars.md. The first run takes about an hour on one core and keeps its
features in DIR; empty that after a change to features or resampling. `--write` also remakes that page's
tables and elahpc/profiling/calibration.csv, whose rates and spreads come from BBOB alone. `--grids` does
the same for the families on a grid alone, which have a table of their own.
"""

import argparse
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import forecasts
from benchmarks.fresh_samples import (
    DESIGNS,
    GRIDS,
    GROUPS,
    SETTINGS,
    Cell,
    Group,
    cells,
    estimates,
    resampled_values,
    truth,
)
from elahpc.features.catalogue import FAMILY_OF, FEATURES, expand
from elahpc.profiling.calibration import TABLE
from elahpc.profiling.error_bars import intervals

PAGE = Path(__file__).parents[1] / "docs" / "error-bars.md"
BY_FEATURE = PAGE.parent / "results" / "error-bars-by-feature.md"
RATIOS, COVERAGE = (0.67, 1.5), 0.85
TITLES = ("Mixed variables", "`con` and `mo` on mixed variables", "`@rank`", "`@violation`")
SUITES = {"bbob": "BBOB", "others": "Others"}


def _cases(cell: Cell, group: Group, values: np.ndarray, errors: np.ndarray, cache: Path) -> pd.DataFrame:
    """A row for each value whose feature varies. A missing error bar covers nothing."""
    true = truth(cell, group, cache)
    low, high = intervals(group.selection, values, errors, group.resamples, cell.rows)
    columns = {
        "feature": np.broadcast_to(group.labels, values.shape),
        "ratio": errors / true.deviation,
        "coverage": (low <= true.mean) & (true.mean <= high),
    }
    counted = np.isfinite(values) & np.isfinite(true.deviation)
    return pd.DataFrame({name: column[counted] for name, column in columns.items()}).assign(**vars(cell))


def all_cases(groups: Sequence[Group], cache: Path) -> pd.DataFrame:
    pairs = product([*cells("bbob"), *cells("others")], groups)
    return pd.concat(_cases(cell, group, *estimates(cell, group, cache), cache) for cell, group in pairs)


def pooled(cases: pd.DataFrame, by: str = "feature") -> pd.DataFrame:
    table = cases.groupby(by, sort=False).agg({"ratio": "median", "coverage": "mean"})
    return table.assign(holds=table["ratio"].between(*RATIOS) & (table["coverage"] >= COVERAGE))


def _words(table: pd.DataFrame) -> pd.Series:
    texts = [f"{row.ratio:.2f}, {100 * row.coverage:.0f} %" for row in table.itertuples()]
    return pd.Series(texts, table.index).where(table["holds"], [f"**{text}**" for text in texts])


def by_feature(cases: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for suite, title in SUITES.items():
        own = cases[cases["suite"] == suite]
        columns[title] = _words(pooled(own))
        columns |= {f"{title}, `{name}`": _words(pooled(own[own["design"] == name])) for name in DESIGNS}
    return (
        pd.DataFrame(columns)
        .reindex([name for name in FEATURES if any(name in group.names for group in GROUPS)])
        .fillna("constant")
        .rename(index="`{}`".format)
    )


def overview(cases: pd.DataFrame) -> pd.DataFrame:
    parts = {"All but those on a grid": np.ones(len(cases), dtype=bool)}
    for family in ("scaled", "con", "mo"):
        parts[f"`{family}` alone"] = cases["feature"].isin(expand(family)).to_numpy()
    for column, title in (("design", "`{}`"), ("dim", "D = {}"), ("n", "{} rows per variable")):
        parts |= {title.format(value): cases[column] == value for value in cases[column].unique()}
    return _counts(cases, parts)


def _counts(cases: pd.DataFrame, parts: dict[str, Any]) -> pd.DataFrame:
    table: dict[str, dict[str, str]] = {}
    for (title, part), (suite, heading) in product(parts.items(), SUITES.items()):
        found = pooled(cases[part & (cases["suite"] == suite)])
        table.setdefault(title, {}).update(
            {
                f"{heading}: features that hold": f"{found['holds'].sum()} of {len(found)}",
                f"{heading}: median feature": f"{found['ratio'].median():.2f}, "
                f"{100 * found['coverage'].median():.0f} %",
            }
        )
    return pd.DataFrame(table).T


def by_setting(cases: pd.DataFrame) -> pd.DataFrame:
    """With the features that miss in either suite."""
    parts = {
        title: cases["feature"].isin(group.labels) for title, group in zip(TITLES, SETTINGS, strict=True)
    }
    misses = []
    for part in parts.values():
        found = _worse(cases[part])
        names = [label.partition("@")[0] for label in found.index[~found["holds"]]]
        misses.append(", ".join(f"`{name}`" for name in FEATURES if name in names))
    return _counts(cases, parts).assign(Misses=misses)


def _scheme_cases(scheme: str, cache: Path) -> Iterator[pd.DataFrame]:
    for design, group in product(DESIGNS, GROUPS):
        cell = Cell("bbob", design, 5, 100)
        values, errors = estimates(cell, group, cache)
        if scheme != "elahpc":
            resampled = np.ma.masked_invalid(resampled_values(cell, group, cache, scheme))
            errors = resampled.std(axis=0, ddof=1).filled(np.nan)
        yield _cases(cell, group, values, errors, cache)


def by_scheme(cache: Path) -> pd.DataFrame:
    """The least and the greatest ratio among a family's features, at 500 rows in 5 variables."""
    columns = {}
    for scheme, title in (("bootstrap", "Bootstrap"), ("subsample", "Plain halves"), ("elahpc", "elahpc")):
        ratios = pooled(pd.concat(_scheme_cases(scheme, cache)))["ratio"]
        families = ratios.groupby(lambda name: f"`{FAMILY_OF[name].name}`", sort=False)
        columns[title] = families.agg(lambda found: f"{found.min():.2f} to {found.max():.2f}")
    return pd.DataFrame(columns)


def _worse(cases: pd.DataFrame) -> pd.DataFrame:
    """A feature holds if it does in both suites, and has the figures of the one where it did worse."""
    both = pd.concat(pooled(cases[cases["suite"] == suite]) for suite in SUITES)
    return both.sort_values(["holds", "coverage"]).groupby("feature").head(1)


def by_grid_family(cases: pd.DataFrame) -> pd.DataFrame:
    """`gcm` and `bt` have a line for each approach."""
    parts = cases["feature"].str.extract(r"^((?:gcm|bt)\.\w+|\w+)", expand=False)
    return _counts(cases, {f"`{part}`": parts == part for part in parts.unique()})


def calibration(cases: pd.DataFrame, groups: Sequence[Group], cache: Path) -> pd.DataFrame:
    return forecasts.fitted(cache, groups).join(_worse(cases))


def write_calibration(measured: pd.DataFrame) -> None:
    """In place of the same features' lines. Those with an @ follow the others."""
    table = pd.concat(
        [pd.read_csv(TABLE, index_col="feature").drop(measured.index, errors="ignore"), measured]
    )
    order = [name for name in FEATURES if name in table.index] + sorted(
        table.index[table.index.str.contains("@")]
    )
    table.loc[order].rename_axis("feature").to_csv(TABLE, float_format="%.3g")


def markdown(table: pd.DataFrame, corner: str) -> str:
    rows = [[corner, *table], ["---", *["--:"] * table.shape[1]], *table.itertuples()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def write_tables(page: Path, tables: dict[str, str]) -> None:
    """Each in place of the one that follows its name's mark."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(rf"(<!-- table: {name} -->\n)(\|.*\n)*", rf"\g<1>{table}", text)
    page.write_text(text, encoding="utf-8")


def of_grids(cache: Path) -> tuple[pd.DataFrame, dict[str, str]]:
    cases = all_cases([GRIDS], cache)
    return calibration(cases, [GRIDS], cache), {"grids": markdown(by_grid_family(cases), "Family")}


def of_the_rest(cache: Path) -> tuple[pd.DataFrame, dict[str, str]]:
    cases, in_settings = (all_cases(groups, cache) for groups in (GROUPS, SETTINGS))
    measured = pd.concat([calibration(cases, GROUPS, cache), _worse(in_settings)])
    return measured, {
        "overview": markdown(overview(cases), "Cases"),
        "settings": markdown(by_setting(in_settings), "Setting"),
        "schemes": markdown(by_scheme(cache), "Family"),
        "forecast": markdown(forecasts.check(measured, cache), "Check"),
        "features": markdown(by_feature(cases), "Feature"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("build/fresh-samples"))
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--grids", action="store_true")
    arguments = parser.parse_args()
    measured, tables = (of_grids if arguments.grids else of_the_rest)(arguments.cache)
    print(*tables.values(), sep="\n")
    if arguments.write:
        write_calibration(measured)
        for page in (PAGE, BY_FEATURE):
            write_tables(page, tables)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # features that are NaN throughout
        main()
