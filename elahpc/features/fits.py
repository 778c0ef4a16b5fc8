"""Polynomial fits to a replicate, and the features that two families make from them."""

from typing import NamedTuple

import numpy as np

from elahpc.features.family import Cost, Outcome, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import standard_x, standard_y
from elahpc.kernels.least_squares import (
    Model,
    WeightedRows,
    normal_equations,
    solve,
)
from elahpc.kernels.scaling import extreme_factors

MAX_TERMS = 4000
TERMS_LIMIT = f"A model stops at {MAX_TERMS:,} terms."


class Fit(NamedTuple):
    unexplained: np.ndarray
    """(problems,): the residual over the total sum of squares."""
    coefficients: np.ndarray
    """(problems, terms), for standardised X and y."""
    failure: Reason
    """Why the coefficients mean nothing. With SINGULAR, `unexplained` still holds."""


def _weighted_rows(replicate: Replicate) -> WeightedRows:
    return WeightedRows(replicate.shared(standard_x).z, replicate.shared(standard_y).z, replicate.shares)


def _normal_equations(replicate: Replicate, model: Model) -> tuple[np.ndarray, np.ndarray]:
    return normal_equations(_weighted_rows(replicate), model)


def fit(replicate: Replicate, model: Model, within: Model) -> Fit:
    """Fit `model`, with sums taken from the larger model `within`. Use through `replicate.shared`."""
    dim, terms = replicate.dim, model.terms(replicate.dim)
    if terms > min(MAX_TERMS, replicate.size):
        failure = Reason.TOO_FEW_ROWS if terms > replicate.size else Reason.MODEL_TOO_LARGE
        return Fit(np.zeros(replicate.problems), np.zeros((replicate.problems, 1 + 2 * dim)), failure)
    if within.terms(dim) > min(MAX_TERMS, replicate.size):
        within = model
    equations = replicate.shared(_normal_equations, within)
    unexplained, coefficients, has_full_rank = solve(_weighted_rows(replicate), model, within, *equations)
    return Fit(unexplained, coefficients, Reason.NONE if has_full_rank else Reason.SINGULAR)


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
