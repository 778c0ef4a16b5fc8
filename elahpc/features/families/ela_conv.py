"""Convexity: the function between two rows, against the straight line between their y."""

from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field

from elahpc.features.evaluating.evaluating_family import Calls, EvaluatingFamily, Run
from elahpc.features.family import Feature, Measured
from elahpc.features.list_statistics import mean_and_sd
from elahpc.features.reasons import Reason
from elahpc.limits import MAX_ROWS, MAX_VALUES
from elahpc.rounding import ROUNDING
from elahpc.settings import Whole, within

_NEXT_TO_A_ROW = 0.01  # of the way to the other row
_FAR = 2.5  # standard deviations of y, where pure noise gives 1
_LEAST_ROWS, _LEAST_POINTS = 20, 5


def _is_of_another_y(y: np.ndarray, weights: np.ndarray, deviations: np.ndarray) -> bool:
    """Whether y was scaled or negated, as far as can be seen without a call: next to a row, δ is near 0."""
    gaps = np.abs(deviations[np.minimum(weights, 1 - weights) < _NEXT_TO_A_ROW])
    if len(y) < _LEAST_ROWS or len(gaps) < _LEAST_POINTS:
        return False
    return bool(np.median(gaps) > _FAR * mean_and_sd(y)[1] + ROUNDING * np.abs(y).max())


class ElaConv(EvaluatingFamily):
    name = "ela_conv"
    pflacco = "calculate_ela_conv"
    starts_from_rows = True
    limits = (
        "y must be the function's own values at X, neither scaled nor rounded. A gross mismatch is noticed, "
        "and gives NaN; a slight one is not."
    )

    nsample: Annotated[Whole, within(1, MAX_ROWS)] = Field(
        1000, examples=[50], description="The number of points, each between two random rows"
    )
    threshold: float = Field(
        1e-10, ge=0, strict=True, examples=[0.5], description="The largest |δ| that counts as linear"
    )

    def own_features(self) -> list[Feature]:
        own = {"units": "y", "mixes_units": False, "differences": "The two rows always differ, as in flacco."}
        deviation = "δ, the function between two rows minus the line between their y"
        return [
            self.feature(
                "conv_prob", f"Share of the points at which {deviation}, is negative", (0, 1), **own
            ),
            self.feature("lin_prob", "Share of the points at which δ is 0", (0, 1), **own),
            self.feature("lin_dev.orig", "Mean δ", (-inf, inf), pflacco="ela_conv.lin_dev_orig", **own),
            self.feature("lin_dev.abs", "Mean |δ|", (0, inf), pflacco="ela_conv.lin_dev_abs", **own),
        ]

    def obstacle(self, rows: int, dim: int) -> Reason:
        if self.nsample * dim > MAX_VALUES:
            return Reason.RUN_TOO_LARGE
        return Reason.TOO_FEW_ROWS if rows < 2 else Reason.NONE

    def calls(self, rows: int, dim: int) -> Calls:
        return Calls(self.nsample, self.nsample)

    def measure(self, run: Run) -> Measured | Reason:
        rows, weights = len(run.x), run.random.random(self.nsample)
        first = run.random.choice(rows, self.nsample)
        second = (first + 1 + run.random.choice(rows - 1, self.nsample)) % rows
        between = weights[:, None] * run.x[first] + (1 - weights[:, None]) * run.x[second]
        deviations = run(between) - (weights * run.y[first] + (1 - weights) * run.y[second])
        if _is_of_another_y(run.y, weights, deviations):
            return Reason.OTHER_Y
        return {
            "conv_prob": np.mean(deviations < -self.threshold),
            "lin_prob": np.mean(np.abs(deviations) <= self.threshold),
            "lin_dev.orig": deviations.mean(),
            "lin_dev.abs": np.abs(deviations).mean(),
        }
