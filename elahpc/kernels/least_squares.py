"""Polynomial least squares for many y on one X, with the counts of many resamples as weights.

X and y are centred and scaled first, so the Gram matrix of a space-filling design is well conditioned, and
one Cholesky factor serves every y. Where it is not, an orthogonal factorisation takes over.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr

from elahpc.kernels.standard_scores import Scores

_BATCH_VALUES = 2**20  # of the design matrix at a time
EQUATION_BYTES = 6e7  # for the normal equations of the resamples that are fitted together
_TOGETHER = 24  # of those; more would only leave the cache
_WELL_CONDITIONED = 1e-6  # a smaller reciprocal condition of the Gram matrix costs too many digits
_USABLE = 1e-11  # down to this, the coefficients still serve to compute the residual
_RANK_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Model:
    """An intercept and the variables, then optionally their squares, then optionally their products."""

    squares: bool = False
    products: bool = False
    higher: bool = False
    """With both of those: also the products of the squares with the variables and with one another."""
    two_valued: frozenset[int] = frozenset()
    """The variables, from 0, whose squares would only repeat them, and are left out."""

    def squared(self, dim: int) -> list[int]:
        """The variables, from 0, whose squares it has."""
        return [variable for variable in range(dim * self.squares) if variable not in self.two_valued]

    def terms(self, dim: int) -> int:
        """The number of columns, the intercept's included."""
        squares = self.squares * (dim - len(self.two_valued))
        higher = squares * dim + squares * (squares - 1) // 2
        return 1 + dim + squares + self.products * (dim * (dim - 1) // 2) + self.higher * higher

    def kept(self, dim: int) -> int:
        """How many coefficients a `Solution` has."""
        return 0 if self.products else dim - self.squares * len(self.two_valued)


@lru_cache(maxsize=64)
def _factors(model: Model, dim: int) -> np.ndarray:
    """(2, terms): each column is the product of these two rows of `WeightedRows.x`, its squares appended."""
    variables = range(1, dim + 1)
    squares = [(v + 1, v + 1) for v in model.squared(dim)]
    products = list(combinations(variables, 2)) if model.products else []
    lines = [*variables, *(dim + v for v, _ in squares)] if model.higher else []
    higher = [(u, v) for place, v in enumerate(lines) if v > dim for u in lines[:place]]
    return np.array([(0, 0), *((0, v) for v in variables), *squares, *products, *higher]).T


class WeightedRows(NamedTuple):
    x: np.ndarray
    """(1 + dim, rows): ones, then each variable with a mean near 0 and a variance near 1, or all 0."""
    y: Scores
    counts: np.ndarray
    """(resamples, rows)"""


class Solution(NamedTuple):
    unexplained: np.ndarray
    """(resamples, problems): the residual over the total sum of squares."""
    coefficients: np.ndarray
    """(resamples, problems, kept): of the squares, or else of the variables, for y with variance 1. A model
    with products keeps none."""
    rank: np.ndarray
    """(resamples,): of the design matrix."""


def _row_batches(x: np.ndarray, model: Model, problems: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Some rows at a time, and their design matrix (terms, rows)."""
    left, right = _factors(model, len(x) - 1)
    step = max(_BATCH_VALUES // max(len(left), problems), len(left))
    for start in range(0, x.shape[1], step):
        z = x[:, start : start + step]
        if model.higher:
            z = np.vstack([z, z[1:] ** 2 - 1])  # centred: the same span, better conditioned
        columns = z[left]
        columns *= z[right]
        yield slice(start, start + step), columns


def normal_equations(data: WeightedRows, model: Model, resamples: slice) -> tuple[np.ndarray, np.ndarray]:
    """The Gram matrices (resamples, terms, terms) and the right-hand sides (resamples, problems, terms), as
    means over the rows, for y with mean 0 and variance 1."""
    terms, counts = model.terms(len(data.x) - 1), data.counts[resamples]
    grams, sides = np.empty((len(counts), terms, terms)), np.zeros((len(counts), len(data.y.z), terms))
    sizes, spread = counts.sum(axis=1), data.y.spread[resamples, :, None]
    for rows, columns in _row_batches(data.x, model, len(data.y.z)):
        if (counts[:, rows] == 1).all():
            grams[:] = (grams if rows.start else 0) + columns @ columns.T / sizes[:, None, None]
            sides += data.y.z[:, rows] @ columns.T / sizes[:, None, None]
            continue
        by_row, y = np.ascontiguousarray(columns.T), np.ascontiguousarray(data.y.z[:, rows].T)
        for weights, size, gram, side in zip(counts[:, rows], sizes, grams, sides, strict=True):
            present = weights.nonzero()[0]
            weighted, roots = by_row.take(present, axis=0), np.sqrt(weights[present, None] / size)
            weighted *= roots
            if rows.start:
                gram += weighted.T @ weighted
            else:  # this spares a small sample two passes over memory
                np.matmul(weighted.T, weighted, out=gram)
            weighted *= roots
            side += y.take(present, axis=0).T @ weighted
    sides -= data.y.offset[resamples, :, None] * grams[:, :1]
    sides /= np.where(spread > 0, spread, np.inf)
    return grams, sides


def fit_models(data: WeightedRows, models: Collection[Model]) -> dict[Model, Solution]:
    """All take their sums from the smallest model that has every term. One that is `higher` must come alone.

    All have the same `two_valued`. A resample with fewer rows than a model has terms gets no fit of it.
    """
    dim, (resamples, problems), sizes = len(data.x) - 1, data.y.offset.shape, data.counts.sum(axis=1)
    within = Model(
        any(model.squares for model in models),
        any(model.products for model in models),
        any(model.higher for model in models),
        next(iter(models)).two_valued,
    )
    solutions = {
        model: Solution(
            np.zeros((resamples, problems)),
            np.zeros((resamples, problems, model.kept(dim))),
            np.full(resamples, model.terms(dim)),
        )
        for model in sorted(models, key=lambda model: model != within)
    }
    step = int(
        np.clip(EQUATION_BYTES / 24 / within.terms(dim) / (within.terms(dim) + problems), 1, _TOGETHER)
    )
    for first in range(0, resamples, step):
        equations = normal_equations(data, within, some := slice(first, first + step))
        at_least = np.zeros(len(sizes[some]))  # a model is no worse conditioned than one that holds it
        for model, (unexplained, coefficients, rank) in solutions.items():
            grams, sides = _restricted(*equations, model, within, dim)
            wanted = sizes[some] >= model.terms(dim)
            solved, conditions = _solve_by_cholesky(grams, sides, wanted, at_least)
            at_least = conditions if model == within else at_least
            unexplained[some] = np.maximum(0, 1 - np.einsum("rpt,rpt->rp", solved, sides))
            last = slice(model.terms(dim) - coefficients.shape[2], None)
            coefficients[some] = solved[..., last]
            for index in (wanted & (conditions < _WELL_CONDITIONED)).nonzero()[0]:
                if conditions[index] > _USABLE and model.products:
                    unexplained[some][index] = _mean_square_residual(
                        data, model, first + index, solved[index]
                    )
                else:
                    residual, found, rank[some][index] = _solve_by_qr(data, model, first + index)
                    unexplained[some][index], coefficients[some][index] = residual, found[:, last]
    return solutions


def _solve_by_cholesky(
    grams: np.ndarray, sides: np.ndarray, wanted: np.ndarray, at_least: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The solutions that are `wanted` and usable, and the reciprocal conditions or a bound on them."""
    solved, conditions = np.zeros(sides.shape), at_least.copy()
    for index in wanted.nonzero()[0].tolist():
        factor, found, failed_at = lapack.dposv(grams[index].T, sides[index].T, lower=True)
        if not failed_at and conditions[index] < _WELL_CONDITIONED:
            conditions[index] = lapack.dpocon(factor, lapack.dlange("I", grams[index].T), uplo="L")[0]
        if not failed_at and conditions[index] > _USABLE:
            solved[index] = found.T
    return solved, conditions


def _restricted(
    grams: np.ndarray, sides: np.ndarray, model: Model, within: Model, dim: int
) -> tuple[np.ndarray, np.ndarray]:
    """The normal equations of a model, out of those of one that has all of its terms."""
    terms = model.terms(dim)
    if model.products and within.squares and not model.squares:
        kept = np.arange(terms)
        kept[1 + dim :] += dim - len(within.two_valued)
        return grams.take(kept, axis=1).take(kept, axis=2), sides.take(kept, axis=2)
    return grams[:, :terms, :terms], sides[..., :terms]


def _weighted(data: WeightedRows, model: Model, resample: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some rows at a time: (rows, terms) and y (rows, problems), times the roots of their shares."""
    present, spread = np.flatnonzero(counts := data.counts[resample]), data.y.spread[resample]
    for rows, columns in _row_batches(data.x[:, present], model, len(spread)):
        roots = np.sqrt(counts[present[rows], None] / counts.sum())
        y = (data.y.z[:, present[rows]].T - data.y.offset[resample]) / np.where(spread > 0, spread, np.inf)
        yield columns.T * roots, y * roots


def _mean_square_residual(data: WeightedRows, model: Model, resample: int, solved: np.ndarray) -> np.ndarray:
    """At a minimum, an error in the coefficients enters only squared, so rough ones will do."""
    residuals = (y - matrix @ solved.T for matrix, y in _weighted(data, model, resample))
    return np.sum([np.sum(part**2, axis=0) for part in residuals], axis=0)


def _solve_by_qr(data: WeightedRows, model: Model, resample: int) -> tuple[np.ndarray, np.ndarray, int]:
    terms = model.terms(len(data.x) - 1)
    triangle, sides = np.empty((0, terms)), np.empty((0, len(data.y.z)))
    for matrix, y in _weighted(data, model, resample):
        basis, triangle = qr(np.vstack([triangle, matrix]), mode="economic", check_finite=False)
        sides = basis.T @ np.vstack([sides, y])
    left, sizes, right = np.linalg.svd(triangle, full_matrices=False)
    rank = int(np.sum(sizes > _RANK_TOLERANCE * sizes[0]))
    parts = sides.T @ left[:, :rank]
    return np.maximum(0, 1 - np.sum(parts**2, axis=1)), parts / sizes[:rank] @ right[:rank], rank
