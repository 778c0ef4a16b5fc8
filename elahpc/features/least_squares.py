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

from elahpc.features.family import Cost, Outcome, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate, extreme_factors
from elahpc.features.standard_y import standard_y

MAX_TERMS = 4000
_BLOCK_VALUES = 2**20  # of the design matrix at a time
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


class Fit(NamedTuple):
    unexplained: np.ndarray
    """(problems,): the residual over the total sum of squares."""
    coefficients: np.ndarray
    """(problems, terms), for standardised X and y."""
    failure: Reason
    """Why the coefficients mean nothing. With SINGULAR, `unexplained` still holds."""


class StandardX(NamedTuple):
    z: np.ndarray
    """(1 + dim, distinct rows): a line of ones, then each variable with mean 0 and variance 1, or all 0."""
    mean: np.ndarray
    deviation: np.ndarray


def standard_x(replicate: Replicate) -> StandardX:
    """Use through `replicate.shared`."""
    factors, shares = replicate.sample.x_factors, replicate.weights / replicate.size
    x = replicate.distinct_x if (factors == 1).all() else replicate.distinct_x / factors
    z = np.ones((1 + replicate.dim, len(x)))
    z[1:] = (x - x[0]).T
    offset = z[1:] @ shares
    z[1:] -= offset[:, None]
    deviation = np.sqrt(np.einsum("ik,ik,k->i", z[1:], z[1:], shares))
    deviation[deviation == 0] = 1.0
    z[1:] /= deviation[:, None]
    return StandardX(z, (x[0] + offset) * factors, deviation * factors)


@lru_cache(maxsize=64)
def _factors(model: Model, dim: int) -> np.ndarray:
    """(2, terms): each column is the product of these two lines of `StandardX.z`, its squares appended."""
    variables = range(1, dim + 1)
    squares = [(v, v) for v in variables] if model.squares else []
    products = list(combinations(variables, 2)) if model.products else []
    higher = [(u, v) for v in range(dim + 1, 2 * dim + 1) for u in range(1, v)] if model.higher else []
    return np.array([(0, 0), *((0, v) for v in variables), *squares, *products, *higher]).T


def _blocks(replicate: Replicate, model: Model) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Stretches of rows, with the roots of their shares and the design matrix (terms, rows) times those."""
    z, (left, right) = replicate.shared(standard_x).z, _factors(model, replicate.dim)
    if model.higher:
        z = np.vstack([z, z[1:] ** 2 - 1])  # centred: the same span, better conditioned
    roots = np.sqrt(replicate.weights / replicate.size)
    step = max(_BLOCK_VALUES // len(left), len(left))
    for start in range(0, len(roots), step):
        rows = slice(start, start + step)
        columns = z[left, rows]
        columns *= (z[:, rows] * roots[rows])[right]
        yield rows, roots[rows], columns


def _normal_equations(replicate: Replicate, model: Model) -> tuple[np.ndarray, np.ndarray]:
    y, terms = replicate.shared(standard_y).z, model.terms(replicate.dim)
    gram, sides = np.zeros((terms, terms)), np.zeros((len(y), terms))
    for rows, roots, columns in _blocks(replicate, model):
        gram += columns @ columns.T
        columns *= roots
        sides += y[:, rows] @ columns.T
    return gram, sides


def _orthogonal_fit(replicate: Replicate, model: Model) -> Fit:
    y, terms = replicate.shared(standard_y).z, model.terms(replicate.dim)
    triangle, sides = np.empty((0, terms)), np.empty((0, len(y)))
    for rows, roots, columns in _blocks(replicate, model):
        basis, triangle = qr(np.vstack([triangle, columns.T]), mode="economic", check_finite=False)
        sides = basis.T @ np.vstack([sides, (y[:, rows] * roots).T])
    left, sizes, right = np.linalg.svd(triangle, full_matrices=False)
    rank = int(np.sum(sizes > _RANK_TOLERANCE * sizes[0]))
    parts = sides.T @ left[:, :rank]
    unexplained = np.maximum(0, 1 - np.sum(parts**2, axis=1))
    return Fit(
        unexplained, parts / sizes[:rank] @ right[:rank], Reason.NONE if rank == terms else Reason.SINGULAR
    )


def fit(replicate: Replicate, model: Model, within: Model) -> Fit:
    """Fit `model`, with sums taken from the larger model `within`. Use through `replicate.shared`."""
    dim, terms = replicate.dim, model.terms(replicate.dim)
    if terms > min(MAX_TERMS, replicate.size):
        failure = Reason.TOO_FEW_ROWS if terms > replicate.size else Reason.MODEL_TOO_LARGE
        return Fit(np.zeros(replicate.problems), np.zeros((replicate.problems, 1 + 2 * dim)), failure)
    if within.terms(dim) > min(MAX_TERMS, replicate.size):
        within = model
    gram, sides = replicate.shared(_normal_equations, within)
    columns = np.arange(terms)
    columns[1 + dim :] += dim * (within.squares and not model.squares)
    gram, sides = gram[columns[:, None], columns], sides[:, columns]
    factor, failed_at = lapack.dpotrf(gram)
    if failed_at or lapack.dpocon(factor, np.abs(gram).sum(axis=0).max())[0] < _WELL_CONDITIONED:
        return _orthogonal_fit(replicate, model)
    coefficients = lapack.dpotrs(factor, sides.T)[0].T
    return Fit(np.maximum(0, 1 - np.einsum("pt,pt->p", coefficients, sides)), coefficients, Reason.NONE)


def cost(rows: int, sizes: list[int]) -> Cost:
    """Of fits with these numbers of terms."""
    return Cost(
        per_y=sum(2e-6 + rows * (1e-9 + 5e-11 * terms) for terms in sizes),
        per_box=sum(6e-4 + rows * terms * (4e-9 + 2e-11 * terms) + 5e-11 * terms**3 for terms in sizes),
        memory=3e7 + 56 * max(sizes) ** 2,
    )


def adjusted_r2(replicate: Replicate, model: Model, fitted: Fit) -> Outcome:
    """1 − (1 − R²)(n − 1)/(n − p − 1) for a model of p terms besides the intercept."""
    freedom = replicate.size - model.terms(replicate.dim)
    return outcome(
        1 - fitted.unexplained * (replicate.size - 1) / max(1, freedom),
        (replicate.constant_y, Reason.CONSTANT_Y),
        (freedom < 1, Reason.TOO_FEW_ROWS),
        (fitted.failure == Reason.MODEL_TOO_LARGE, fitted.failure),
    )


def slopes(replicate: Replicate, linear: Fit) -> np.ndarray:
    """(problems, dim): the linear model's slopes in the units of X and y."""
    factors = replicate.shared(standard_y).deviation[:, None] / replicate.shared(standard_x).deviation
    return linear.coefficients[:, 1 : 1 + replicate.dim] * factors


def curvature_ratio(replicate: Replicate, linear: Fit, with_squares: Fit) -> Outcome:
    """The smallest over the largest absolute coefficient of the squares."""
    dim = replicate.dim
    deviations = replicate.shared(standard_x).deviation
    with np.errstate(invalid="ignore", over="ignore"):
        squares = (deviations / extreme_factors(deviations.min())) ** 2
        sizes = np.abs(with_squares.coefficients[:, 1 + dim : 1 + 2 * dim]) / squares
        ratio = sizes.min(axis=1) / sizes.max(axis=1)
    return outcome(
        ratio,
        (replicate.constant_y, Reason.CONSTANT_Y),
        (with_squares.failure != Reason.NONE, with_squares.failure),
        (linear.unexplained - with_squares.unexplained < 1e-10, Reason.NO_CURVATURE),
    )
