"""Steps that several families take."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from elahpc.errors import InputError
from elahpc.features.family import Cost
from elahpc.features.sample import Replicate
from elahpc.kernels.distances import Neighbours, nearest_neighbours, neighbours_within
from elahpc.settings import listed

MAX_PAIRWISE_ROWS = 500_000
PAIRWISE_LIMIT = (
    f"It stops at {MAX_PAIRWISE_ROWS:,} rows. Its time grows with the square of the rows, but not its memory."
)
"""For families that compare every pair of rows."""

_WHOLE_LISTS = 80  # neighbours of a row in the whole sample, of which a half nearly always has enough
_FEWEST_TO_SHARE, _MOST_ROWS_TO_SHARE = 32, 50_000  # for those lists to pay, and to fit


def percent(share: float) -> int:
    """As it stands in a feature's name."""
    return round(100 * share)


def _distinct_percents(shares: tuple[float, ...]) -> tuple[float, ...]:
    if len(set(map(percent, shares))) < len(shares):
        raise InputError(
            f"must differ in their whole percent, which names the features, unlike {list(shares)}"
        )
    return shares


Share = Annotated[float, Field(gt=0, le=1, strict=True)]
Quantiles = Annotated[tuple[Share, ...], BeforeValidator(listed), AfterValidator(_distinct_percents)]


def _lists_are_shared(rows: int, together: int) -> bool:
    return together >= _FEWEST_TO_SHARE and rows <= _MOST_ROWS_TO_SHARE


def neighbours(replicate: Replicate, points: np.ndarray) -> Neighbours:
    """Use through `replicate.shared_between_cubes`. A long batch takes them from the whole sample's."""
    rows, kept = len(replicate.counts), replicate.between_replicates
    if not (_lists_are_shared(rows, replicate.together) and 0.4 * rows < replicate.size):
        return nearest_neighbours(points)
    if neighbours not in kept:
        kept[neighbours] = nearest_neighbours(replicate.sample.points, _WHOLE_LISTS)
    return neighbours_within(kept[neighbours], replicate.counts, points)


def unit_neighbours(replicate: Replicate, points: np.ndarray) -> Neighbours:
    """As many as there are variables, in the unit box. Use through `replicate.shared_between_cubes`."""
    return nearest_neighbours(replicate.unit_x, replicate.dim)


def _pair_seconds(rows: int, dim: int) -> float:
    return rows**2 * (5e-10 + 1.3e-10 * dim)


def unit_neighbour_seconds(rows: int, dim: int) -> float:
    return 1e-4 + 2e-7 * rows * dim + _pair_seconds(rows, dim)


def neighbour_cost(rows: int, dim: int, together: int) -> Cost:
    pairs = _pair_seconds(rows, dim)
    if _lists_are_shared(rows, together):
        return Cost(0.0, per_design=3e-7 * rows + (7e-5 * rows + pairs) / together, memory=3000 * rows)
    return Cost(
        0.0, per_design=(rows <= MAX_PAIRWISE_ROWS) * (2e-4 + 3.7e-6 * rows + pairs), memory=700 * rows
    )


def ranked(replicate: Replicate, problem: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `replicate.y[problem]` by rising value, and those values."""
    order = replicate.sample.y_order[problem].astype(np.int64)
    if not (replicate.size == len(order) and replicate.counts.all()):
        counts, ends = replicate.counts[order], replicate.counts.cumsum()[order]
        order = (ends - counts.cumsum()).repeat(counts) + np.arange(replicate.size)
    return order, replicate.y[problem][order]
