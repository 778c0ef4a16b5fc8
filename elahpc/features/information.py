"""The entropy of y, and how much the variables tell about it."""

import math
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations

import numpy as np

from elahpc.features.family import Cost, Family, Feature, Outcome, failed, outcome
from elahpc.features.kd_entropy import empty_lists, rank_axis, rank_type, subset_entropies
from elahpc.features.kd_packed import empty_words, packed_entropy
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate, Sample

Subset = tuple[int, ...]

_TABLE_BYTES = 150e6  # for each axis's ranks in the order of each other axis
_XI = "ξ(V) = (H(X_V) + H(y) − H(y, X_V)) / H(y)"


def _subsets(name: str, dim: int) -> list[Subset]:
    size = {"entropy": 0, "xi_1": 1, "xi_2": 2, "xi_d": dim}[name]
    return list(combinations(range(dim), size))


@lru_cache(maxsize=16)
def _tiles(
    subsets: tuple[Subset, ...], most: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """Groups of subsets that tabulate about `most` axes each, as (places, members, axes, ends)."""
    whole = max(map(max, filter(None, subsets)), default=0) < most
    tiles = defaultdict(list)
    for place, subset in enumerate(subsets):
        tile = () if whole or len(subset) > 3 else tuple(sorted({v // (most // 2) for v in subset}))
        tiles[tile].append(place)
    groups = []
    for places in tiles.values():
        lists = [[0, *(v + 1 for v in subsets[place])] for place in places]
        members = sorted({0}.union(*(axes for axes in lists if len(axes) <= 4)))
        ends = np.cumsum([0, *map(len, lists)])
        groups.append((np.array(places), np.array(members), np.concatenate(lists), ends))
    return groups


def _significances(replicate: Replicate, subsets: list[Subset]) -> tuple[np.ndarray, np.ndarray]:
    """H(y) of shape (problems,) and ξ(V) of shape (problems, subsets), both of raw y."""
    sample, size, counts, rows = replicate.sample, replicate.size, replicate.counts, replicate.rows
    orders, ranks = np.empty((2, replicate.dim + 1, size), dtype=rank_type(size))
    values = np.empty(ranks.shape)
    for axis in range(1, replicate.dim + 1) if subsets else ():
        column = np.ascontiguousarray(sample.x[:, axis - 1])
        rank_axis(column, sample.x_order[axis - 1], counts, rows, orders[axis], ranks[axis], values[axis])
    entropies = np.empty((1 + replicate.problems, 1 + len(subsets)))
    every = ((), *subsets)
    packed = [place for place, subset in enumerate(every) if len(subset) < 3 and ranks.itemsize > 2]
    words = empty_words(size * bool(packed))
    for line in range(len(entropies)) if packed else ():
        if line:
            rank_axis(
                sample.y[line - 1], sample.y_order[line - 1], counts, rows, orders[0], ranks[0], values[0]
            )
        for place in packed:
            axes = np.array([0] * (line > 0) + [v + 1 for v in every[place]], dtype=np.int64)
            entropies[line, place] = packed_entropy(axes, ranks, values, words) if len(axes) else 0.0
    listed = np.delete(np.arange(len(every)), packed)
    most = max(2, math.isqrt(int(_TABLE_BYTES / ranks[0].nbytes)) - 1)
    arrays = (sample.y, sample.y_order, counts, rows, orders, ranks, values)
    for places, members, axes, ends in _tiles(
        tuple(every[place] for place in listed) if packed else every, most
    ):
        entropies[:, listed[places]] = subset_entropies(*arrays, members, axes, ends, empty_lists(size))
    of_y = entropies[1:, :1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return of_y[:, 0], (entropies[0, 1:] + of_y - entropies[1:, 1:]) / of_y


def significances(x: np.ndarray, y: np.ndarray, order: int) -> dict[Subset, float]:
    """ξ(V) of one sample for every set V of `order` variables, numbered from 0."""
    x = np.ascontiguousarray(x, dtype=np.float64)
    sample = Sample(x, np.array(y, dtype=np.float64, ndmin=2), np.column_stack([x.min(0), x.max(0)]))
    subsets = list(combinations(range(x.shape[1]), order))
    _, values = _significances(Replicate(sample, np.ones(len(x), dtype=np.int64)), subsets)
    return dict(zip(subsets, values[0].tolist(), strict=True))


def _compute(replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
    wanted = {name: _subsets(name, replicate.dim) for name in names if name != "entropy"}
    places = {subset: 0 for subsets in wanted.values() for subset in subsets}
    places = {subset: place for place, subset in enumerate(places)}
    entropy, values = _significances(replicate, list(places))
    constant = (replicate.constant_y, Reason.CONSTANT_Y)
    results = {"entropy": outcome(entropy, constant)}
    for name, subsets in wanted.items():
        if subsets:
            with np.errstate(invalid="ignore"):
                mean = values[:, [places[subset] for subset in subsets]].mean(axis=1)
            results[name] = outcome(mean, constant, (entropy == 0, Reason.ZERO_ENTROPY))
        else:
            results |= failed(replicate, [name], Reason.ONE_VARIABLE)
    return results


def _cost(rows: int, dim: int, names: Collection[str]) -> Cost:
    """In units of one three-axis entropy."""
    units = {"entropy": 0.0, "xi_1": 0.9 * dim, "xi_2": dim * (dim - 1) / 2, "xi_d": 4.0 * (dim > 2)}
    unit = 1.5e-6 + rows * (4.5e-9 if rank_type(rows).itemsize == 2 else 2.0e-8)
    per_y = (1.5 + sum(units[name] for name in names)) * unit
    table = min(_TABLE_BYTES, 2 * (dim + 1) ** 2 * rows) if rank_type(rows).itemsize == 2 else 50 * rows
    return Cost(per_y, 2e-4 + per_y + 1.5e-9 * rows * dim**2, memory=table + rows * (20 * dim + 100))


FAMILY = Family(
    "information",
    (
        Feature("entropy", "Differential entropy H(y) in nats, by k-d partitioning", units="y"),
        Feature("xi_1", f"Mean over single variables of the information significance {_XI}", units="y"),
        Feature("xi_2", "Mean of ξ(V) over all pairs of variables", units="y"),
        Feature("xi_d", "ξ(V) of all variables together", units="y"),
    ),
    _compute,
    _cost,
)
