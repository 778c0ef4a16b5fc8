"""Information content: how the slopes change along a nearest-neighbour tour through the sample."""

from collections.abc import Collection
from math import inf
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from elahpc.errors import InputError
from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, failed, lang2021_sets, outcomes
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, PAIRWISE_LIMIT, neighbour_cost, neighbours
from elahpc.kernels.distances import nearest_tour
from elahpc.kernels.slope_changes import change_entropies, count_changes
from elahpc.settings import Whole, listed, within

_NAMES = ("ic.h.max", "ic.eps.s", "ic.eps.max", "ic.eps.ratio", "ic.m0")
_EXPONENTS = np.append(-np.inf, np.linspace(-5, 15, 1000))
_THRESHOLDS = 10.0**_EXPONENTS


def _first_copies(replicate: Replicate, points: np.ndarray) -> np.ndarray:
    """For each row, the first row at the same point."""
    near, rows = replicate.shared_between_cubes(neighbours), np.arange(len(points))
    return np.where(near.distances[:, 0] == 0, np.minimum(rows, near.rows[:, 0]), rows)


def tour(replicate: Replicate, points: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows visited, one for each point, and the steps between them."""
    repeats = replicate.shared_between_cubes(_first_copies) != np.arange(len(points))
    return nearest_tour(replicate.shared_between_cubes(neighbours), repeats, start)


def _merged(y: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """y with the mean of a point's distinct values at its first row, and those rows in their new order.

    As in flacco, points with several values move behind the rest.
    """
    rows = np.flatnonzero(firsts == np.arange(len(y)))
    if not (differing := y != y[firsts]).any():
        return y, rows
    disputed = np.isin(firsts, firsts[differing])
    points, values = np.unique([firsts[disputed], y[disputed]], axis=1)
    moved, groups, sizes = np.unique(points.astype(np.int64), return_inverse=True, return_counts=True)
    merged = y.copy()
    merged[moved] = np.bincount(groups, values) / sizes
    return merged, np.append(rows[~disputed[rows]], moved)


def _first_guesses(slopes: np.ndarray) -> np.ndarray:
    """No more than the number of `_THRESHOLDS` that each slope reaches, and nearly that."""
    with np.errstate(divide="ignore"):
        return np.clip((np.log10(np.abs(slopes)) + 5) * (999 / 20) + 1.5, 0, len(_THRESHOLDS)).astype(
            np.int64
        )


def _with_zero(thresholds: tuple[float, ...]) -> tuple[float, ...]:
    if 0 not in thresholds:
        raise InputError("must include 0")
    return tuple(sorted(set(thresholds)))


_Thresholds = Annotated[
    tuple[Annotated[float, Field(ge=0, lt=inf)], ...], BeforeValidator(listed), AfterValidator(_with_zero)
]


def _feature(
    name: str, definition: str, range: tuple[float, float], log_base: float | None = None
) -> Feature:
    differences = (
        "The tour starts at the first row; flacco and pflacco start at a random one. A logarithm is −inf at "
        "ε = 0, as in flacco. Rows at one point are merged into their mean, where pflacco raises an error."
    )
    return Feature(
        f"ic.{name}",
        definition,
        range=range,
        noise="pairs",
        units="" if name == "m0" else "xy",
        nearly_unit_free=name == "h.max",
        log_base=log_base,
        sets=lang2021_sets(selected=not name.startswith("eps")),
        pflacco=f"ic.{name.replace('.', '_')}",
        differences=differences,
        mixes_units=True,
        follows_neighbours=True,
        uses_size_of_y=name != "m0",
    )


class Ic(ReplicateFamily):
    name = "ic"
    pflacco = "calculate_information_content"
    limits = PAIRWISE_LIMIT

    sorting: Literal["nn", "random", "given"] = Field(
        "nn",
        examples=["random", "given"],
        description="The order of the tour: always to the nearest row, random, or that of the rows",
    )
    nn_start: Annotated[Whole, within(0, MAX_PAIRWISE_ROWS)] = Field(
        0, examples=[2], description="Where `nn` starts: a row among the distinct ones, counted from 0"
    )
    epsilon: _Thresholds | None = Field(
        None,
        examples=[[0, *np.logspace(-3, 7, 400).tolist()]],
        description="Other values of ε, which include 0",
    )
    settling_sensitivity: float = Field(
        0.05, ge=0, strict=True, examples=[0.2], description="The 0.05 in `eps.s`"
    )
    info_sensitivity: float = Field(
        0.5, ge=-1, le=1, strict=True, examples=[0.25], description="The half in `eps.ratio`"
    )

    def features(self) -> list[Feature]:
        return [
            _feature(
                "h.max",
                "Largest H(ε), the entropy of changes between rising, falling and flat steps along a "
                "nearest-neighbour tour; a slope under ε is flat, for ε = 0 and 1,000 values from 1e-5 to "
                "1e15",
                (0, 1),
            ),
            _feature("eps.s", "log₁₀ of the smallest ε with H(ε) < 0.05", (-inf, inf), log_base=10),
            _feature("eps.max", "Median of the ε at which H(ε) is largest", (0, inf)),
            _feature(
                "eps.ratio",
                "log₁₀ of the largest ε that keeps over half of the tour's turns",
                (-inf, inf),
                log_base=10,
            ),
            _feature(
                "m0", "Turns between rising and falling along the tour, per pair of consecutive steps", (0, 1)
            ),
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        if replicate.size > MAX_PAIRWISE_ROWS:
            return failed(replicate, names, Reason.TOO_MANY_ROWS)
        firsts = replicate.shared_between_cubes(_first_copies)
        too_few = np.sum(firsts == np.arange(len(firsts))) < max(3, self.nn_start + 1)
        values = np.full((len(_NAMES), replicate.problems), np.nan)
        for problem, y in enumerate(() if too_few else replicate.y):
            merged, rows = _merged(y, firsts)
            if self.sorting == "nn":
                path, steps = replicate.shared_between_cubes(tour, int(rows[self.nn_start]))
            else:
                path = rows if self.sorting == "given" else replicate.random("tour").permutation(rows)
                points = replicate.shared_between_cubes(neighbours).points[path]
                steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
            values[:, problem] = self._measures(np.diff(merged[path]) / (steps * replicate.scale))
        return outcomes(
            _NAMES,
            values,
            (too_few, Reason.TOO_FEW_ROWS),
            (np.isnan(values) & replicate.constant_y, Reason.CONSTANT_Y),
            (np.isnan(values), Reason.OFF_THE_GRID),
        )

    def _measures(self, slopes: np.ndarray) -> tuple[float, ...]:
        """In the order of `_NAMES`."""
        if self.epsilon is None:
            thresholds, exponents, guesses = _THRESHOLDS, _EXPONENTS, _first_guesses(slopes)
        else:
            thresholds = np.array(self.epsilon)
            exponents = np.append(-inf, np.log10(thresholds[1:]))
            guesses = thresholds.searchsorted(abs(slopes))
        changes = np.zeros((10, len(thresholds) + 1), dtype=np.int64)
        count_changes(slopes, guesses, thresholds, changes)
        entropy, turns = change_entropies(changes, len(slopes) - 1), changes[9, :-1].cumsum()
        settled = exponents[entropy < self.settling_sensitivity]
        turning = exponents[turns > self.info_sensitivity * turns[0]]
        peak = thresholds[entropy == entropy.max()]
        return (
            entropy.max(),
            settled[0] if len(settled) else np.nan,
            (peak[(len(peak) - 1) // 2] + peak[len(peak) // 2]) / 2,
            turning[-1] if len(turning) else np.nan,
            turns[0] / (len(slopes) - 1),
        )

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        if rows > MAX_PAIRWISE_ROWS:
            return Cost(per_y=0.0)
        near = neighbour_cost(rows, dim, together)
        return Cost(1e-4 + 5e-8 * rows, 2e-4, 1.1 * near.per_design, near.memory + 16 * rows * dim)
