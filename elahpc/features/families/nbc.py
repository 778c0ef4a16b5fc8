"""Nearest-better clustering: the distance to the nearest row against that to the nearest better row."""

import math
from collections.abc import Collection
from math import inf
from typing import Literal

import numpy as np
from pydantic import Field

from elahpc.features.family import (
    Cost,
    Feature,
    Outcome,
    ReplicateFamily,
    failed,
    lang2021_sets,
    outcome,
    outcomes,
)
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, PAIRWISE_LIMIT, neighbour_cost, neighbours, ranked
from elahpc.kernels.distances import Neighbours, nearest_better, nearest_neighbours

_NAMES = (
    "nbc.nn_nb.sd_ratio",
    "nbc.nn_nb.mean_ratio",
    "nbc.nn_nb.cor",
    "nbc.dist_ratio.coeff_var",
    "nbc.nb_fitness.cor",
)


def _link_best_rows(
    points: np.ndarray, best: np.ndarray, passed: int, targets: np.ndarray, distances: np.ndarray
) -> None:
    """flacco links rows at the least y to one another, after it has `passed` over each one's nearest."""
    columns = np.ascontiguousarray(points.T)
    for row in best:
        gaps = columns - points[row, :, None]
        squares = np.einsum("ik,ik->k", gaps, gaps)
        squares[row] = np.inf
        edge = np.partition(squares, passed - 1)[passed - 1]
        inside = squares < edge
        squares[np.flatnonzero(squares == edge)[: passed - np.count_nonzero(inside)]] = np.inf
        squares[inside] = np.inf
        target = best[np.argmin(squares[best])]
        if squares[target] < np.inf:
            targets[row], distances[row] = target, np.sqrt(squares[target])


def _centred(values: np.ndarray) -> tuple[np.ndarray, float]:
    """The deviations from the mean, and their norm, which is 0 if they are rounding noise."""
    deviations = values - values.sum() / len(values)
    norm = math.sqrt(deviations @ deviations)
    return deviations, norm * (norm > 1e-12 * math.sqrt(values @ values))


def _quotient(above: float, below: float) -> float:
    return above / below if below else np.nan


def _in_another_order(replicate: Replicate, points: np.ndarray, ties: str) -> tuple[np.ndarray, Neighbours]:
    """The earlier of two rows counts as nearer, so another order of the rows breaks ties otherwise."""
    order = (
        np.arange(len(points))[::-1] if ties == "last" else replicate.random("ties").permutation(len(points))
    )
    return order, nearest_neighbours(points[order])


def _measures(replicate: Replicate, problem: int, passed: int, ties: str) -> tuple[float, ...]:
    """In the order of `_NAMES`."""
    if ties == "first":
        near, y = replicate.shared_between_cubes(neighbours), replicate.y[problem]
        order, rising = ranked(replicate, problem)
    else:
        rows, near = replicate.shared_between_cubes(_in_another_order, ties)
        order = np.argsort(y := replicate.y[problem][rows], kind="stable")
        rising = y[order]
    nearest, (targets, better) = near.distances[:, 0].copy(), nearest_better(near, y, order)
    if rising[1] == rising[0]:
        _link_best_rows(near.points, np.flatnonzero(y == rising[0]), passed, targets, better)
    ratios = nearest[better > 0] / better[better > 0]
    degrees = np.bincount(targets + 1, minlength=len(y) + 1)[1:].astype(np.float64)
    unit_y = (y - rising[0]) / (rising[-1] - rising[0] or 1.0)
    (a, a_norm), (b, b_norm), (d, d_norm), (f, f_norm) = map(_centred, (nearest, better, degrees, unit_y))
    return (
        _quotient(a_norm, b_norm),
        _quotient(nearest.sum(), better.sum()),
        _quotient(a @ b, a_norm * b_norm),
        _quotient(ratios.std(ddof=1), ratios.mean()) if len(ratios) > 1 else np.nan,
        _quotient(d @ f, d_norm * f_norm),
    )


def _feature(name: str, definition: str) -> Feature:
    differences = (
        "Of two rows at the same distance the earlier one is nearer; flacco and pflacco draw lots. As in "
        "both, rows that share the least y count as better for one another, beyond the nearest 5 % of rows. "
        "NaN with fewer than 21 rows or with one variable, where flacco fails."
    )
    return Feature(
        f"nbc.{name}",
        definition,
        range=(-1, 1) if name.endswith(".cor") else (0, inf),
        noise="pairs",
        sets=lang2021_sets(selected=name != "nn_nb.mean_ratio"),
        pflacco=f"nbc.{name}",
        differences=differences,
        mixes_units=True,
        follows_neighbours=True,
        uses_size_of_y=name == "nb_fitness.cor",
    )


class Nbc(ReplicateFamily):
    name = "nbc"
    pflacco = "calculate_nbc"
    limits = PAIRWISE_LIMIT

    fast_k: float = Field(
        0.05,
        gt=0,
        lt=inf,
        strict=True,
        examples=[4],
        description="A share of the rows, or from 1 up their number. A row at the least y is linked to none "
        "of so many rows around it, itself included. They must be 2 or more.",
    )
    dist_tie_breaker: Literal["first", "last", "sample"] = Field(
        "first",
        examples=["last", "sample"],
        description="Which of equally near rows is taken; `sample` draws lots",
    )

    def features(self) -> list[Feature]:
        return [
            _feature(
                "nn_nb.sd_ratio",
                "Standard deviation of the distance to the nearest row, over that of the distance to the "
                "nearest better row",
            ),
            _feature(
                "nn_nb.mean_ratio", "Mean distance to the nearest row, over that to the nearest better row"
            ),
            _feature(
                "nn_nb.cor", "Correlation between the distances to the nearest and the nearest better row"
            ),
            _feature(
                "dist_ratio.coeff_var", "Coefficient of variation of nearest over nearest-better distance"
            ),
            _feature(
                "nb_fitness.cor", "Correlation between a row's y and how many rows have it as nearest better"
            ),
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        if replicate.size > MAX_PAIRWISE_ROWS:
            return failed(replicate, names, Reason.TOO_MANY_ROWS)
        around = math.ceil(self.fast_k * replicate.size) if self.fast_k < 1 else int(self.fast_k)
        if replicate.dim == 1 or not 2 <= around <= replicate.size:
            return failed(
                replicate, names, Reason.ONE_VARIABLE if replicate.dim == 1 else Reason.TOO_FEW_ROWS
            )
        settings = around - 1, self.dist_tie_breaker
        values = np.array(
            [_measures(replicate, problem, *settings) for problem in range(replicate.problems)]
        ).T
        spacing = outcomes(_NAMES[:-1], values[:-1], (np.isnan(values[:-1]), Reason.EQUAL_DISTANCES))
        return spacing | {_NAMES[-1]: outcome(values[-1], (replicate.constant_y, Reason.CONSTANT_Y))}

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        if rows > MAX_PAIRWISE_ROWS:
            return Cost(per_y=0.0)
        near = neighbour_cost(rows, dim, together)
        per_y = 1e-4 + rows * (1e-7 + 5e-9 * dim) + 3e-13 * rows**2 * dim
        return Cost(per_y, 1e-4, near.per_design, near.memory + 24 * rows * dim)
