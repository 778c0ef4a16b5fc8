"""pflacco's fitness-distance set: y and the distance to the best row, among the best rows alone."""

from collections.abc import Collection
from math import inf
from typing import Literal

import numpy as np
from pydantic import Field

from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, failed, outcome, outcomes
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import ranked
from elahpc.kernels.standard_scores import standard_scores


def _feature(
    name: str, definition: str, range: tuple[float, float], units: Literal["", "x", "y", "xy"]
) -> Feature:
    return Feature(
        f"fitness_distance.{name}",
        definition,
        range=range,
        noise="rows",
        units=units,
        mixes_units=not name.startswith("fitness"),
        uses_size_of_y=not name.startswith("distance"),
        pflacco=f"fitness_distance.{name}",
        differences="Of rows with equal y the earlier one counts as better; pflacco's order is arbitrary.",
    )


def _best_rows(replicate: Replicate, problem: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The y of the best `count` rows, and their distances to the very best over `Sample.x_factor`."""
    order, rising = ranked(replicate, problem)
    points = replicate.sample.moderate_x[replicate.rows[order[:count]]]
    return rising[:count], np.linalg.norm(points - points[0], axis=1)


class FitnessDistance(ReplicateFamily):
    name = "fitness_distance"

    proportion_of_best: float = Field(
        0.1, gt=0, le=1, strict=True, examples=[0.25], description="The share of rows that count as the best"
    )

    def features(self) -> list[Feature]:
        return [
            _feature(
                "fd_correlation", "fd_cov over the product of distance_std and fitness_std", (-1, 1), ""
            ),
            _feature(
                "fd_cov",
                "Covariance, with divisor m, of y and the distance to the best row, over the best m rows",
                (-inf, inf),
                "xy",
            ),
            _feature("distance_mean", "Mean distance from the best rows to the very best", (0, inf), "x"),
            _feature("distance_std", "Standard deviation of those distances", (0, inf), "x"),
            _feature("fitness_mean", "Mean y of the best rows", (-inf, inf), "y"),
            _feature("fitness_std", "Standard deviation of y among the best rows", (0, inf), "y"),
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        count, factor = round(replicate.size * self.proportion_of_best), replicate.sample.x_factor
        if count < 2:
            return failed(replicate, names, Reason.TOO_FEW_ROWS)
        pairs = [_best_rows(replicate, problem, count) for problem in range(replicate.problems)]
        once = np.ones((1, count), dtype=np.uint8)
        y, distance = (standard_scores(np.array(side), once) for side in zip(*pairs, strict=True))
        spreads, unbiased = y.spread * distance.spread, np.sqrt(count / (count - 1))
        pearson = np.mean(y.z * distance.z, axis=1) - y.offset * distance.offset
        pearson /= np.where(spreads > 0, spreads, np.inf)
        with np.errstate(over="ignore"):
            covariance = pearson * y.deviation * (distance.deviation * factor)
        correlation = outcome(
            pearson[0] / unbiased**2,
            (replicate.constant_y, Reason.CONSTANT_Y),
            (distance.deviation[0] == 0, Reason.CONSTANT_X),
            (y.deviation[0] == 0, Reason.TIED_Y),
        )
        first, *others = (feature.name for feature in self.features())
        spacing = distance.mean * factor, distance.deviation * factor * unbiased
        values = np.vstack([covariance, *spacing, y.mean, y.deviation * unbiased])
        return {first: correlation} | outcomes(others, values, (np.isinf(values), Reason.OVERFLOW))

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        best = rows * self.proportion_of_best
        return Cost(
            per_y=4e-5 + 2e-8 * rows + best * (4e-8 + 5e-9 * dim), per_box=1.5e-4, memory=24 * best * dim
        )
