"""Barrier trees: at which heights the basins of a descent from cell to cell join."""

from collections.abc import Iterator
from functools import partial
from math import inf
from typing import Any

import numpy as np

from elahpc.features.family import Feature, Measured
from elahpc.features.grid.cells import Grid
from elahpc.features.grid.chain import APPROACHES, Chain, ChainFamily, likeliest
from elahpc.features.list_statistics import FIVE, STATISTICS, five, ratio
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.kernels.cells import join_basins

_LEAST_CHANCE = 1e-15
_BASINS = {
    "uncertain": "can end at an attractor",
    "certain": "can end at it alone",
    "most_likely": "are likeliest to end at it",
}
_DIFFERENCES = (
    "flacco takes empty cells for the best if all y are negative, joins basins through rounding noise, and "
    "mixes up the cells of `basin_range`; none of that is repeated. Where empty cells or ties leave several "
    "trees, the first is described, as in flacco. That is often a lone attractor, with no levels."
)


def _tree(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
    """The value and the parent of each node, or -1. A parent comes after its children."""
    plateaus = chain.plateau_of[-1] + 1
    parents, saddles = np.full((2, 2 * plateaus), -1)
    nodes = join_basins(chain.hits, chain.plateau_of, np.arange(2 * plateaus), parents, saddles)
    leaves = chain.attractors[np.searchsorted(chain.plateau_of, np.arange(plateaus))]
    return chain.values[np.append(leaves, chain.transient[saddles[plateaus:nodes]])], parents[:nodes]


def _levels(values: list[float], parents: list[int]) -> np.ndarray:
    """Each node's, below the first root; -1 outside that tree, and from a node that ties with its parent."""
    levels = [-1] * len(parents)
    levels[root := parents.index(-1)] = 0
    for node in reversed(range(root)):
        if levels[parent := parents[node]] >= 0 and (parent == root or values[node] < values[parent]):
            levels[node] = levels[parent] + 1
    return np.array(levels)


def _of_tree(chain: Chain) -> Measured:
    values, parents = _tree(chain)
    levels, drops = _levels(values.tolist(), parents.tolist()), values[parents] - values
    last, depth, below = int(levels.max()), np.ptp(values[levels >= 0]), levels > 0
    by_level = np.bincount(levels[below], drops[below])[1:] / np.bincount(levels[below])[1:]
    return {
        "levels": last,
        "leaves": len(chain.attractors),
        "depth": depth,
        "depth_levels_ratio": ratio(depth, last, Reason.NO_BARRIER),
        "levels_nodes_ratio": last / len(chain.attractors),
        **five("diffs", drops[(parents >= 0) & (last > 0)], Reason.NO_BARRIER),
        **five("level_diffs", by_level, Reason.NO_BARRIER),
    }


class Bt(ChainFamily):
    name = "bt"
    verdict = (
        "None of the 87 proved reliable: typically over a third of the variance is sampling noise. Two BBOB "
        "samples in three have no barrier, and so lack 33 or more of them."
    )

    def features(self) -> list[Feature]:
        return [feature for approach in APPROACHES for feature in self._features(approach)]

    def _features(self, approach: str) -> Iterator[Feature]:
        count = partial(
            self.feature, approach, range=(0, inf), uses_size_of_y=False, differences=_DIFFERENCES
        )
        height = partial(count, units="y", uses_size_of_y=True)

        def statistics(name: str, what: str, **declared: Any) -> Iterator[Feature]:
            for key in FIVE:
                own = {"is_fixed": True, "units": ""} if (name, key) == ("attractor_dists", "min") else {}
                yield count(f"{name}.{key}", f"{STATISTICS[key]} of {what}", **declared | own)

        yield count("levels", "Number of levels below the root of the tree")
        yield count("leaves", "Number of attractors", range=(1, inf))
        yield height("depth", "Range of the values in the tree")
        yield height("depth_levels_ratio", "depth over levels")
        yield count("levels_nodes_ratio", "levels over leaves")
        yield from statistics("diffs", "the drops from a node to its child", **height.keywords)
        yield from statistics("level_diffs", "the levels' mean drops", **height.keywords)
        yield from statistics(
            "attractor_dists",
            "the distances from the best cell to the attractors",
            units="x",
            mixes_units=True,
        )
        for basin, what in _BASINS.items():
            yield count(
                f"basin_ratio.{basin}",
                f"Largest over smallest number of cells that {what}",
                range=(1, inf),
                uses_size_of_y=basin != "certain",
            )
        yield from statistics(
            "basin_intersection",
            "the shares of the cells that can end both at an attractor and at the best cell",
            range=(0, 1),
            uses_size_of_y=True,
        )
        yield count(
            "basin_range",
            "Diagonal, in cells, of the box around those that can end at the best cell",
            uses_size_of_y=True,
        )

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured:
        if replicate.constant_y[problem] or grid.total == 1:
            return dict.fromkeys(names, Reason.COARSE_GRID if grid.total == 1 else Reason.CONSTANT_Y)
        return super().measure(replicate, grid, problem, names)

    def describe(self, chain: Chain, grid: Grid, scale: float) -> Measured:
        cells, hits, best = chain.network.cells, chain.hits, chain.values.argmin()
        likely, possible = hits > _LEAST_CHANCE, hits > 0
        to_best = likely[:, np.argmax(chain.attractors == best)]
        basins = (
            likely.sum(axis=0),
            possible[possible.sum(axis=1) == 1].sum(axis=0),
            np.bincount(likeliest(hits), minlength=hits.shape[1]),
        )
        distances = np.linalg.norm((cells[chain.attractors] - cells[best]) * grid.widths, axis=1)
        return {
            **_of_tree(chain),
            **five("attractor_dists", distances * scale),
            **{
                f"basin_ratio.{basin}": (1 + sizes.max()) / (1 + sizes.min())
                for basin, sizes in zip(_BASINS, basins, strict=True)
            },
            **five("basin_intersection", (1 + likely[to_best].sum(axis=0)) / grid.total),
            "basin_range": float(
                np.linalg.norm(np.ptp(cells[np.append(chain.transient[to_best], best)], axis=0))
            ),
        }
