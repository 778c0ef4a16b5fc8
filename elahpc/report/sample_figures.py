"""Pictures of one sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from elahpc.profiling.nearest import Resemblance
from elahpc.profiling.preparation import Prepared
from elahpc.report.drawing import BLUE, GREY, ORANGE, SKY, label, legend, listing, logarithmic, panels

_MOST_POINTS = 3_000
_BEST = 0.1


def _shown(prepared: Prepared) -> tuple[np.ndarray, np.ndarray]:
    """The rows to draw, and which of them are among the best."""
    rows = np.unique(np.linspace(0, len(prepared.y) - 1, _MOST_POINTS).astype(int))
    return rows, prepared.cost[rows] <= np.quantile(prepared.cost, _BEST)


def _scatters(prepared: Prepared, result: str, across: dict[str, np.ndarray]) -> Figure:
    figure, axes = panels(len(across), 3 if len(across) in (5, 6, 9) else 4, 1.7, sharey=True)
    rows, best = _shown(prepared)
    low, middle, high = np.quantile(prepared.y, [0, 0.5, 1])
    for axis, (name, values) in zip(axes, across.items(), strict=True):
        for part, colour, marker, words in (
            (rows[~best], SKY, ".", "other rows"),
            (rows[best], ORANGE, "^", "best tenth"),
        ):
            axis.plot(values[part], prepared.y[part], marker, color=colour, markersize=2.5, label=words)
        axis.set_xlabel(label(name, 28))
    if low > 0 and high > 30 * middle:
        logarithmic(axes[0], "y")
    figure.supylabel(label(result))
    legend(figure)
    return figure


def against_variables(prepared: Prepared, result: str, variables: Sequence[int]) -> Figure:
    return _scatters(prepared, result, {prepared.variables[at]: prepared.x[:, at] for at in variables})


def around_the_best(prepared: Prepared, result: str) -> Figure:
    figure, (left, right) = panels(2, 2, 2.2, sharey=True)
    rows, x = _shown(prepared)[0], prepared.sample().x
    distances = np.linalg.norm(x - x[np.argmin(prepared.cost)], axis=1)
    left.plot(distances[rows], prepared.y[rows], ".", color=BLUE, markersize=2.5)
    left.set(xlabel="distance to the best row", ylabel=label(result))
    right.plot(np.linspace(0, 100, len(rows)), prepared.y[np.argsort(prepared.cost)][rows], color=BLUE)
    right.set_xlabel("% of rows that are better")
    low, middle, high = np.quantile(prepared.y, [0, 0.5, 1])
    if low > 0 and high > 30 * middle:
        logarithmic(left, "y")
    return figure


def intervals(table: pd.DataFrame, halves: np.ndarray) -> Figure:
    """A panel for each feature, as each has its own scale."""
    figure, axes = panels(len(table), 4, 1.0)
    for axis, line, values in zip(axes, table.itertuples(), halves.T, strict=True):
        values = values[np.isfinite(values)]
        low, high = np.quantile(values, [0.01, 0.99])
        if high - low > 1e-9 * abs(high):
            counts, edges = np.histogram(values, bins=20, range=(low, high))
            axis.stairs(counts / counts.max(), edges, fill=True, color="#cfcfcf", label="half samples")
            axis.plot([line.low, line.high], [-0.2, -0.2], color=BLUE, linewidth=2, label="95 % interval")
        axis.plot(line.value, -0.2, "o", color="black", label="value")
        axis.set(title=label(line.Index, 32), yticks=[], ylim=(-0.4, 1.05))
        axis.spines["left"].set_visible(False)
        axis.locator_params(axis="x", nbins=3)
    legend(figure)
    return figure


def forecasts(table: pd.DataFrame, rows: int) -> Figure:
    figure, (axis,) = listing(list(table.index))
    needed, positions = table["rows_needed"].to_numpy(), np.arange(len(table))
    edge = 2 * max(5 * rows, needed[np.isfinite(needed)].max(initial=0))
    axis.axvline(rows, color=GREY, linewidth=0.8)
    axis.hlines(positions, rows, np.minimum(needed, edge), color="#cfcfcf")
    for part, colour, marker, words in (
        (needed <= rows, BLUE, "o", f"settled at these {rows:,} rows"),
        (np.isfinite(needed) & (needed > rows), ORANGE, "s", "needs more"),
        (np.isinf(needed), GREY, ">", "out of reach"),
    ):
        if part.any():
            axis.plot(np.minimum(needed[part], edge), positions[part], marker, color=colour, label=words)
    axis.set_xlim(0.85 * rows, 1.15 * edge)
    logarithmic(axis, "x")
    axis.set_xlabel("rows")
    legend(figure)
    return figure


def benchmark_distances(near: Resemblance) -> Figure:
    table = near.table
    figure, (axis,) = listing(list(table["function"].str.removeprefix("bbob.") + " " + table["name"]))
    for part, colour, marker, words in (
        (table["near"], BLUE, "o", "near"),
        (~table["near"], GREY, "x", "far"),
    ):
        if part.any():
            axis.plot(table["distance"][part], np.flatnonzero(part), marker, color=colour, label=words)
    axis.axvline(near.limit, color=ORANGE, label="99 % of a function's own instances lie within this")
    axis.set(xlabel="distance", xlim=(0, None))
    legend(figure)
    return figure
