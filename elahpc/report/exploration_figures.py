"""Figures of the samples themselves, and of the experiments that need no store."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from elahpc.analysis.reliability.exploration import classes_of
from elahpc.features.families.best_rows import DISPERSION_PERCENTS
from elahpc.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    boxes,
    fit_wide_values,
    label,
    legend,
    logarithmic,
    panels,
    series,
    thumbnails,
)

_CLOUD_POINTS = 2000
_NAMED_FUNCTIONS = 60


def _unit(values: pd.Series) -> np.ndarray:
    return ((values - values.min()) / ((values.max() - values.min()) or 1)).to_numpy()


def _framed_thumbnails(functions: Sequence[str], footer: str) -> tuple[Figure, Axes, np.ndarray]:
    figure, axis, corners = thumbnails(functions, 6, footer)
    frames = corners[:, None] + np.array([[0, 1], [0, 0], [1, 0]])
    axis.add_collection(LineCollection(list(frames), colors="black", linewidths=0.5))
    return figure, axis, corners


def clouds(points: pd.DataFrame, functions: Sequence[str]) -> Figure:
    figure, axis, corners = _framed_thumbnails(functions, "Across: distance to the best point. Up: y.")
    groups = points[points["function"].isin(functions)].groupby("function")
    for function, corner in zip(functions, corners, strict=True):
        cloud = groups.get_group(function)
        scaled = (np.column_stack([_unit(cloud["distance"]), _unit(cloud["y"])]) + corner)[:_CLOUD_POINTS]
        axis.plot(*scaled.T, ".", color=BLUE, markersize=1.6, markeredgewidth=0, alpha=0.6, zorder=-1)
    axis.set_rasterization_zorder(0)
    return figure


def densities(curves: pd.DataFrame, functions: Sequence[str]) -> Figure:
    figure, axis, corners = _framed_thumbnails(functions, "Across: y. Up: density.")
    groups = curves.groupby("function")
    for function, (left, bottom) in zip(functions, corners, strict=True):
        curve = groups.get_group(function)
        heights = curve["density"] / curve["density"].max()
        axis.fill_between(
            left + _unit(curve["y"]), bottom, bottom + heights, facecolor=SKY, edgecolor=BLUE, lw=0.6
        )
    return figure


def instance_boxes(ranges: pd.DataFrame, features: Sequence[str]) -> Figure:
    functions = pd.Index(ranges["function"].unique())
    figure, axes = panels(len(features), 2 if len(functions) <= 30 else 1, 1.3, sharex=True)
    named = np.arange(0, len(functions), -(-len(functions) // _NAMED_FUNCTIONS))
    for feature, axis in zip(features, axes, strict=True):
        rows = ranges[ranges["feature"] == feature]
        numbers = rows[["minimum", "q25", "median", "q75", "maximum"]].to_numpy()
        boxes(axis, functions.get_indexer(rows["function"]), numbers, SKY, min(5, 300 / len(functions)))
        fit_wide_values(axis, numbers)
        for _, bound in classes_of(feature)[:-1]:
            axis.axhline(bound, color=GREY, linewidth=0.5, linestyle=":")
        axis.set_title(label(feature))
        axis.grid(axis="x", color="#f0f0f0")
        axis.set_axisbelow(True)
        axis.tick_params(axis="x", labelrotation=90, labelsize=6)
    axes[0].set_xticks(named, [label(name, 24) for name in functions[named]])
    return figure


def dispersion_curves(levels: pd.DataFrame) -> Figure:
    figure, axes = panels(len(levels.index.unique("dim")), 4, 2.2, sharey=True)
    percents = list(DISPERSION_PERCENTS.values())
    for (dim, rows), axis in zip(levels.groupby("dim"), axes, strict=True):
        curves = rows.groupby("function").mean()
        axis.plot(percents, curves.T.to_numpy(), color=SKY, linewidth=0.6)[0].set_label("a function")
        axis.plot(percents, curves.median(), "o-", color="black", label="median")
        axis.axhline(6**-0.5, color=ORANGE, linestyle="--", label="1/√6")
        logarithmic(axis, "x")
        axis.set(title=f"D = {dim}", xlabel="Best points (%)", xticks=[1, 2, 5, 10, 20, 50])
    axes[0].set_ylabel("Dispersion")
    legend(figure)
    return figure


def shifted_fits(fits: pd.DataFrame) -> Figure:
    figure, axes = panels(fits["shift"].nunique(), 2, 2.2)
    for (shift, fit), axis in zip(fits.groupby("shift"), axes, strict=True):
        axis.plot(fit["x"], fit["y"], color=GREY, linewidth=0.7, label="function")
        axis.plot(fit["x"], fit["linear"], color=BLUE, label="linear fit")
        axis.plot(fit["x"], fit["quadratic"], color=ORANGE, linestyle="--", label="quadratic fit")
        title = f"δ = {shift:g}: r2_l = {fit['r2_l'].iloc[0]:.3f}, r2_q = {fit['r2_q'].iloc[0]:.3f}"
        axis.set(title=title, xlabel="x", ylabel="y")
    legend(figure)
    return figure


def rotations(table: pd.DataFrame) -> Figure:
    figure, axes = panels(table["function"].nunique(), 3, 2.2, sharey=True)
    names = {"xi_x1": "ξ(x₁)", "xi_x2": "ξ(x₂)", "xi_1": "xi_1", "xi_2": "xi_2"}
    for (function, rows), axis in zip(table.groupby("function", sort=False), axes, strict=True):
        for number, (column, name) in enumerate(names.items()):
            axis.plot(rows["angle"], rows[column], **series(number), markevery=3, label=name)
        axis.set_xticks(np.linspace(0, np.pi, 5), ["0", "π/4", "π/2", "3π/4", "π"])
        axis.set(title=function, xlabel="Angle")
    axes[0].set_ylabel("Significance")
    legend(figure)
    return figure


def single_significances(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 1, 1.9)
    for (_, rows), axis in zip(table.groupby("order"), axes, strict=True):
        for number, (instance, values) in enumerate(rows.groupby("instance")):
            axis.plot(
                values["variables"], values["xi"], **series(number), lw=0.5, label=f"instance {instance}"
            )
        axis.set_ylabel("ξ(V)")
        axis.margins(x=0.02)
    axes[1].tick_params(axis="x", labelrotation=90, labelsize=6)
    axes[1].set_xlabel("V")
    legend(figure)
    return figure


def autocorrelations(table: pd.DataFrame) -> Figure:
    figure, (axis,) = panels(1, 1, 2)
    axis.axhspan(-table["limit"].iloc[0], table["limit"].iloc[0], color="#ececec", label="95 % band")
    for number, (design, name) in enumerate({"lhs": "Latin hypercube", "uniform": "uniform"}.items()):
        axis.plot(table.index, table[design], **series(number), linewidth=0.5, label=name)
    axis.set(xlabel="Lag", ylabel="Autocorrelation")
    legend(figure)
    return figure


def variances_of_the_mean(table: pd.DataFrame) -> Figure:
    figure, axes = panels(table["replicates"].nunique(), 3, 2, sharey=True)
    names = {
        "independent_uniform": "fresh uniform samples",
        "bootstrap_uniform": "bootstrap of a uniform sample",
        "bootstrap_lhs": "bootstrap of a Latin hypercube",
        "independent_lhs": "fresh Latin hypercubes",
    }
    for (count, rows), axis in zip(table.groupby("replicates"), axes, strict=True):
        for number, (column, name) in enumerate(names.items()):
            axis.plot(rows["rows"], rows[column], **series(number), label=name)
        axis.set(title=f"{count} replicates", xlabel="Points", xticks=rows["rows"])
    axes[0].set_ylabel("Variance of the mean")
    legend(figure, 2)
    return figure
