"""Length scales: the slopes between all pairs of points of a Lévy walk."""

from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field

from elahpc.features.evaluating.evaluating_family import Calls, EvaluatingFamily, Run
from elahpc.features.family import Feature, Measured
from elahpc.features.reasons import Reason
from elahpc.kernels.pair_slopes import survey_slopes
from elahpc.sampling.designs import to_bounds
from elahpc.settings import Whole, within

MAX_POINTS = 200_000
_LEVY_SCALE = 1e-3
_BINS_PER_BANDWIDTH, _MOST_BINS = 16, 2**23
_MOMENTS = ("second", "third", "fourth")
_DIFFERENCES = (
    "Given a seed, pflacco walks in a straight line. Pairs of coinciding points are left out. The density is "
    f"taken from {_BINS_PER_BANDWIDTH} bins to a bandwidth."
)


def _walk(run: Run, steps: int) -> np.ndarray:
    (low, high), here = run.bounds.T, to_bounds(run.random.random(run.dim), run.bounds)
    points = run.random.standard_normal((steps, run.dim))
    points *= (_LEVY_SCALE / run.random.standard_normal(steps) ** 2 / np.linalg.norm(points, axis=1))[:, None]
    for point in points:
        here = np.minimum(np.maximum(here + point, low), high, out=point)
    return points


def _entropy(bins: np.ndarray, places: np.ndarray, bandwidth: float) -> float:
    """Of the kernel density at these places, scaled to the sum 1. All is in units of one bin.

    It works with logarithms, since in a long tail every density may underflow.
    """
    filled = np.flatnonzero(bins > 0)
    weights, logarithms = np.log(bins[filled]), []
    for place in places:
        # Bins beyond the nearest by this much add nothing, even if they hold every pair.
        nearest = filled[np.clip(np.searchsorted(filled, place) - np.arange(2), 0, len(filled) - 1)]
        reach = np.hypot(np.abs(nearest - place).min() + 1, 11 * bandwidth)
        near = slice(*np.searchsorted(filled, [place - reach, place + reach]))
        terms = weights[near] - ((filled[near] - place) / bandwidth) ** 2 / 2
        logarithms.append(terms.max() + np.log(np.exp(terms - terms.max()).sum()))
    shares = np.exp(np.array(logarithms) - max(logarithms))
    shares = shares[shares > 1e-300] / shares.sum()
    return float(shares @ np.log2(1 / shares))


class LengthScale(EvaluatingFamily):
    name = "length_scale"
    pflacco = "calculate_length_scales_features"
    limits = (
        f"It stops at {MAX_POINTS:,} points, which is 44 variables by default. Its time grows with the "
        "square of the points."
    )
    verdict = "Most steps of the walk are tiny, so the values differ severalfold from one seed to the next."

    budget_factor_per_dim: Annotated[Whole, within(3, MAX_POINTS)] = Field(
        100, examples=[10], description="Times the square of the variables: the number of points"
    )
    sample_size_from_kde: Annotated[Whole, within(1, 100_000)] = Field(
        500, examples=[20], description="At how many slopes the density is taken"
    )

    def own_features(self) -> list[Feature]:
        declared = {
            "shanon_entropy": ("Entropy, in bits, of the slopes' density at random places in their range", 0),
            "mean": ("Mean of the slope |Δy| / distance over the pairs of points of a Lévy walk", 0),
            "std": ("Standard deviation of those slopes", 0),
        } | {
            f"distribution.{word}_moment": (f"Their {word} central moment", -inf if word == "third" else 0)
            for word in _MOMENTS
        }
        return [
            self.feature(name, definition, (least, inf), differences=_DIFFERENCES)
            for name, (definition, least) in declared.items()
        ]

    def obstacle(self, rows: int, dim: int) -> Reason:
        return Reason.RUN_TOO_LARGE if self.calls(rows, dim).least > MAX_POINTS else Reason.NONE

    def calls(self, rows: int, dim: int) -> Calls:
        return Calls(self.budget_factor_per_dim * dim**2, self.budget_factor_per_dim * dim**2)

    def own_seconds(self, rows: int, dim: int) -> float:
        points = self.calls(rows, dim).least
        return 3e-5 * self.sample_size_from_kde + 3e-6 * points + points**2 * (4e-9 + 2e-10 * dim)

    def measure(self, run: Run) -> Measured | Reason:
        points = _walk(run, self.budget_factor_per_dim * run.dim**2)
        y, columns, work = run(points), np.ascontiguousarray(points.T), np.empty(len(points))
        size = np.abs(y).max() or 1.0  # so that no power overflows
        y = (y - y[0]) / size
        least, most = survey_slopes(columns, y, 0.0, sums := np.zeros(5), np.empty(0), work)
        if (pairs := sums[0]) < 2:
            return Reason.CONSTANT_X
        # The second pass is in units of a bin. Its width needs the spread only roughly.
        mean = sums[1] / pairs
        rough = np.sqrt(max(0.0, sums[2] / pairs - mean**2)) * pairs**-0.2
        width = max(rough / _BINS_PER_BANDWIDTH, most / _MOST_BINS) or 1.0
        bins = np.zeros(int(most / width) + 2)
        survey_slopes(columns, y / width, mean / width, sums := np.zeros(5), bins, work)
        deviation, unit = np.sqrt(sums[2] / (pairs - 1)), width * size
        entropy: float | Reason = Reason.EQUAL_SLOPES
        if most - least > 1e-6 * most:
            places = (least + run.random.random(self.sample_size_from_kde) * (most - least)) / width
            entropy = _entropy(bins, places, deviation * pairs**-0.2)
        with np.errstate(over="ignore", invalid="ignore"):
            moments = sums[2:] / pairs * unit ** np.arange(2, 5)
        return {"shanon_entropy": entropy, "mean": mean * size, "std": deviation * unit} | {
            f"distribution.{word}_moment": moment if np.isfinite(moment) else Reason.OVERFLOW
            for word, moment in zip(_MOMENTS, moments, strict=True)
        }
