"""The Markov chain that descends from cell to cell, which `gcm` and `bt` describe."""

from abc import abstractmethod
from collections.abc import Collection
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from elahpc.features.family import Cost, Feature, Measured
from elahpc.features.grid.cells import Grid, has_prototypes, occupied, prototype_seconds, prototypes
from elahpc.features.grid.grid_family import GridFamily, sorting_seconds
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.kernels.cells import descend, find_plateaus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_CELLS, MAX_LINKS, MAX_CHANCES = 20_000, 20_000_000, 25_000_000
SAME_CHANCE = 1e-12
APPROACHES = {"min": "least y", "mean": "mean y", "near": "nearest row's y"}


class Network(NamedTuple):
    cells: np.ndarray
    """(cells, dim): the coordinates of those that take part."""
    neighbours: "csr_array"


class Chain(NamedTuple):
    network: Network
    values: np.ndarray
    attractors: np.ndarray
    """The cells of the plateaus that have no lower neighbour, plateau by plateau."""
    plateau_of: np.ndarray
    """For each attractor, the position of its plateau among those."""
    transient: np.ndarray
    """The other cells, by rising value."""
    hits: np.ndarray
    """(transient, attractors): the chance that a descent first meets an attractor at that one."""


def likeliest(chances: np.ndarray) -> np.ndarray:
    """The first column of each row that has its largest chance."""
    return np.argmax(chances >= chances.max(axis=1, keepdims=True) - SAME_CHANCE, axis=1)


def _network(cells: np.ndarray) -> Network | None:
    """Two cells are neighbours if no coordinate differs by more than 1. None past the limits.

    Each cell has one bit for every other, and each axis clears the bits of those that are too far along it.
    """
    from scipy.sparse import csr_array  # slow to import

    if (count := len(cells)) > MAX_CELLS:
        return None
    own = np.arange(count)
    bits = np.full((count, -(-count // 8)), 255, dtype=np.uint8)
    bits[own, own // 8] ^= (128 >> own % 8).astype(np.uint8)
    for column in cells.T:
        levels, level_of = np.unique(column, return_inverse=True)
        bits &= np.array([np.packbits(np.abs(column - level) <= 1) for level in levels])[level_of]
    starts = np.append(0, np.bitwise_count(bits).sum(axis=1, dtype=np.int64).cumsum())
    if starts[-1] > MAX_LINKS:
        return None
    pieces = (np.unpackbits(some, axis=1).view(bool) for some in np.array_split(bits, 1 + count**2 // 2**22))
    links = np.concatenate([(np.flatnonzero(piece) % piece.shape[1]).astype(np.int32) for piece in pieces])
    return Network(
        cells, csr_array((np.ones(len(links), np.int8), links, starts.astype(np.int32)), (count, count))
    )


def _among_occupied(replicate: Replicate, points: np.ndarray, blocks: tuple[int, ...]) -> Network | None:
    return _network(replicate.shared_between_cubes(occupied, blocks).cells)


def _all_links(blocks: tuple[int, ...]) -> float:
    """Those of a whole grid; infinite past the limits."""
    cells, links = prod(blocks), prod(3 * count - 2 for count in blocks)
    return links - cells if cells <= MAX_CELLS and links - cells <= MAX_LINKS else np.inf


@lru_cache(maxsize=2)
def _among_all(blocks: tuple[int, ...]) -> Network | None:
    if _all_links(blocks) == np.inf:
        return None
    return _network(np.arange(prod(blocks))[:, None] // np.cumprod((1, *blocks[:-1])) % blocks)


def _chain_of(replicate: Replicate, grid: Grid, problem: int, approach: str) -> Chain | None:
    y = replicate.y[problem] / 2**16  # exactly, so that no sum of drops overflows
    if approach == "near":
        if not has_prototypes(grid.total, replicate.size) or (network := _among_all(grid.blocks)) is None:
            return None
        values = y[replicate.shared_between_cubes(prototypes, grid.blocks)]
    else:
        if (network := replicate.shared_between_cubes(_among_occupied, grid.blocks)) is None:
            return None
        values = np.minimum.reduceat(y := y[grid.order], grid.starts)
        if approach == "mean":  # from the least, so that cells of one y tie exactly
            values = values + np.add.reduceat(y - values.repeat(grid.sizes), grid.starts) / grid.sizes
    chain = solve(network, values)
    return chain and chain._replace(values=values * 2**16)


def solve(network: Network, values: np.ndarray) -> Chain | None:
    """Cell by cell from the lowest, since a descent never rises. None past the limit."""
    links = network.neighbours.indptr, network.neighbours.indices
    firsts, descends = np.arange(len(values)), np.zeros(len(values), dtype=bool)
    find_plateaus(*links, values, firsts, descends)
    has_outlet = np.bincount(firsts, descends)[firsts] > 0
    attractors, transient = np.flatnonzero(~has_outlet), np.flatnonzero(has_outlet)
    if len(attractors) * len(transient) > MAX_CHANCES:
        return None
    attractors = attractors[np.argsort(firsts[attractors], kind="stable")]
    transient = transient[np.argsort(values[transient], kind="stable")]
    places = np.empty(len(values), dtype=np.int64)
    places[transient], places[attractors] = np.arange(len(transient)), -1 - np.arange(len(attractors))
    hits = np.zeros((len(transient), len(attractors)))
    falling, flat = transient[descends[transient]], transient[~descends[transient]]
    for level in np.unique(values[flat]):
        lower, falling = np.split(falling, [np.searchsorted(values[falling], level, "right")])
        descend(*links, values, lower, places, hits)
        inner, edge = flat[values[flat] == level], lower[values[lower] == level]
        hits[places[inner]] = _across_plateau(network.neighbours, inner, edge, hits[places[edge]])
    descend(*links, values, falling, places, hits)
    plateau_of = np.cumsum(firsts[attractors] == attractors) - 1
    return Chain(network, values, attractors, plateau_of, transient, hits)


def _across_plateau(
    neighbours: "csr_array", inner: np.ndarray, edge: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """The rows of `hits` for cells that wander on a plateau until its `edge`, whose rows are `known`."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    own = neighbours[inner].astype(np.float64)
    within, leaving = own[:, inner], own[:, edge]
    system = diags_array(within.sum(axis=1) + leaving.sum(axis=1)) - within
    # Pivots on the diagonal subtract nothing from the right side, so that a chance of 0 stays exactly 0.
    return splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(leaving @ known)


class ChainFamily(GridFamily):
    """Each feature comes three times, once for each of the `APPROACHES` to a cell's value."""

    least_default_blocks = 3  # with fewer, every cell touches every other
    limits = (
        f"It stops at {MAX_CELLS:,} cells that take part, at {MAX_LINKS // 2:,} pairs of neighbours, and at "
        f"{MAX_CHANCES:,} attractors times other cells. `near` takes every cell, so with 3 blocks it stops "
        "at 8 variables; `min` and `mean` take the occupied ones, and have no limit of variables up to 646."
    )

    def feature(self, approach: str, name: str, definition: str, **declared: Any) -> Feature:
        """What rests on the order of the cells' values rests on the size of y too, if those are means."""
        is_fixed = declared.pop("is_fixed", False)
        declared["uses_size_of_y"] = not is_fixed and (declared["uses_size_of_y"] or approach == "mean")
        declared["mixes_units"] = not is_fixed and (declared.get("mixes_units", False) or approach == "near")
        # The means of the cells, and how many cells are occupied, do settle with more rows.
        settles = (approach == "mean" and declared.get("units") == "y") or (
            name == "tcells" and approach != "near"
        )
        declared["noise"] = "pairs" if settles else "cells"
        definition = f"{definition}; by each cell's {APPROACHES[approach]}"
        return Feature(f"{self.name}.{approach}.{name}", definition, **declared)

    @abstractmethod
    def describe(self, chain: Chain, grid: Grid, scale: float) -> Measured | Reason:
        """The features of one approach, by the rest of their names. `scale` is that of the replicate."""

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured:
        found, parts = dict[str, Measured | Reason](), [name.partition(".") for name in names]
        for approach in {approach for approach, _, _ in parts}:
            chain = _chain_of(replicate, grid, problem, approach) if grid.total < np.inf else None
            found[approach] = self.describe(chain, grid, replicate.scale) if chain else Reason.TOO_MANY_CELLS
        return {
            name: own if isinstance(own := found[approach], Reason) else own[key]
            for name, (approach, _, key) in zip(names, parts, strict=True)
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        blocks, wanted = self.blocks_for(rows, dim), {name.split(".")[1] for name in names}
        cells = min(rows, prod(blocks), MAX_CELLS)
        links = min(MAX_LINKS, cells**2 * prod((3 * count - 2) / count**2 for count in blocks))
        per_y = len(wanted - {"near"}) * (4e-4 + 1e-8 * rows + 2e-8 * links)
        per_design = sorting_seconds(rows, dim) + 3e-4 + 1e-8 * links + cells**2 * (3e-10 + 5e-11 * dim)
        if "near" in wanted and (every := _all_links(blocks)) < np.inf:
            per_y, links = per_y + 4e-4 + 2e-8 * every, links + every
            per_design += prototype_seconds(rows, prod(blocks))
        return Cost(
            per_y,
            3e-4,
            per_design,
            20 * links + cells**2 / 4 + 24 * min(MAX_CHANCES, cells**2 / 4) + 30 * rows * dim,
        )
