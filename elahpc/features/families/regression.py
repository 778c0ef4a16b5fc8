"""How well linear and quadratic models fit, and what their coefficients say."""

from collections.abc import Collection
from functools import partial
from math import inf

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, outcome
from elahpc.features.fits import (
    LINEAR,
    MAX_TERMS,
    SQUARES,
    TERMS_LIMIT,
    adjusted_r2,
    cost,
    curvature_ratio,
    fit,
    slopes,
)
from elahpc.kernels.least_squares import Model

_MODELS = {
    "r2_l": LINEAR,
    "r2_li": Model(products=True),
    "r2_q": SQUARES,
    "r2_qi": Model(squares=True, products=True),
}


def _largest(names: Collection[str]) -> Model:
    return Model(squares=True, products="r2_li" in names or "r2_qi" in names)


class Regression(BatchFamily):
    name = "regression"
    limits = TERMS_LIMIT

    def features(self) -> list[Feature]:
        feature = partial(Feature, noise="rows", sets=("munoz2021",))
        r2 = partial(feature, range=(-inf, 1), in_signature=True, sets=("munoz2021", "unitless"))
        slope = partial(feature, range=(0, inf), units="xy", mixes_units=True, from_coefficients=True)
        return [
            r2("r2_l", "Adjusted R² of the linear model", misled_by="shifts"),
            r2(
                "r2_li",
                "Adjusted R² of the linear model with products of pairs of variables",
                misled_by="shifts",
            ),
            r2("r2_q", "Adjusted R² of the linear model with squares", misled_by="shifts"),
            r2("r2_qi", "Adjusted R² of the linear model with squares and products"),
            slope("beta_min", "Smallest absolute slope of the linear model"),
            slope("beta_max", "Largest absolute slope of the linear model"),
            feature(
                "cn",
                "Smallest over largest absolute coefficient of the squares in the model of r2_q",
                range=(0, 1),
                mixes_units=True,
                from_coefficients=True,
                in_signature=True,
            ),
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        wanted = {name: model for name, model in _MODELS.items() if name in names}
        fitted = fit(batch, wanted.values())
        results = {name: adjusted_r2(batch, fitted[model]) for name, model in wanted.items()}
        linear = fitted[LINEAR]
        sizes, unfit = np.abs(slopes(batch, linear)), (linear.failure > 0, linear.failure)
        return results | {
            "beta_min": outcome(sizes.min(axis=2), unfit),
            "beta_max": outcome(sizes.max(axis=2), unfit),
            "cn": curvature_ratio(batch, linear, fitted[SQUARES]),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        return cost(rows, dim, together, [min(_largest(names).terms(dim), MAX_TERMS)])
