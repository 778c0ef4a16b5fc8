"""The page of `elahpc features --window ROWS --report`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.profiles import rows_in_words
from elahpc.files.write.windows import joined_windows
from elahpc.report.drawing import BLUE, COLOURS, label, legend, logarithmic, pages, panels, series
from elahpc.report.page import Note, Part, Picture, Table, section, write_page


def write_window_page(folder: Path, results: Sequence[SampleResult]) -> None:
    table, first = joined_windows(results), results[0]
    names = list(table["feature"].unique())
    parts: list[Part] = [
        *map(Note, dict.fromkeys(text for result in results for text in result.record["warnings"])),
        Picture(
            "windows",
            f"Each feature on successive windows of {first.record['window']:,} rows. They describe where the "
            "optimiser was then, and have no error bars. A value that has a note in the table is left out.",
            [partial(_along_the_run, table, some) for some in pages(names, 16)],
        ),
        Table("windows", "The features of each window", table.reset_index(drop=True)),
    ]
    title = first.name if len(results) == 1 else f"{len(results):,} runs"
    subtitle = rows_in_words(first.record) if len(results) == 1 else ""
    write_page(folder, f"The landscape along {title}", subtitle, [section("Features by window", parts)])


def _along_the_run(table: pd.DataFrame, features: Sequence[str]) -> Figure:
    figure, axes = panels(len(features), 4, 1.35, sharex=True)
    runs = table["sample"].nunique()
    table = table.assign(
        value=table["value"].where((table["note"] == "") & (table["value"].abs() < float("inf")))
    )
    for axis, name in zip(axes, features, strict=True):
        own = table[table["feature"] == name]
        for number, (run, line) in enumerate(own.groupby("sample", sort=False)):
            looks = series(number) | {"label": label(run, 24) * (runs > 1)}
            looks = looks if runs <= len(COLOURS) else {"color": BLUE, "alpha": 0.35, "marker": "."}
            axis.plot((line["first_row"] + line["last_row"]) / 2, line["value"], markersize=2, **looks)
        if len(shown := own["value"].dropna()):
            _fit(axis, shown.min(), shown.max())
        else:
            axis.set_yticks([])
            axis.text(0.5, 0.5, "no value", transform=axis.transAxes, ha="center")
        axis.set_title(label(name, 30))
    axes[0].set_xlim(0, table["last_row"].max())
    figure.supxlabel("row, at the middle of the window")
    legend(figure, 4)
    return figure


def _fit(axis: Axes, low: float, high: float) -> None:
    """Values that shrink as a run converges get a log axis, and rounding noise is not blown up."""
    if 0 < 1000 * low < high:
        logarithmic(axis, "y")
    elif high - low < (least := 0.02 * abs(high)):
        axis.set_ylim(low - least, high + least)
