"""Dominance between the rows of an array (rows, objectives), in which lower is better."""

import numpy as np

from elahpc.kernels.jit import kernel


@kernel(inline="always")
def dominates(values: np.ndarray, first: int, second: int) -> bool:
    """Whether the first row is no worse in every objective, and better in one."""
    no_worse, better = True, False
    for objective in range(values.shape[1]):
        no_worse &= values[first, objective] <= values[second, objective]
        better |= values[first, objective] < values[second, objective]
    return no_worse & better


@kernel()
def _ranks_in_order(values: np.ndarray) -> np.ndarray:
    rows, objectives = values.shape
    ranks, latest, before = np.empty(rows, np.int64), np.full(rows, -1), np.empty(rows, np.int64)
    fronts = 0
    for row in range(rows):
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            member = latest[middle]
            while member >= 0 and not dominates(values, member, row):
                member = before[member] if objectives > 2 else -1  # with two, the latest is the best hope
            low, high = (middle + 1, high) if member >= 0 else (low, middle)
        ranks[row], before[row], latest[low] = low, latest[low], row
        fronts = max(fronts, low + 1)
    return ranks


def dominance_ranks(values: np.ndarray) -> np.ndarray:
    """0 for an undominated row, and otherwise 1 + the largest rank among the rows that dominate it.

    In lexicographic order a row's dominators come before it. If one has rank r, there is one of every lower
    rank, so a binary search over the ranks finds the first that has none.
    """
    order, ranks = np.lexsort(values.T[::-1]), np.empty(len(values), dtype=np.int64)
    ranks[order] = _ranks_in_order(values.take(order, axis=0))
    return ranks


@kernel()
def count_dominators(values: np.ndarray, rows: np.ndarray) -> int:
    """The number of rows that dominate each of `rows`, summed."""
    total = 0
    for row in rows:
        for other in range(len(values)):
            total += dominates(values, other, row)
    return total


@kernel()
def walks(values: np.ndarray, neighbours: np.ndarray, by_rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each row, the moves of a walk to the nearest dominating neighbour, and the neighbours it looks at.

    `by_rank` sorts the rows by rank, so that each walk is one step and then a walk that is already known.
    """
    moves, looks = np.zeros(len(values), np.int64), np.full(len(values), neighbours.shape[1])
    for row in by_rank:
        for place in range(neighbours.shape[1]):
            other = neighbours[row, place]
            if dominates(values, other, row):
                moves[row], looks[row] = moves[other] + 1, looks[other] + place + 1
                break
    return moves, looks
