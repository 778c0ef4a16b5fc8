"""The shape of the distribution of y."""

from collections.abc import Collection
from functools import partial
from math import inf

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, outcome
from elahpc.features.reasons import Reason


class Moments(BatchFamily):
    name = "moments"

    def features(self) -> list[Feature]:
        feature = partial(
            Feature,
            noise="rows",
            sets=("munoz2021", "unitless"),
            in_signature=True,
            misled_by="any transformation",
        )
        return [
            feature("skewness", "Skewness of y, corrected for bias", range=(-inf, inf)),
            feature(
                "kurtosis",
                "Kurtosis of y, corrected for bias; 3 for a normal distribution",
                range=(-3, inf),  # under 1 only through the correction
            ),
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        n, standard = batch.sizes, batch.standard_y
        constant = (batch.constant_y, Reason.CONSTANT_Y)
        skewness = standard.third * np.sqrt(n * (n - 1)) / np.maximum(1, n - 2)
        kurtosis = 3 + (n - 1) * ((n + 1) * standard.fourth - 3 * (n - 1)) / np.maximum(1, (n - 2) * (n - 3))
        return {
            "skewness": outcome(skewness, constant, (n < 3, Reason.TOO_FEW_ROWS)),
            "kurtosis": outcome(kurtosis, constant, (n < 4, Reason.TOO_FEW_ROWS)),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        return Cost(per_y=rows * (3e-10 + 8e-9 / together), per_box=1e-9 * rows + 2e-4 / together)
