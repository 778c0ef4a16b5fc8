"""Sobol indices from Saltelli's design, and how y and the points of equal y are distributed."""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field

from elahpc.features.evaluating.evaluating_family import Calls, EvaluatingFamily, Run
from elahpc.features.family import Feature, Measured
from elahpc.features.list_statistics import ratio
from elahpc.features.reasons import Reason
from elahpc.limits import MAX_ROWS, MAX_VALUES
from elahpc.sampling.designs import DESIGNS, to_bounds
from elahpc.settings import Whole, within

_DIFFERENCES = (
    "pflacco reads a plain Sobol sequence as if it were Saltelli's design, so its two `sobol_indices` mean "
    "nothing. Its sequence ignores the seed."
)


def _design(first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """Two sets of points, and then the first with each variable in turn from the second."""
    yield from (first, second)
    for axis in range(first.shape[1]):
        yield np.where(np.arange(first.shape[1]) == axis, second, first)


def _skewness(values: np.ndarray, if_empty: Reason) -> float | Reason:
    if not values.size:
        return if_empty
    return ratio(values.max() + values.min() - 2 * values.mean(), np.ptp(values))


class SobolIndices(EvaluatingFamily):
    name = "sobol_indices"
    prefix = "fla_metrics"
    pflacco = "calculate_sobol_indices_features"
    limits = f"It stops where `sampling_coefficient` times the variables is {MAX_VALUES // 5:,}."
    verdict = "`fitness_variance` divides by the mean of y, so an offset on y can make it anything."

    sampling_coefficient: Annotated[Whole, within(2, MAX_ROWS)] = Field(
        10_000, examples=[64], description="Times two more than the variables: the number of points"
    )
    n_bins: Annotated[Whole, within(1, 10_000)] = Field(
        20, examples=[5], description="Into how many equal parts the range of y is cut"
    )
    min_obs_per_bin_factor: float = Field(
        1.5, ge=0, strict=True, examples=[10], description="Times the variables: the points that a bin needs"
    )

    def own_features(self) -> list[Feature]:
        feature = partial(self.feature, differences=_DIFFERENCES, units="", mixes_units=False)
        state = "a point's mean distance, along the axes, from the centre of the points in its bin of y"
        return [
            feature(
                "sobol_indices.degree_of_variable_interaction",
                "1 minus the sum of the first-order Sobol indices",
                (-inf, inf),
            ),
            feature(
                "sobol_indices.coeff_var_x_sensitivy",
                "Coefficient of variation of the total indices",
                (0, inf),
            ),
            feature("fitness_variance", "Variance of y over its squared mean", (0, inf), units="y"),
            feature(
                "state_variance",
                f"Variance of the bins' means of {state}",
                (0, inf),
                units="x",
                mixes_units=True,
            ),
            feature(
                "fitness_skewness", "Middle of the range of y minus its mean, over half the range", (-1, 1)
            ),
            feature("state_skewness", "The same for the points' distances", (-1, 1), mixes_units=True),
        ]

    def obstacle(self, rows: int, dim: int) -> Reason:
        return Reason.RUN_TOO_LARGE if self.sampling_coefficient * dim > MAX_VALUES // 5 else Reason.NONE

    def calls(self, rows: int, dim: int) -> Calls:
        return Calls(self.sampling_coefficient * (dim + 2), self.sampling_coefficient * (dim + 2))

    def measure(self, run: Run) -> Measured | Reason:
        generator = np.random.default_rng(int(run.random.random() * 2**53))
        unit = DESIGNS["sobol"].draw(self.sampling_coefficient, 2 * run.dim, generator)
        design = partial(_design, *(to_bounds(half, run.bounds) for half in np.hsplit(unit, 2)))
        y = np.array([run(points) for points in design()])
        if y.min() == y.max():
            return Reason.CONSTANT_Y
        y /= np.abs(y).max()  # so that no square overflows
        centred = y - y.mean()
        changes, variance = centred[2:] - centred[0], centred[:2].var()
        totals = np.mean(changes**2, axis=1)
        explained = np.sum(np.mean(centred[1] * changes, axis=1))
        return {
            "sobol_indices.degree_of_variable_interaction": ratio(variance - explained, variance),
            "sobol_indices.coeff_var_x_sensitivy": ratio(totals.std(), totals.mean()),
            "fitness_variance": ratio(y.var(), y.mean() ** 2),
            "fitness_skewness": _skewness(y, Reason.TOO_FEW_ROWS),
            **self._of_states(design, y),
        }

    def _of_states(self, design: Callable[[], Iterator[np.ndarray]], y: np.ndarray) -> Measured:
        """`y` has a row for each set of points of the design, which are too many to hold at once."""
        bins = np.searchsorted(np.linspace(y.min(), y.max(), self.n_bins + 1)[1:-1], y)
        sizes = np.bincount(bins.ravel(), minlength=self.n_bins)
        centres = sum(
            np.column_stack([np.bincount(own, column, self.n_bins) for column in points.T])
            for points, own in zip(design(), bins, strict=True)
        ) / np.maximum(1, sizes[:, None])
        distances = np.array(
            [np.abs(points - centres[own]).mean(axis=1) for points, own in zip(design(), bins, strict=True)]
        )
        is_filled = sizes >= max(1, self.min_obs_per_bin_factor * centres.shape[1])
        means = np.bincount(bins.ravel(), distances.ravel(), self.n_bins) / np.maximum(1, sizes) * is_filled
        return {
            "state_variance": means[bins].var(),
            "state_skewness": _skewness(distances[is_filled[bins]], Reason.TOO_FEW_ROWS),
        }
