"""Figures of a choice of suite: the measures, the map, its clusters and the suite's coverage."""

from collections.abc import Iterator, Mapping, Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from elahpc.analysis.suite.representatives import OWN
from elahpc.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    boxes,
    label,
    legend,
    listing,
    panels,
    series,
    thumbnails,
)

Tables = Mapping[str, pd.DataFrame]
_NAMED_OWN = 12
_CRUMB = 12  # units


def _raster(choice: Tables, values: pd.Series) -> np.ndarray:
    """A value for each unit over (rows, half columns), so that rows can lie half a unit apart."""
    width, height, topology = choice["settings"].loc[0, ["width", "height", "topology"]]
    halves = values.to_numpy(float).reshape(height, width).repeat(2, axis=1)
    if topology == "hexagonal":
        halves = np.pad(halves, ((0, 0), (0, 1)), constant_values=np.nan)
        halves[::2] = np.roll(halves[::2], 1, axis=1)
    return halves


def _map_panel(raster: np.ndarray, colours: object) -> tuple[Figure, Axes, AxesImage]:
    figure, (axis,) = panels(1, 1, float(np.clip(10 * raster.shape[0] / raster.shape[1], 2, 6)), width=6)
    image = axis.imshow(raster, cmap=colours, origin="lower", aspect=2, interpolation="none")  # type: ignore[arg-type]
    axis.set_axis_off()
    return figure, axis, image


def u_matrix(choice: Tables) -> Figure:
    figure, _, image = _map_panel(_raster(choice, choice["units"]["u_matrix"]), "cividis")
    figure.colorbar(image, label="Mean distance to the neighbouring units", shrink=0.6)
    return figure


def _borders(raster: np.ndarray) -> LineCollection:
    padded = np.pad(np.nan_to_num(raster), 1)
    upright = np.argwhere(padded[:, 1:] != padded[:, :-1])[:, None, ::-1] + np.array(
        [[-0.5, -1.5], [-0.5, -0.5]]
    )
    level = np.argwhere(padded[1:] != padded[:-1])[:, None, ::-1] + np.array([[-1.5, -0.5], [-0.5, -0.5]])
    return LineCollection(
        [*upright, *level], colors="#333333", linewidths=0.7, capstyle="projecting", clip_on=False
    )


def _patches(units: pd.DataFrame) -> Iterator[tuple[int, np.ndarray]]:
    """The units of each connected patch of a cluster, but for crumbs beside its largest."""
    lattice = units.pivot(index="row", columns="column", values="cluster").to_numpy()
    for cluster in np.unique(lattice):
        patches = ndimage.label(lattice == cluster, np.ones((3, 3)))[0].ravel()
        sizes = np.bincount(patches)[1:]
        for patch in np.flatnonzero(sizes >= min(sizes.max(), _CRUMB)):
            yield cluster, np.flatnonzero(patches == patch + 1)


def clusters(choice: Tables) -> Figure:
    units, problems = choice["units"], choice["problems"]
    raster = _raster(choice, units["cluster"])
    figure, axis, image = _map_panel((raster - 1) % 8, mpl.colormaps["Pastel2"])
    image.set(clim=(-0.5, 7.5), alpha=0.6)
    axis.add_collection(_borders(raster), autolim=False)
    shifted = (units["row"] % 2 == 0) & (choice["settings"].at[0, "topology"] == "hexagonal")
    positions = np.column_stack([2 * units["column"] + 0.5 + shifted, units["row"]])
    for cluster, members in _patches(units):
        middle = members[
            np.abs(positions[members] - np.median(positions[members], axis=0)).sum(axis=1).argmin()
        ]
        axis.annotate(
            str(cluster), positions[middle], (0, 4), textcoords="offset points", ha="center", weight="bold"
        )
    chosen = problems.merge(choice["suite"].query("role == 'suite'")[["function", "instance"]])
    own = problems[problems["suite"] == OWN]
    axis.plot(*positions[problems["unit"]].T, ".", color=GREY, label="a problem")
    axis.plot(*positions[chosen["unit"]].T, "*", color=BLUE, markersize=8, label="chosen")
    if len(own):
        axis.plot(*positions[own["unit"]].T, "D", color="black", markerfacecolor=ORANGE, label="your own")
    for name, unit in own.drop_duplicates("function").head(_NAMED_OWN)[["function", "unit"]].to_numpy():
        side = "left" if positions[unit, 0] < raster.shape[1] / 2 else "right"
        axis.annotate(label(name, 20), positions[unit], (0, -10), textcoords="offset points", ha=side, size=7)
    legend(figure)
    return figure


def component_planes(choice: Tables, measures: Sequence[str]) -> Figure:
    figure, axis, corners = thumbnails(measures, 5, room=0.5)
    for measure, (left, bottom) in zip(measures, corners, strict=True):
        raster, extent = _raster(choice, choice["codebook"][measure]), (left, left + 1, bottom, bottom + 1)
        axis.imshow(raster, "viridis", origin="lower", extent=extent, aspect="auto", interpolation="none")
    scale = axis.inset_axes((0, corners[-1, 1] - 0.22, 2.15, 0.08), transform=axis.transData)
    bar = figure.colorbar(ScalarMappable(Normalize(0, 1), "viridis"), scale, orientation="horizontal")
    bar.set_ticks([0.06, 0.94], labels=["lowest", "highest"])
    return figure


def mic_graph(choice: Tables, groups: Sequence[int]) -> Figure:
    """Each group's measures lie on a line, joined by arcs."""
    measures, limit = choice["measures"], choice["settings"].at[0, "max_mic"]
    members = measures[measures["group"].isin(groups)].sort_values(["group", "kept"], ascending=[True, False])
    figure, (axis,) = listing(list(members.index), width=5)
    edges = np.argwhere(np.triu(choice["mic"].loc[members.index, members.index].to_numpy() > limit, 1))
    turn = np.linspace(0, np.pi, 25)
    arcs = [np.column_stack([np.sin(turn), np.cos(turn)]) * (b - a) / 2 + [0, (a + b) / 2] for a, b in edges]
    axis.add_collection(LineCollection(arcs, colors=SKY, linewidths=0.8))
    for kept, name, face in ((True, "kept", BLUE), (False, "dropped", "white")):
        lines = np.flatnonzero(members["kept"] == kept)
        axis.plot(0 * lines, lines, "o", color=BLUE, markerfacecolor=face, markersize=5, label=name)
    axis.set(xlim=(-0.3, max(6, np.ptp(edges, axis=1).max() / 2 + 0.3)), xticks=[])
    axis.grid(False)
    axis.spines[:].set_visible(False)
    legend(figure)
    return figure


def davies_bouldin(choice: Tables) -> Figure:
    figure, (axis,) = panels(1, 1, 2.4, width=5)
    for number, (_, rows) in enumerate(choice["davies_bouldin"].groupby("seed")):
        look = {"color": GREY, "linewidth": 0.6, "marker": ".", "zorder": 1} if number else series(0)
        axis.plot(
            rows["clusters"], rows["davies_bouldin"], label="other seeds" if number else "this map", **look
        )
    axis.axvline(choice["settings"].at[0, "clusters"], color=ORANGE, linestyle="--", label="used")
    axis.set(xlabel="Clusters", ylabel="Davies-Bouldin index")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure)
    return figure


def coverage(table: pd.DataFrame) -> Figure:
    figure, axes = listing([f"{name} ({size})" for name, size in table["size"].items()], 2)
    lines = np.arange(len(table))
    for measure, axis in zip(("mean", "worst"), axes, strict=True):
        low, high = table[f"random_{measure}_p5"], table[f"random_{measure}_p95"]
        axis.hlines(lines, low, high, color=SKY, linewidth=6, label="random suites of that size (5 to 95 %)")
        axis.plot(table[measure], lines, "D", color="black", label="the suite")
        axis.set_xlabel(f"{measure.capitalize()} distance to the nearest member")
    legend(figure)
    return figure


def spreads(table: pd.DataFrame, suites: Sequence[str], measures: Sequence[str]) -> Figure:
    figure, (axis,) = panels(1, 1, 3.6)
    for number, (suite, colour) in enumerate(zip(suites, (SKY, ORANGE), strict=False)):
        rows = table[table["suite"] == suite].set_index("feature").loc[list(measures)]
        positions = np.arange(len(measures)) + 0.36 * (number - (len(suites) - 1) / 2)
        boxes(axis, positions, rows[["minimum", "q25", "median", "q75", "maximum"]].to_numpy(), colour, 4)
        axis.plot([], [], color=colour, linewidth=4, label=suite + ("", " (right)")[number])
    axis.set_xticks(range(len(measures)), [label(name) for name in measures], rotation=90)
    axis.set(ylabel="Scaled measure", xlim=(-0.7, len(measures) - 0.3))
    legend(figure)
    return figure
