"""Error bars and forecasts of rows against the truth from fresh samples.

    python -m benchmarks.error_bars [--cache DIR] [--write]

Prints the tables of docs/error-bars.md. The first run takes about an hour on one core and keeps its
features in DIR; empty that after a change to features or resampling. `--write` also remakes that page's
tables and elahpc/profiling/calibration.csv, whose rates and spreads come from BBOB alone.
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
        .reindex([name for name in FEATURES if name not in expand("mixed")])
        .fillna("constant")
        .rename(index="`{}`".format)
    )


def overview(cases: pd.DataFrame) -> pd.DataFrame:
    parts = {"All": np.ones(len(cases), dtype=bool)}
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


def calibration(cases: pd.DataFrame, in_settings: pd.DataFrame, cache: Path) -> pd.DataFrame:
    plain = forecasts.fitted(cache).join(_worse(cases))
    table = pd.concat(
        [plain.loc[[name for name in FEATURES if name in plain.index]], _worse(in_settings).sort_index()]
    )
    return table.rename_axis("feature")


def markdown(table: pd.DataFrame, corner: str) -> str:
    rows = [[corner, *table], ["---", *["--:"] * table.shape[1]], *table.itertuples()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def write_tables(page: Path, tables: dict[str, str]) -> None:
    """Each in place of the one that follows its name's mark."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(rf"(<!-- table: {name} -->\n)(\|.*\n)*", rf"\g<1>{table}", text)
    page.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("build/fresh-samples"))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    cases, in_settings = (all_cases(groups, arguments.cache) for groups in (GROUPS, SETTINGS))
    measured = calibration(cases, in_settings, arguments.cache)
    tables = {
        "overview": markdown(overview(cases), "Cases"),
        "settings": markdown(by_setting(in_settings), "Setting"),
        "schemes": markdown(by_scheme(arguments.cache), "Family"),
        "forecast": markdown(forecasts.check(measured, arguments.cache), "Check"),
        "features": markdown(by_feature(cases), "Feature"),
    }
    print(*tables.values(), sep="\n")
    if arguments.write:
        measured.to_csv(TABLE, float_format="%.3g")
        write_tables(PAGE, tables)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # features that are NaN throughout
        main()
