"""Figures of the statistics over replicates: effect sizes, variances and tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elahpc.analysis.reliability.shares import SOURCES_OF_VARIANCE
from elahpc.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    heading,
    heat_map,
    legend,
    listing,
    logarithmic,
    panels,
    series,
)

_SHARE_STYLES = ((BLUE, ""), (ORANGE, "////"), (SKY, "...."), ("#333333", ""))


def share_bars(shares: pd.DataFrame, features: Sequence[str]) -> Figure:
    figure, (axis,) = listing(features)
    means = shares.groupby("feature")[SOURCES_OF_VARIANCE].mean().reindex(features).fillna(0)
    means = means.div(means.sum(axis=1).clip(lower=1), axis=0)
    starts = means.cumsum(axis=1) - means
    for source, (colour, hatch) in zip(SOURCES_OF_VARIANCE, _SHARE_STYLES, strict=True):
        bars: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}
        axis.barh(range(len(means)), means[source], left=starts[source], label=source, **bars)
    axis.set(xlim=(0, 1), xlabel="Share of variance")
    legend(figure)
    return figure


def _dots_by_dim(axis: Axes, table: pd.DataFrame, column: str, features: Sequence[str]) -> None:
    """A dot for each feature and dim: the median of `column` over sizes."""
    medians = table.groupby(["dim", "feature"])[column].median()
    for number, dim in enumerate(medians.index.unique("dim")):
        values = medians[dim].reindex(features)
        axis.plot(
            values, range(len(features)), linestyle="", alpha=0.85, label=f"D = {dim}", **series(number)
        )


def dots(
    table: pd.DataFrame,
    features: Sequence[str],
    column: str,
    quantity: str,
    lines: Sequence[float] = (),
    log: bool = False,
) -> Figure:
    figure, (axis,) = listing(features)
    _dots_by_dim(axis, table[table[column] > 0] if log else table, column, features)
    for line in lines:
        axis.axvline(line, color="black", linewidth=0.7, linestyle="--")
    if log:
        logarithmic(axis, "x")
    axis.set_xlabel(quantity)
    legend(figure, 6)
    return figure


def curves_over_sizes(
    table: pd.DataFrame,
    features: Sequence[str],
    columns: Sequence[str],
    quantity: str,
    line: float | None = None,
) -> Figure:
    """A panel for each feature and a curve for each dim. `columns` are its centre and its band's ends."""
    figure, axes = panels(len(features), 4, 1.35, sharex=True)
    dims, sizes = sorted(table["dim"].unique()), sorted(table["n"].unique())
    for feature, axis in zip(features, axes, strict=True):
        for dim, rows in table[table["feature"] == feature].sort_values("n").groupby("dim"):
            centre, low, high = (
                rows[name].where((rows[name] > 0) & np.isfinite(rows[name])) for name in columns
            )
            look = series(dims.index(dim))
            axis.plot(rows["n"], centre, markersize=2.5, label=f"D = {dim}", **look)
            axis.fill_between(rows["n"], low, high, color=look["color"], alpha=0.15, linewidth=0)
        axis.set_title(heading(feature, 26), size=7 if len(feature) <= 20 else 6)
        if not any(np.isfinite(curve.get_ydata()).any() for curve in axis.lines):
            axis.set_yticks([])
            axis.text(0.5, 0.5, "zero or undefined", ha="center", color=GREY, transform=axis.transAxes)
            continue
        if line is not None:
            axis.axhline(line, color="black", linewidth=0.7, linestyle="--")
        logarithmic(axis, "y")
    logarithmic(axes[0], "x", sizes)
    axes[0].set_xlim(sizes[0] / 1.15, sizes[-1] * 1.15)
    figure.supxlabel("Points per dimension")
    figure.supylabel(quantity)
    legend(figure, 6)
    return figure


def rejections(table: pd.DataFrame, features: Sequence[str], column: str, quantity: str) -> Figure:
    families = list(table["family"].unique())
    figure, axes = listing(features, len(families))
    for family, axis in zip(families, axes, strict=True):
        _dots_by_dim(axis, table[table["family"] == family], column, features)
        axis.set(title=f"Between {family}", xlabel=quantity)
        axis.set_xlim(min(table[column].fillna(100).min(), 80) - 3, 102)
    legend(figure, 6)
    return figure


def similar_counts(pairs: pd.DataFrame, functions: Sequence[str]) -> Figure:
    counts = pd.crosstab(pairs["function"], pairs["family"]).reindex(functions)
    figure, axes = listing(functions, counts.shape[1])
    for (family, column), axis in zip(counts.items(), axes, strict=True):
        axis.barh(range(len(functions)), column.fillna(0), color=BLUE)
        axis.set_xlabel(f"Similar pairs of {family}")
        axis.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


def correlation_map(matrix: pd.DataFrame) -> Figure:
    return heat_map(matrix, "Correlation", "PuOr", (-1, 1))
