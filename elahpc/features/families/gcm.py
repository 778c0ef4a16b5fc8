"""Generalised cell mapping: the attractors of a descent from cell to cell, and the sizes of their basins."""

from collections.abc import Iterator
from functools import partial
from math import inf

import numpy as np

from elahpc.features.family import Feature, Measured
from elahpc.features.grid.cells import Grid
from elahpc.features.grid.chain import APPROACHES, Chain, ChainFamily, likeliest
from elahpc.features.list_statistics import FIVE, STATISTICS, five

_BASINS = {
    "basin_prob": "are expected to end there",
    "basin_certain": "can end there alone",
    "basin_uncertain": "are likeliest to end there",
}


def _shares(chain: Chain) -> np.ndarray:
    """Of what enters a plateau, the share that each of its cells holds in the long run."""
    if chain.plateau_of[-1] + 1 == len(chain.attractors):
        return np.ones(len(chain.attractors))
    weights = 1.0 + np.diff(chain.network.neighbours[chain.attractors][:, chain.attractors].indptr)
    return weights / np.bincount(chain.plateau_of, weights)[chain.plateau_of]


class Gcm(ChainFamily):
    name = "gcm"
    verdict = (
        "None of the 69 proved reliable: typically about half of the variance is sampling noise, and most "
        "error bars of `min` and `mean` are too narrow."
    )

    def features(self) -> list[Feature]:
        return [feature for approach in APPROACHES for feature in self._features(approach)]

    def _features(self, approach: str) -> Iterator[Feature]:
        share = partial(self.feature, approach, range=(0, 1), uses_size_of_y=False)
        yield share("attractors", "Number of attractors: cells from which no descent leads", range=(1, inf))
        yield share("pcells", "Share of the cells that are attractors")
        yield share("tcells", "Share of the cells from which a descent leads")
        yield share("uncertain", "Share of the cells that can end at several attractors")
        for basin, what in _BASINS.items():
            for key in (*FIVE, "sum")[: 5 if basin == "basin_prob" else 6]:
                yield share(
                    f"{basin}.{key}",
                    f"{STATISTICS[key]}, over the attractors, of the share of the cells that {what}",
                    uses_size_of_y=basin != "basin_certain" and key != "mean",
                    is_fixed=(basin, key) == ("basin_uncertain", "sum"),
                )
        yield share(
            "best_attr.prob", "Share of the cells expected to end at a best attractor", uses_size_of_y=True
        )
        yield share(
            "best_attr.no", "Share of the cells that are best attractors", is_fixed=approach == "mean"
        )

    def describe(self, chain: Chain, grid: Grid, scale: float) -> Measured:
        count, plateau_of, shares = len(chain.attractors), chain.plateau_of, _shares(chain)
        sizes = np.bincount(plateau_of)
        firsts = sizes.cumsum() - sizes
        ends = np.add.reduceat(chain.hits, firsts, axis=1)[:, plateau_of] * shares
        expected = ends.sum(axis=0) + sizes[plateau_of] * shares
        reached = ends > 0
        certain = reached[reached.sum(axis=1) == 1].sum(axis=0) + (sizes[plateau_of] == 1)
        likely = np.bincount(likeliest(ends), minlength=count)
        likely[np.lexsort((-shares, plateau_of))[firsts]] += sizes
        is_best, total = chain.values[chain.attractors] == chain.values.min(), grid.total
        return {
            "attractors": count,
            "pcells": count / total,
            "tcells": len(chain.transient) / total,
            "uncertain": (len(chain.values) - certain.sum()) / total,
            **five("basin_prob", expected / total),
            **five("basin_certain", certain / total),
            "basin_certain.sum": certain.sum() / total,
            **five("basin_uncertain", likely / total),
            "basin_uncertain.sum": likely.sum() / total,
            "best_attr.prob": expected[is_best].sum() / total,
            "best_attr.no": is_best.sum() / total,
        }
