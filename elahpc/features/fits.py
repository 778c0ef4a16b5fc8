"""Polynomial fits to a batch, and the features that two families make from them."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import Cost, Outcome, outcome
from elahpc.features.reasons import Reason
from elahpc.kernels.least_squares import EQUATION_BYTES, Model, Solution, WeightedRows, fit_models
from elahpc.kernels.scaling import extreme_factors

MAX_TERMS = 4000
TERMS_LIMIT = f"A model stops at {MAX_TERMS:,} terms."
LINEAR, SQUARES = Model(), Model(squares=True)


class Fit(NamedTuple):
    unexplained: np.ndarray
    """(replicates, problems): the residual over the total sum of squares."""
    coefficients: np.ndarray
    """(replicates, problems, kept), for X and y with variance 1: of the variables, or of their squares."""
    failure: np.ndarray
    """(replicates, 1): why the coefficients mean nothing. With SINGULAR, `unexplained` still holds."""
    terms: np.ndarray
    """(replicates, 1): how many count. With discrete variables, a term that the others make up does not."""


def weighted_rows(batch: Batch) -> tuple[WeightedRows, np.ndarray]:
    """With X scaled once for all replicates; and each replicate's standard deviations of that."""
    x = batch.standard_x
    typical = x.spread.max(axis=0)
    typical[typical == 0] = 1.0
    z = np.ones((1 + batch.dim, len(batch.sample.x)))
    np.divide(x.z, typical[:, None], out=z[1:])
    return WeightedRows(z, batch.standard_y, batch.counts), x.spread / typical


def fit(batch: Batch, models: Collection[Model]) -> dict[Model, Fit]:
    """These models, and LINEAR and SQUARES."""
    dim, (data, spreads) = batch.dim, weighted_rows(batch)
    adapted = {model: _adapted(model, batch) for model in (LINEAR, SQUARES, *models)}
    feasible = [model for model in adapted.values() if model.terms(dim) <= min(MAX_TERMS, batch.sizes.max())]
    solutions, fits = dict[Model, Solution](), {}
    for higher in {model.higher for model in feasible}:
        solutions |= fit_models(data, [model for model in feasible if model.higher == higher])
    for asked, model in adapted.items():
        unexplained, coefficients = np.zeros(batch.shape), np.zeros((*batch.shape, model.kept(dim)))
        failure = np.full(batch.sizes.shape, Reason.MODEL_TOO_LARGE.value)
        terms = np.full(batch.sizes.shape, model.terms(dim))
        if model in solutions:
            unexplained, coefficients, rank = solutions[model]
            failure = (rank[:, None] < terms) * Reason.SINGULAR.value
            terms = rank[:, None] if batch.sample.has_discrete else terms
            if not model.products:
                coefficients *= (
                    spreads[:, None, model.squared(dim)] ** 2 if model.squares else spreads[:, None]
                )
        failure[batch.sizes < model.terms(dim)] = Reason.TOO_FEW_ROWS.value
        fits[asked] = Fit(unexplained, coefficients, failure, terms)
    return fits


def _adapted(model: Model, batch: Batch) -> Model:
    mixed = batch.sample.mixed
    return model if mixed is None else replace(model, two_valued=mixed.two_valued)


def cost(rows: int, dim: int, together: int, sizes: list[int]) -> Cost:
    """Of fits with these numbers of terms."""
    return Cost(
        per_y=sum(
            2e-6 + rows * (1e-9 + 8e-9 / together + 3.3e-11 * terms) + terms * (1e-7 + 2e-10 * terms)
            for terms in sizes
        ),
        per_box=(1e-3 + rows * (1.5e-8 * dim + 6e-9 * sum(sizes))) / together
        + sum(6e-5 + rows * terms * (2.5e-9 + 1.7e-11 * terms) + 3e-11 * terms**3 for terms in sizes),
        memory=3e7 + max(EQUATION_BYTES, 56 * max(sizes) ** 2) + 16 * rows * dim,
    )


def adjusted_r2(batch: Batch, fitted: Fit) -> Outcome:
    """1 − (1 − R²)(n − 1)/(n − p − 1) for a model of p terms besides the intercept."""
    freedom = batch.sizes - fitted.terms
    return outcome(
        1 - fitted.unexplained * (batch.sizes - 1) / np.maximum(1, freedom),
        (batch.constant_y, Reason.CONSTANT_Y),
        (freedom < 1, Reason.TOO_FEW_ROWS),
        (fitted.failure == Reason.MODEL_TOO_LARGE.value, fitted.failure),
    )


def _deviations(batch: Batch) -> np.ndarray:
    """(replicates, 1, dim): of the variables; 1 for one that is constant."""
    return np.where(batch.standard_x.deviation > 0, batch.standard_x.deviation, 1.0)[:, None]


def slopes(batch: Batch, linear: Fit) -> np.ndarray:
    """(replicates, problems, dim): the linear model's slopes in the units of X and y."""
    return linear.coefficients * (batch.standard_y.deviation[..., None] / _deviations(batch))


def curvature_ratio(batch: Batch, linear: Fit, with_squares: Fit) -> Outcome:
    """The smallest over the largest absolute coefficient of the squares."""
    if not (squared := _adapted(SQUARES, batch).squared(batch.dim)):
        return outcome(np.zeros(batch.shape), (True, Reason.TWO_VALUES))
    deviations = _deviations(batch)[..., squared]
    with np.errstate(invalid="ignore", over="ignore"):
        squares = (deviations / extreme_factors(deviations.min(axis=2, keepdims=True))) ** 2
        sizes = np.abs(with_squares.coefficients) / squares
        ratio = sizes.min(axis=2) / sizes.max(axis=2)
    return outcome(
        ratio,
        (batch.constant_y, Reason.CONSTANT_Y),
        (with_squares.failure > 0, with_squares.failure),
        (linear.unexplained - with_squares.unexplained < 1e-10, Reason.NO_CURVATURE),
    )
