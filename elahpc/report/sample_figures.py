"""Pictures of one sample."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elahpc.features.mixed_variables import with_codes
from elahpc.problems.variables import Variable
from elahpc.profiling.nearest import Resemblance
from elahpc.profiling.preparation import Prepared
from elahpc.report.drawing import BLUE, GREY, ORANGE, SKY, label, legend, listing, logarithmic, panels

INFEASIBLE: dict[str, Any] = {"marker": ".", "color": "#c4c4c4", "label": "infeasible"}

_MOST_POINTS = 3_000
_MOST_LABELS = 12
_BEST = 0.1


def thinned(rows: np.ndarray) -> np.ndarray:
    """As many of the rows as are drawn."""
    return rows[np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).astype(int))]


def fit_results(axis: Axes, which: Literal["x", "y"], results: np.ndarray) -> None:
    """A logarithmic axis, if a few high results would squeeze the rest."""
    low, middle, high = np.quantile(results[np.isfinite(results)], [0, 0.5, 1])
    if low > 0 and high > 30 * middle:
        logarithmic(axis, which)


def _groups(prepared: Prepared, cost: np.ndarray) -> list[tuple[np.ndarray, dict[str, Any]]]:
    """The rows to draw, and how. The best are taken among the feasible."""
    rows, limits = thinned(np.flatnonzero(~np.isnan(cost))), prepared.given.constraints
    feasible = prepared.given.feasible()
    best = feasible & (cost <= (np.quantile(cost[feasible], _BEST) if feasible.any() else 0))
    return [
        (rows[~feasible[rows]], INFEASIBLE),
        (rows[(feasible & ~best)[rows]], {"marker": ".", "color": SKY, "label": "other rows"}),
        (
            rows[best[rows]],
            {"marker": "^", "color": ORANGE, "label": "best tenth" + " of the feasible" * bool(limits)},
        ),
    ]


def against_variables(prepared: Prepared, result: str, column: int, variables: Sequence[int]) -> Figure:
    """One `column` of the results, in the rows where each variable is active."""
    given = prepared.given
    figure, axes = panels(len(variables), 3 if len(variables) in (5, 6, 9) else 4, 1.7, sharey=True)
    y, groups = (
        given.results[:, column],
        _groups(prepared, given.costs(prepared.treatment.maximize)[:, column]),
    )
    for axis, at in zip(axes, variables, strict=True):
        variable, x = given.variables[at] if given.variables else Variable(), given.x[:, at]
        if variable.choices is not None:
            x = x + np.random.default_rng(0).uniform(-0.25, 0.25, len(x))  # so that the points show
        for rows, looks in groups:
            if len(rows := rows[given.active[rows, at]]):
                axis.plot(x[rows], y[rows], linestyle="", markersize=2.5, **looks)
        axis.set_xlabel(label(given.names[at], 28))
        mark_variable(axis, variable)
    fit_results(axes[0], "y", y)
    figure.supylabel(label(result))
    legend(figure)
    return figure


def mark_variable(axis: Axes, variable: Variable) -> None:
    if variable.log:
        logarithmic(axis, "x")
        axis.xaxis.get_major_locator().set_params(numticks=3)  # type: ignore[call-arg]
    elif variable.choices is not None:
        places = range(0, len(variable.choices), -(-len(variable.choices) // _MOST_LABELS))
        names = [label(variable.choices[place], 12) for place in places]
        axis.set_xticks(places, names, rotation=90 * (len(names) * max(map(len, names)) > 22))
    elif variable.integer:
        axis.locator_params(axis="x", integer=True)


def around_the_best(prepared: Prepared, result: str) -> Figure:
    figure, (left, right) = panels(2, 2, 2.2, sharey=True)
    known = np.flatnonzero(~np.isnan(cost := prepared.sample.y[0]))
    y, cost = prepared.given.results[known, 0], cost[known]
    x = with_codes(prepared.sample.mixed, prepared.sample.x[known], cost)
    rows, distances = thinned(np.arange(len(y))), np.linalg.norm(x - x[np.argmin(cost)], axis=1)
    left.plot(distances[rows], y[rows], ".", color=BLUE, markersize=2.5)
    left.set(xlabel="distance to the best row", ylabel=label(result))
    right.plot(np.linspace(0, 100, len(rows)), y[np.argsort(cost)][rows], color=BLUE)
    right.set_xlabel("% of rows that are better")
    fit_results(left, "y", y)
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
