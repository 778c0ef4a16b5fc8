"""Dispersion: how close together the best rows lie, against all rows."""

from collections.abc import Collection
from math import inf

import numpy as np

from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, failed, lang2021_sets, outcomes
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, PAIRWISE_LIMIT, ranked
from elahpc.kernels.distances import mean_and_median
from elahpc.kernels.order_statistics import quantile

_PERCENTS = (2, 5, 10, 25)
_STATISTICS = ("mean", "median")


def _wanted(names: Collection[str]) -> list[int]:
    return sorted({int(name[-2:]) for name in names})


def _all_pairs(replicate: Replicate, points: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    return points, mean_and_median(points)


def _best_pairs(replicate: Replicate, problem: int, percents: list[int]) -> list[tuple[float, float]]:
    """The mean and median distance among the best rows, for each percentage."""
    points, overall = replicate.shared_between_cubes(_all_pairs)
    order, rising = ranked(replicate, problem)
    sizes = np.searchsorted(
        rising, [quantile(rising, percent / 100) for percent in percents], "right"
    ).tolist()
    found = {0: (np.nan, np.nan), 1: (np.nan, np.nan), len(points): overall}
    for size in set(sizes) - set(found):
        found[size] = mean_and_median(points.take(order[:size], axis=0))
    return [found[size] for size in sizes]


def _feature(comparison: str, statistic: str, percent: int) -> Feature:
    name = f"disp.{comparison}_{statistic}_{percent:02}"
    return Feature(
        name,
        f"{statistic.capitalize()} distance between the rows with y ≤ its {percent} % quantile, "
        f"{'over' if comparison == 'ratio' else 'minus'} that between all rows",
        range=(0 if comparison == "ratio" else -inf, inf),
        noise="pairs",
        sets=lang2021_sets(selected=statistic == "mean" and percent == 2),
        units="" if comparison == "ratio" else "x",
        pflacco=name,
        mixes_units=True,
        uses_size_of_y=False,
        differences="NaN when one row alone is that good; flacco then measures between its coordinates. "
        "The zero distance between repeated points counts, as in flacco; pflacco leaves it out.",
    )


class Disp(ReplicateFamily):
    name = "disp"
    limits = PAIRWISE_LIMIT

    def features(self) -> list[Feature]:
        return [
            _feature(how, what, percent)
            for how in ("ratio", "diff")
            for what in _STATISTICS
            for percent in _PERCENTS
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        if replicate.size > MAX_PAIRWISE_ROWS:
            return failed(replicate, names, Reason.TOO_MANY_ROWS)
        percents = _wanted(names)
        whole = np.array(replicate.shared_between_cubes(_all_pairs)[1]).repeat(len(percents))[:, None]
        best = [_best_pairs(replicate, problem, percents) for problem in range(replicate.problems)]
        parts = np.transpose(best).reshape(len(whole), -1)
        ends = [f"{statistic}_{percent:02}" for statistic in _STATISTICS for percent in percents]
        one_row = (np.isnan(parts) & np.isfinite(whole), Reason.TOO_FEW_ROWS)
        ratios, differences = parts / np.where(whole, whole, 1.0), (parts - whole) * replicate.scale
        return {
            **outcomes(
                [f"disp.ratio_{end}" for end in ends], ratios, one_row, (whole == 0, Reason.CONSTANT_X)
            ),
            **outcomes([f"disp.diff_{end}" for end in ends], differences, one_row),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        if rows > MAX_PAIRWISE_ROWS:
            return Cost(per_y=0.0)

        def seconds(size: float) -> float:
            return 4e-5 + size ** (4 / 3) * (1.5e-8 + 7e-10 * dim) + size**2 * (8e-10 + 4e-11 * dim)

        return Cost(
            per_y=sum(seconds(rows * percent / 100) for percent in _wanted(names)),
            per_box=3e-4,
            per_design=seconds(rows),
            memory=24 * rows ** (4 / 3) + 24 * rows * dim,
        )
