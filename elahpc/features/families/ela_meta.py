"""Meta-models: how well four polynomials fit y, and their coefficients."""

from collections.abc import Collection
from math import inf
from typing import Any

import numpy as np

from elahpc.features import fits
from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, lang2021_sets, outcome
from elahpc.features.fits import LINEAR, MAX_TERMS, SQUARES, Fit
from elahpc.features.reasons import Reason
from elahpc.kernels.least_squares import Model

_MODELS = {
    "ela_meta.lin_simple.adj_r2": LINEAR,
    "ela_meta.lin_w_interact.adj_r2": Model(products=True),
    "ela_meta.quad_simple.adj_r2": SQUARES,
    "ela_meta.quad_w_interact.adj_r2": Model(squares=True, products=True, higher=True),
}
_NOISE = 1e-12  # in a coefficient for standardised X and y


def _within(model: Model, names: Collection[str]) -> Model:
    """The model that lends its sums."""
    return model if model.higher else Model(squares=True, products="ela_meta.lin_w_interact.adj_r2" in names)


def _adjusted_r2(batch: Batch, fitted: Fit) -> Outcome:
    """Repeats add no knowledge: a model that passes through every distinct row says nothing."""
    values, reasons, _ = fits.adjusted_r2(batch, fitted)
    interpolates = np.count_nonzero(batch.counts, axis=1, keepdims=True) <= fitted.terms
    return outcome(values, (reasons > 0, reasons), (interpolates, Reason.TOO_FEW_ROWS))


def _coefficients(batch: Batch, linear: Fit, with_squares: Fit) -> dict[str, Outcome]:
    slopes = fits.slopes(batch, linear)
    intercept = batch.standard_y.mean - np.sum(slopes * batch.standard_x.mean[:, None], axis=2)
    smallest, largest = np.abs(slopes).min(axis=2), np.abs(slopes).max(axis=2)
    unfit = (linear.failure > 0, linear.failure)
    flat, straight = ((np.abs(fitted.coefficients) < _NOISE).any(axis=2) for fitted in (linear, with_squares))
    curvature, reasons, _ = fits.curvature_ratio(batch, linear, with_squares)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread, condition = largest / smallest, 1 / curvature
    return {
        "ela_meta.lin_simple.intercept": outcome(intercept, unfit),
        "ela_meta.lin_simple.coef.min": outcome(smallest, unfit),
        "ela_meta.lin_simple.coef.max": outcome(largest, unfit),
        "ela_meta.lin_simple.coef.max_by_min": outcome(
            spread, (batch.constant_y, Reason.CONSTANT_Y), unfit, (flat, Reason.ZERO_COEFFICIENT)
        ),
        "ela_meta.quad_simple.cond": outcome(
            condition, (reasons > 0, reasons), (straight, Reason.ZERO_COEFFICIENT)
        ),
    }


def _feature(
    name: str, definition: str, range: tuple[float, float], selected: bool = True, **declared: Any
) -> Feature:
    return Feature(
        f"ela_meta.{name}",
        definition,
        range=range,
        noise="rows",
        mixes_units=".coef." in name or name.endswith(".cond"),
        from_coefficients=not name.endswith("adj_r2"),
        sets=lang2021_sets(selected),
        pflacco=f"ela_meta.{name}",
        **declared,
    )


def _ratio_feature(name: str, definition: str) -> Feature:
    differences = "NaN when the divisor is rounding noise, where flacco and pflacco give an arbitrary number."
    return _feature(name, definition, (1, inf), differences=differences)


def _fit_feature(model: str, terms: str, selected: bool = True) -> Feature:
    return _feature(
        f"{model}.adj_r2",
        f"Adjusted R² of least squares on {terms}",
        (-inf, 1),
        selected,
        differences="The textbook 1 − (1 − R²)(n − 1)/(n − m) for m coefficients, as in pflacco. flacco 1.8 "
        "has (n − m − 1)/(n − 2m − 1) as the factor. NaN for constant y, where pflacco gives 1; without more "
        f"distinct rows than coefficients; and with over {MAX_TERMS:,} coefficients.",
    )


class ElaMeta(BatchFamily):
    name = "ela_meta"
    pflacco = "calculate_ela_meta"
    limits = fits.TERMS_LIMIT

    def features(self) -> list[Feature]:
        return [
            _fit_feature("lin_simple", "the variables", selected=False),
            _feature(
                "lin_simple.intercept",
                "Intercept of the linear model",
                (-inf, inf),
                units="y",
                selected=False,
            ),
            _feature(
                "lin_simple.coef.min", "Smallest absolute slope of the linear model", (0, inf), units="xy"
            ),
            _feature(
                "lin_simple.coef.max",
                "Largest absolute slope of the linear model",
                (0, inf),
                units="xy",
                selected=False,
            ),
            _ratio_feature("lin_simple.coef.max_by_min", "Largest over smallest absolute slope"),
            _fit_feature("lin_w_interact", "the variables and the product of every two"),
            _fit_feature("quad_simple", "the variables and their squares"),
            _ratio_feature("quad_simple.cond", "Largest over smallest absolute coefficient of the squares"),
            _fit_feature(
                "quad_w_interact", "the variables, their squares, and the product of every two of all those"
            ),
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        wanted = {name: model for name, model in _MODELS.items() if name in names}
        fitted = fits.fit(batch, wanted.values())
        results = {name: _adjusted_r2(batch, fitted[model]) for name, model in wanted.items()}
        return results | _coefficients(batch, fitted[LINEAR], fitted[SQUARES])

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        models = {
            _within(model, names) for name, model in _MODELS.items() if name in names or model == LINEAR
        }
        sizes = [terms for model in models if (terms := model.terms(dim)) <= min(rows, MAX_TERMS)] or [
            1 + 2 * dim
        ]
        return fits.cost(rows, dim, together, sizes)
