"""Polynomial least squares for many y on one X, with a resample's counts as weights.

X and y are standardised first, so the Gram matrix of a space-filling design is well conditioned, and one
Cholesky factor serves every y. Where it is not, an orthogonal factorisation takes over.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr

_BATCH_VALUES = 2**20  # of the design matrix at a time
_WELL_CONDITIONED = 1e-6  # a smaller reciprocal condition of the Gram matrix costs too many digits
_RANK_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Model:
    """An intercept and the variables, then optionally their squares, then optionally their products."""

    squares: bool = False
    products: bool = False
    higher: bool = False
    """With both of those: also the products of the squares with the variables and with one another."""

    def terms(self, dim: int) -> int:
        """The number of columns, the intercept's included."""
        pairs = dim * (dim - 1) // 2
        return 1 + dim + self.squares * dim + self.products * pairs + self.higher * (dim**2 + pairs)


@lru_cache(maxsize=64)
def _factors(model: Model, dim: int) -> np.ndarray:
    """(2, terms): each column is the product of these two rows of `StandardX.z`, its squares appended."""
    variables = range(1, dim + 1)
    squares = [(v, v) for v in variables] if model.squares else []
    products = list(combinations(variables, 2)) if model.products else []
    higher = [(u, v) for v in range(dim + 1, 2 * dim + 1) for u in range(1, v)] if model.higher else []
    return np.array([(0, 0), *((0, v) for v in variables), *squares, *products, *higher]).T


class WeightedRows(NamedTuple):
    x: np.ndarray
    """`StandardX.z`"""
    y: np.ndarray
    """`StandardY.z`"""
    shares: np.ndarray


class Solution(NamedTuple):
    unexplained: np.ndarray
    """(problems,): the residual over the total sum of squares."""
    coefficients: np.ndarray
    """(problems, terms)"""
    has_full_rank: bool


def _row_batches(data: WeightedRows, model: Model) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """By batch: its rows, the roots of their shares, and its design matrix (terms, rows) times those."""
    z, (left, right) = data.x, _factors(model, len(data.x) - 1)
    if model.higher:
        z = np.vstack([z, z[1:] ** 2 - 1])  # centred: the same span, better conditioned
    roots = np.sqrt(data.shares)
    step = max(_BATCH_VALUES // len(left), len(left))
    for start in range(0, len(roots), step):
        rows = slice(start, start + step)
        columns = z[left, rows]
        columns *= (z[:, rows] * roots[rows])[right]
        yield rows, roots[rows], columns


def normal_equations(data: WeightedRows, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The Gram matrix (terms, terms) and the right-hand sides (problems, terms)."""
    terms = model.terms(len(data.x) - 1)
    gram, sides = np.zeros((terms, terms)), np.zeros((len(data.y), terms))
    for rows, roots, columns in _row_batches(data, model):
        gram += columns @ columns.T
        columns *= roots
        sides += data.y[:, rows] @ columns.T
    return gram, sides


def solve(data: WeightedRows, model: Model, within: Model, gram: np.ndarray, sides: np.ndarray) -> Solution:
    """Fit `model`, given the normal equations of a model `within` that has all of its terms."""
    dim = len(data.x) - 1
    columns = np.arange(model.terms(dim))
    columns[1 + dim :] += dim * (within.squares and not model.squares)
    gram, sides = gram[columns[:, None], columns], sides[:, columns]
    factor, failed_at = lapack.dpotrf(gram)
    if failed_at or lapack.dpocon(factor, np.abs(gram).sum(axis=0).max())[0] < _WELL_CONDITIONED:
        return _solve_by_qr(data, model)
    coefficients = lapack.dpotrs(factor, sides.T)[0].T
    return Solution(np.maximum(0, 1 - np.einsum("pt,pt->p", coefficients, sides)), coefficients, True)


def _solve_by_qr(data: WeightedRows, model: Model) -> Solution:
    terms = model.terms(len(data.x) - 1)
    triangle, sides = np.empty((0, terms)), np.empty((0, len(data.y)))
    for rows, roots, columns in _row_batches(data, model):
        basis, triangle = qr(np.vstack([triangle, columns.T]), mode="economic", check_finite=False)
        sides = basis.T @ np.vstack([sides, (data.y[:, rows] * roots).T])
    left, sizes, right = np.linalg.svd(triangle, full_matrices=False)
    rank = int(np.sum(sizes > _RANK_TOLERANCE * sizes[0]))
    parts = sides.T @ left[:, :rank]
    unexplained = np.maximum(0, 1 - np.sum(parts**2, axis=1))
    return Solution(unexplained, parts / sizes[:rank] @ right[:rank], rank == terms)
