"""pflacco's fitness-distance set: y and the distance to the best row, among the best rows alone."""

from collections.abc import Collection
from math import inf, isfinite
from typing import Literal

import numpy as np
from pydantic import Field

from elahpc.features.family import Cost, Feature, Measured, Outcome, ReplicateFamily, by_problem
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import Share
from elahpc.kernels.short_lists import distances_from, standardise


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


def _best_rows(y: np.ndarray, count: int) -> np.ndarray:
    """Of rows that tie, the earlier one is better and comes first. They are in no other order."""
    rows = np.flatnonzero(y <= np.partition(y, count - 1)[count - 1])
    return rows if len(rows) == count else rows[y[rows].argsort(kind="stable")[:count]]


class FitnessDistance(ReplicateFamily):
    name = "fitness_distance"
    pflacco = "calculate_fitness_distance_correlation"
    verdict = (
        "With y scaled, `fitness_mean` and `fitness_std` proved reliable. Noise has 24 to 39 % of the "
        "others' variance."
    )

    proportion_of_best: Share = Field(
        0.1, examples=[0.25], description="The share of rows that count as the best"
    )
    minkowski_p: float = Field(2.0, gt=0, strict=True, examples=[1], description="The norm of the distances")
    f_opt: float | None = Field(
        None,
        strict=True,
        examples=[3],
        description="If one of the best rows has exactly this y, distances are from the first such row",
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
        return by_problem(replicate, names, self.measure)

    def measure(self, replicate: Replicate, problem: int, names: list[str]) -> Measured | Reason:
        sample, count = replicate.sample, round(replicate.size * self.proportion_of_best)
        if count < 2:
            return Reason.TOO_FEW_ROWS
        best = _best_rows(replicate.y[problem], count)
        rows, y = replicate.rows[best], replicate.y[problem][best]
        origin = y.argmin()
        if self.f_opt is not None:
            is_optimal = sample.y[problem, rows] == self.f_opt * (-1 if sample.is_maximized(problem) else 1)
            origin = is_optimal.argmax() if is_optimal.any() else origin
        points, distances = np.ascontiguousarray(sample.x[rows]), np.empty(count)
        size = distances_from(points, int(origin), self.minkowski_p, distances)
        (distance_mean, distance_std), (fitness_mean, fitness_std) = standardise(distances), standardise(y)
        correlation = float(distances @ y) / count
        found = {
            "fd_correlation": correlation,
            "fd_cov": correlation * fitness_std * (distance_std * size * 2),
            "distance_mean": distance_mean * size * 2,
            "distance_std": distance_std * size * 2,
            "fitness_mean": fitness_mean,
            "fitness_std": fitness_std,
        }
        measured = {name: value if isfinite(value) else Reason.OVERFLOW for name, value in found.items()}
        if not (distance_std and fitness_std):
            is_tied = Reason.TIED_Y if distance_std else Reason.CONSTANT_X
            measured["fd_correlation"] = Reason.CONSTANT_Y if replicate.constant_y[problem] else is_tied
        return measured

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        best = rows * self.proportion_of_best
        return Cost(
            per_y=4e-5 + 2e-8 * rows + best * (4e-8 + 5e-9 * dim), per_box=1.5e-4, memory=24 * best * dim
        )
