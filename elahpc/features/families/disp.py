"""Dispersion: how close together the best rows lie, against all rows."""

from collections.abc import Callable, Collection
from functools import partial
from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool

from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, failed, lang2021_sets, outcomes
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, PAIRWISE_LIMIT, Quantiles, percent, ranked
from elahpc.kernels.distances import mean_and_median
from elahpc.kernels.order_statistics import quantile
from elahpc.kernels.other_metrics import mean_and_median_in
from elahpc.settings import one_of

_STATISTICS = ("mean", "median")
_METRICS = (
    "euclidean",
    "minkowski",
    "cityblock",
    "chebyshev",
    "sqeuclidean",
    "seuclidean",
    "mahalanobis",
    "cosine",
    "correlation",
    "canberra",
    "braycurtis",
    "hamming",
    "jaccard",
    "jensenshannon",
)
MAX_ROWS_IN_OTHER_METRICS = 50_000

Statistics = Callable[[np.ndarray], tuple[float, float]]
"""The mean and the median distance between some points."""


def _all_pairs(replicate: Replicate, points: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    return points, mean_and_median(points)


def _sizes(rising: np.ndarray, shares: list[float]) -> list[int]:
    return np.searchsorted(rising, [quantile(rising, share) for share in shares], "right").tolist()


def _feature(comparison: str, statistic: str, share: float) -> Feature:
    name = f"disp.{comparison}_{statistic}_{percent(share):02}"
    return Feature(
        name,
        f"{statistic.capitalize()} distance between the rows with y ≤ its {100 * share:g} % quantile, "
        f"{'over' if comparison == 'ratio' else 'minus'} that between all rows",
        range=(0 if comparison == "ratio" else -inf, inf),
        noise="pairs",
        sets=lang2021_sets(selected=statistic == "mean" and share == 0.02),
        units="" if comparison == "ratio" else "x",
        pflacco=name,
        mixes_units=True,
        uses_size_of_y=False,
        differences="NaN when one row alone is that good; flacco then measures between its coordinates. "
        "The zero distance between repeated points counts, as in flacco; pflacco leaves it out.",
    )


class Disp(ReplicateFamily):
    name = "disp"
    pflacco = "calculate_dispersion"
    limits = (
        f"{PAIRWISE_LIMIT} Other metrics, and repeated points without `zero_distances`, are much slower, and "
        f"stop at {MAX_ROWS_IN_OTHER_METRICS:,} rows."
    )

    quantiles: Quantiles = Field(
        (0.02, 0.05, 0.1, 0.25),
        examples=[[0.3, 0.07]],
        description="Those of y under which rows are the best",
    )
    dist_method: Annotated[str, one_of("metric", _METRICS)] = Field(
        "euclidean", examples=["cityblock"], description="The metric, by its name in SciPy's `pdist`"
    )
    dist_p: float = Field(2.0, gt=0, strict=True, examples=[3], description="The norm, for `minkowski`")
    zero_distances: StrictBool = Field(
        True, examples=[False], description="Whether they count, as in flacco. pflacco leaves them out."
    )

    def features(self) -> list[Feature]:
        return [
            _feature(how, what, share)
            for how in ("ratio", "diff")
            for what in _STATISTICS
            for share in self.quantiles
        ]

    def _wanted(self, names: Collection[str]) -> list[float]:
        percents = {int(name.rpartition("_")[2]) for name in names}
        return [share for share in self.quantiles if percent(share) in percents]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        is_plain = self.dist_method == "euclidean" and (
            self.zero_distances or len(np.unique(replicate.x, axis=0)) == replicate.size
        )
        if replicate.size > (MAX_PAIRWISE_ROWS if is_plain else MAX_ROWS_IN_OTHER_METRICS):
            return failed(replicate, names, Reason.TOO_MANY_ROWS)
        statistics: Statistics = mean_and_median
        if is_plain:
            (points, overall), scale = replicate.shared_between_cubes(_all_pairs), replicate.scale
        else:
            statistics = partial(
                mean_and_median_in, metric=self.dist_method, p=self.dist_p, with_zeros=self.zero_distances
            )
            points, overall, scale = replicate.x, statistics(replicate.x), 1.0
        if np.isnan(overall[0]) and not is_plain:
            return failed(
                replicate, names, Reason.NO_DISTANCE if np.ptp(points, 0).any() else Reason.CONSTANT_X
            )
        shares, best = self._wanted(names), []
        for problem in range(replicate.problems):
            order, rising = ranked(replicate, problem)
            found = {0: (np.nan, np.nan), 1: (np.nan, np.nan), len(points): overall}
            for size in set(sizes := _sizes(rising, shares)) - set(found):
                found[size] = statistics(points.take(order[:size], axis=0))
            best.append([found[size] for size in sizes])
        whole = np.array(overall).repeat(len(shares))[:, None]
        parts = np.transpose(best).reshape(len(whole), -1)
        ends = [f"{statistic}_{percent(share):02}" for statistic in _STATISTICS for share in shares]
        one_row = (np.isnan(parts) & np.isfinite(whole), Reason.TOO_FEW_ROWS)
        ratios, differences = parts / np.where(whole, whole, 1.0), (parts - whole) * scale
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
            if self.dist_method != "euclidean":
                return 1e-3 + size**2 * (1e-8 + 1.5e-9 * dim)
            return 4e-5 + size ** (4 / 3) * (1.5e-8 + 7e-10 * dim) + size**2 * (8e-10 + 4e-11 * dim)

        return Cost(
            per_y=sum(seconds(rows * share) for share in self._wanted(names)),
            per_box=3e-4,
            per_design=seconds(rows),
            memory=24 * rows ** (4 / 3) + 24 * rows * dim + 1e8 * (not self.has_default_options),
        )
