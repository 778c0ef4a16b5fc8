"""The features of windows along a run, as text."""

from collections.abc import Sequence
from typing import IO

import pandas as pd

from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.csv_text import write_csv
from elahpc.files.write.profiles import printable, write_json

_WIDTH = 110


def joined_windows(results: Sequence[SampleResult]) -> pd.DataFrame:
    """One row for each sample, window and feature."""
    tables = {result.name: result.table for result in results if not result.error}
    return pd.concat(tables, names=["sample", None]).reset_index(0) if tables else pd.DataFrame()


def _readable(table: pd.DataFrame) -> str:
    """A line for each window, and under them what the stars stand for."""
    cells = table.assign(
        rows=[f"{line.first_row}-{line.last_row}" for line in table.itertuples()],
        feature=table["feature"].map(printable),
        text=[
            f"{line.value:z.3g}".replace("nan", "-") + ("*" if line.note else " ")
            for line in table.itertuples()
        ],
    )
    wide = cells.pivot(index="rows", columns="feature", values="text")
    wide = wide.loc[cells["rows"].unique(), cells["feature"].unique()].rename_axis(index=None, columns="rows")
    noted = cells[cells["note"] != ""].groupby("note", sort=False)["feature"].unique()
    notes = [printable(f"* {', '.join(names)}: {note}") for note, names in noted.items()]
    return "\n".join([wide.to_string(line_width=_WIDTH), *notes])


def write_windows(
    results: Sequence[SampleResult], format: str, seed: int, many: bool, target: IO[str]
) -> None:
    table = joined_windows(results)
    table = table if many or table.empty else table.drop(columns="sample")
    if format == "json":
        write_json(table, results, seed, target)
    elif format == "csv" and len(table):
        write_csv(table, target)
    elif format == "table":
        for result in (result for result in results if not result.error):
            print(*[printable(result.name)] * many, _readable(result.table), sep="\n", file=target)
