"""Gradients along a walk from a corner, which takes one step along a random axis at a time."""

from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field

from elahpc.features.evaluating.evaluating_family import Calls, EvaluatingFamily, Run
from elahpc.features.family import Feature, Measured
from elahpc.features.list_statistics import mean_and_sd
from elahpc.features.reasons import Reason
from elahpc.limits import MAX_ROWS, MAX_VALUES
from elahpc.settings import Whole, within

_STEPS_ACROSS = 20


class Gradient(EvaluatingFamily):
    name = "gradient"
    pflacco = "calculate_gradient_features"
    limits = f"It stops at {MAX_VALUES:,} points times variables."

    budget_factor_per_dim: Annotated[Whole, within(3, MAX_ROWS)] = Field(
        100, examples=[10], description="Times the variables: the number of points"
    )
    step_size: float | None = Field(
        None, gt=0, strict=True, examples=[0.1], description="By default a twentieth of the narrowest range"
    )

    def own_features(self) -> list[Feature]:
        own = {"units": "", "differences": "pflacco's default step can leave a box whose ranges differ."}
        slope = "a step's share of the walk's range of y, over its share of the sum of the variables' ranges"
        return [
            self.feature("g_avg", f"Mean of {slope}", (0, inf), **own),
            self.feature("g_std", "Standard deviation of that", (0, inf), **own),
        ]

    def obstacle(self, rows: int, dim: int) -> Reason:
        return Reason.RUN_TOO_LARGE if self.calls(rows, dim).least * dim > MAX_VALUES else Reason.NONE

    def calls(self, rows: int, dim: int) -> Calls:
        return Calls(self.budget_factor_per_dim * dim, self.budget_factor_per_dim * dim)

    def measure(self, run: Run) -> Measured | Reason:
        (low, high), widths = run.bounds.T, np.ptp(run.bounds, axis=1)
        if not (step := self.step_size or widths.min() / _STEPS_ACROSS):
            return Reason.CONSTANT_X
        if not (across := np.floor(widths / step + 1e-9)).all():
            return Reason.STEP_TOO_LONG
        from_top = run.random.random(run.dim) < 0.5
        axes = np.append(-1, run.random.choice(run.dim, self.budget_factor_per_dim * run.dim - 1))
        taken = np.cumsum(axes[:, None] == np.arange(run.dim), axis=0) % (2 * across)
        inwards = step * np.minimum(taken, 2 * across - taken)  # it turns round at the last step that fits
        y = run(np.where(from_top, high - inwards, low + inwards)) / 2  # so that no difference overflows
        if y.min() == y.max():
            return Reason.CONSTANT_Y
        slopes = np.abs(np.diff(y)) / np.ptp(y) * (widths.sum() / step)
        return dict(zip(("g_avg", "g_std"), mean_and_sd(slopes), strict=True))
