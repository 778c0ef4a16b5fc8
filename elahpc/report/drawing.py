"""What all figures share: a style for the colour-blind too, labels that stay text, a few kinds of plot."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, NullLocator

Item = TypeVar("Item")

WIDTH = 7.2
"""Inches: the width of a two-column page."""
LISTED = 90
"""The most names to list in one figure."""

BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777",
)  # fmt: skip
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY)
"""Okabe and Ito's palette. Series differ in their marker as well."""

_THUMBNAIL_PITCH = 1.42  # leaves room for a heading of two lines
_PLAIN = "{x:g}"
_MARKERS = "os^DvP"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "figure.dpi": 140,
    "figure.constrained_layout.w_pad": 0.06,
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@contextmanager
def style() -> Iterator[None]:
    """Draw and save within this. Dollar signs in labels are then plain text, whatever the user's settings."""
    defaults: dict[Any, Any] = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context({**defaults, **_STYLE}), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from"
        )  # the page's tables show such names in full
        yield


def series(number: int) -> dict[str, Any]:
    """The colour and marker of the series with this number."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def label(name: object, limit: int = 38) -> str:
    """A name on one line, shortened in the middle."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit - limit // 2 - 1) :]}"


def heading(name: object, limit: int) -> str:
    """A name above a small panel: if it is long, its family goes on a line of its own."""
    family, dot, rest = str(name).partition(".")
    if len(str(name)) <= limit or not rest:
        return label(name, limit)
    return f"{label(family + dot, limit)}\n{label(rest, limit)}"


def pages(items: Sequence[Item], most: int) -> list[list[Item]]:
    """`items` in as few equal runs of up to `most` as possible: one for each figure."""
    count = -(-len(items) // most)
    return [[items[i] for i in run] for run in np.array_split(range(len(items)), count)] if count else []


def panels(
    count: int, columns: int, height: float, width: float = WIDTH, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, in rows that are each `height` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(width, rows * height + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    for axis in axes[count - columns : count]:
        axis.xaxis.set_tick_params(labelbottom=True)
    return figure, axes[:count]


def listing(names: Sequence[object], count: int = 1, width: float = WIDTH) -> tuple[Figure, list[Axes]]:
    """`count` panels side by side, with a line for each name; line i lies at y = i, from the top."""
    figure, axes = panels(
        count, count, 0.5 + len(names) * (0.19 if len(names) <= 40 else 0.125), width, sharey=True
    )
    axes[0].set_yticks(range(len(names)), [label(name) for name in names])
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    for axis in axes:
        axis.grid(axis="y", color="#ececec")
        axis.set_axisbelow(True)
        axis.tick_params(axis="y", length=0)
    return figure, axes


def legend(figure: Figure, columns: int = 5) -> None:
    """One legend above the panels, with each label once."""
    entries = {}
    for axis in figure.axes:
        handles, names = axis.get_legend_handles_labels()
        entries.update(dict(zip(names, handles, strict=True)))
    if entries:
        figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=columns)


def logarithmic(axis: Axes, which: Literal["x", "y"], ticks: Sequence[float] | None = None) -> None:
    """A logarithmic axis with plain labels; Matplotlib's own are formulas, which `style` turns off."""
    ruler = getattr(axis, f"{which}axis")
    low, high = ruler.get_data_interval()
    if not 0 < low < high * 0.999:  # nothing to span
        low, high = (low / 3, high * 3) if 0 < low <= high else (1, 10)
        getattr(axis, f"set_{which}lim")(low, high)
    getattr(axis, f"set_{which}scale")("log")
    if ticks is None:
        ruler.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 30 * low else (1,), numticks=6))
    else:
        spaced = np.abs(np.log(ticks)[:, None] - np.log(np.geomspace(min(ticks), max(ticks), 4))).argmin(
            axis=0
        )
        ruler.set_ticks(np.unique(np.asarray(ticks)[spaced]))
    ruler.set_major_formatter(_PLAIN)
    ruler.set_minor_locator(NullLocator())


def fit_wide_values(axis: Axes, values: np.ndarray) -> None:
    """If `values` span several powers of ten, make y logarithmic, on both sides of 0 where need be."""
    typical = np.median(np.abs(values))
    if 0 < 1000 * values.min() < values.max() > 100:
        logarithmic(axis, "y")
    elif 0 < 1000 * typical < np.abs(values).max():
        linear_up_to = 10 ** np.ceil(np.log10(typical))
        axis.set_yscale("symlog", linthresh=linear_up_to)
        axis.yaxis.get_major_locator().set_params(numticks=5)  # type: ignore[call-arg]
        # Labels within the linear part would overlap that of 0.
        ticks = [tick for tick in axis.get_yticks() if not 0 < abs(tick) <= linear_up_to]
        axis.yaxis.set_major_locator(FixedLocator(ticks))
        axis.yaxis.set_major_formatter(_PLAIN)


def boxes(
    axis: Axes, positions: np.ndarray, numbers: np.ndarray, colour: str = BLUE, width: float = 5
) -> None:
    """Upright box plots from `numbers` (boxes, 5): whisker, quartile, median, quartile, whisker."""
    low, q25, median, q75, high = numbers.T
    axis.vlines(positions, low, high, color=colour, linewidth=0.7)
    axis.vlines(positions, q25, q75, color=colour, linewidth=width)
    axis.plot(positions, median, "_", color="black", markersize=width + 1, markeredgewidth=0.8)


def heat_map(
    table: pd.DataFrame,
    quantity: str,
    colours: str,
    limits: tuple[float, float],
    digits: int = 2,
    across: str = "",
) -> Figure:
    """A matrix with its labels, and with its numbers where they fit. NaN is grey."""
    rows, columns = table.shape
    side = float(np.clip(5.2 / columns, 0.105, 0.5))
    margins = [
        0.4 + 0.055 * max(len(label(name)) for name in names) for names in (table.index, table.columns)
    ]
    height = rows * min(side, 0.3 if rows <= 20 else 0.13) + margins[1] - 0.3
    figure, (axis,) = panels(1, 1, max(height, 1.4), width=max(columns * side + margins[0] + 0.8, 3.5))
    palette = mpl.colormaps[colours].with_extremes(bad="#bbbbbb")
    values = table.to_numpy(dtype=float)
    image = axis.imshow(
        values, cmap=palette, vmin=limits[0], vmax=limits[1], aspect="auto", interpolation="none"
    )
    axis.set_xticks(range(columns), [label(name) for name in table.columns], rotation=90 * (margins[1] > 0.7))
    axis.set_xlabel(across)
    axis.set_yticks(range(rows), [label(name) for name in table.index])
    axis.tick_params(length=0, labelsize=7 if side > 0.12 else 6)
    axis.spines[:].set_visible(False)
    figure.colorbar(image, label=quantity, shrink=min(1, 2.5 / height), aspect=18)
    for row, column in np.argwhere(np.isfinite(values)) if side >= (0.26 if digits else 0.17) else ():
        dark = np.dot(palette(image.norm(values[row, column]))[:3], (0.3, 0.59, 0.11)) < 0.5
        text = f"{values[row, column]:z.{digits}f}"
        axis.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            size=6,
            color="white" if dark else "black",
            in_layout=False,
        )
    return figure


def thumbnails(
    names: Sequence[object], columns: int, footer: str = "", room: float = 0.2
) -> tuple[Figure, Axes, np.ndarray]:
    """Small titled panels without ticks, all in one Axes, which is many times faster than an Axes for each.

    Panel i is the unit square with its lower left corner at `corners[i]`. `room` is left below, for
    the `footer`.
    """
    rows = -(-len(names) // columns)
    figure = Figure(figsize=(WIDTH, (rows + room / _THUMBNAIL_PITCH) * WIDTH / columns * 0.97))
    axis = figure.add_axes(
        (0, 0, 1, 1), xlim=(-0.1, 1.15 * columns - 0.05), ylim=(1.32 - _THUMBNAIL_PITCH * rows - room, 1.4)
    )
    axis.set_axis_off()
    axis.text(0, 1.38 - _THUMBNAIL_PITCH * rows - room, footer, size=7)
    row, column = np.divmod(np.arange(len(names)), columns)
    corners = np.column_stack([1.15 * column, -_THUMBNAIL_PITCH * row])
    for name, (left, bottom) in zip(names, corners, strict=True):
        axis.text(
            left + 0.5, bottom + 1.06, heading(name, 138 // columns), ha="center", size=6, linespacing=1
        )
    return figure, axis, corners
