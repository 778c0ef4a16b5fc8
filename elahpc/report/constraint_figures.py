"""Pictures of one sample's constraints and objectives."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from elahpc.kernels.pareto.dominance import dominance_ranks
from elahpc.profiling.preparation import Prepared
from elahpc.report.drawing import BLUE, ORANGE, RED, SKY, label, legend, listing, panels
from elahpc.report.sample_figures import INFEASIBLE, fit_results, thinned

MOST_OBJECTIVES = 5


def feasible_bars(shares: pd.DataFrame) -> Figure:
    """The last line is that of all constraints together."""
    figure, (axis,) = listing(list(shares["constraint"]))
    places = np.arange(len(shares))
    axis.barh(places, shares["share"], height=0.6, color=[SKY] * (len(shares) - 1) + [ORANGE])
    axis.hlines(places, shares["low"], shares["high"], color="black", label="95 % interval")
    for place, line in enumerate(shares.itertuples()):
        axis.annotate(
            f"{line.share:.1%}", (line.high, place), (3, 0), textcoords="offset points", va="center", size=7
        )
    axis.set(xlim=(0, 1.08), xlabel="share of the rows that meet the constraint")
    axis.xaxis.set_major_formatter(PercentFormatter(1))
    legend(figure)
    return figure


def fronts(prepared: Prepared) -> tuple[np.ndarray, np.ndarray]:
    """The undominated rows; and those among the feasible rows, which are the same without constraints."""
    costs = prepared.sample.objectives_of(0)
    assert costs is not None
    known = ~np.isnan(costs[:, 0])
    overall, feasible = np.flatnonzero(known), np.flatnonzero(prepared.given.feasible())
    return overall[dominance_ranks(costs[overall]) == 0], feasible[dominance_ranks(costs[feasible]) == 0]


def front(prepared: Prepared, undominated: np.ndarray, best: np.ndarray) -> Figure:
    """A panel for each pair of objectives."""
    given = prepared.given
    pairs = list(combinations(range(min(len(given.objectives), MOST_OBJECTIVES)), 2))
    figure, axes = panels(len(pairs), 3, 3.4 if len(pairs) == 1 else 2.2)
    feasible = given.feasible()
    rows = thinned(np.arange(len(given.x)))
    groups: list[tuple[np.ndarray, dict[str, Any]]] = [
        (rows[~feasible[rows]], INFEASIBLE),
        (
            rows[feasible[rows]],
            {"marker": ".", "color": BLUE, "label": "feasible" if given.constraints else "dominated"},
        ),
        (
            thinned(undominated[~feasible[undominated]]),
            {"marker": "x", "color": RED, "label": "undominated, infeasible"},
        ),
        (thinned(best), {"marker": "^", "color": ORANGE, "markersize": 5, "label": "the front"}),
    ]
    for axis, (across, up) in zip(axes, pairs, strict=True):
        for part, looks in groups:
            if len(part):
                axis.plot(given.results[part, across], given.results[part, up], linestyle="", **looks)
        axis.set(xlabel=label(given.objectives[across]), ylabel=label(given.objectives[up]))
        fit_results(axis, "x", given.results[:, across])
        fit_results(axis, "y", given.results[:, up])
    legend(figure)
    return figure
