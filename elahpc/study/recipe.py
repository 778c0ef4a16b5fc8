"""What a worker needs to know of a study, besides the block that it computes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elahpc.features.custom import trial_sample
from elahpc.features.sample import Replicate, Sample
from elahpc.features.selection import Selection
from elahpc.problems import catalogue
from elahpc.problems.custom import CustomProblem
from elahpc.problems.definition import Problem
from elahpc.sampling.designs import draw_design, to_bounds
from elahpc.study.blocks import ESTIMATE, Key
from elahpc.user_code import UserCode

_MOST_TRIAL_ROWS = 20_000

Known = Mapping[Key, tuple[np.ndarray, np.ndarray]]
"""The y and the bounds of problems that have been evaluated on a design already."""


class Evaluated(NamedTuple):
    """A design (rows, dim) in the unit cube, raw y (problems, rows), and bounds (problems, dim, 2)."""

    unit: np.ndarray
    y: np.ndarray
    bounds: np.ndarray


@dataclass(frozen=True, eq=False)
class Recipe:
    seed: int
    design: str
    scheme: str
    fraction: float
    scale_y: str
    selection: Selection
    custom_problems: Mapping[str, CustomProblem]
    data: Mapping[str, str]
    """The data folder of each benchmark function that has one."""

    @property
    def resamples(self) -> bool:
        return self.scheme != "independent"

    @property
    def first_replicate(self) -> int:
        """The one that is the estimate."""
        return ESTIMATE if self.resamples else 0

    def draws(self, replicates: range) -> range:
        """Which designs these replicates come from."""
        return range(1) if self.resamples else replicates

    def draw(self, dim: int, n: int, draw: int) -> np.ndarray:
        return draw_design(self.design, dim * n, dim, self.seed, draw)

    def problem(self, key: Key, dim: int) -> Problem:
        label, instance = key
        if label in self.custom_problems:
            return self.custom_problems[label].make(dim, instance)
        return catalogue.problem(label, dim, instance, data=self.data.get(label))

    def evaluate(self, problems: Sequence[Key], unit: np.ndarray, known: Known | None = None) -> Evaluated:
        """The problems on a design. Those that are `known` are copied, not evaluated."""
        rows, dim = unit.shape
        found = Evaluated(unit, np.empty((len(problems), rows)), np.empty((len(problems), dim, 2)))
        for row, key in enumerate(problems):
            if known and key in known:
                found.y[row], found.bounds[row] = known[key]
            else:
                problem = self.problem(key, dim)
                found.y[row], found.bounds[row] = problem(to_bounds(unit, problem.bounds)), problem.bounds
        return found

    def trial_samples(
        self, problems: Sequence[Key], dim: int, n: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Samples like the study's, to try a user's feature on. An expensive function's y is made up."""
        unit = draw_design("lhs", min(dim * n, _MOST_TRIAL_ROWS), dim, self.seed)
        for key in problems:
            if self.is_expensive(key[0]):
                bounds = self.custom_problems[key[0]].bounds_at(dim)
                y = np.abs(trial_sample(*unit.shape)[1])
            else:
                problem = self.problem(key, dim)
                bounds = problem.bounds
                y = self.sign(key[0]) * np.asarray(problem(to_bounds(unit, bounds)))
            sample, counts = Sample(to_bounds(unit, bounds), y[None], bounds), np.isfinite(y).astype(np.int64)
            yield from Replicate(sample, counts, scale_y=self.scale_y).samples() if counts.any() else ()

    def is_expensive(self, label: str) -> bool:
        """Whether every call must be journalled, and none repeated."""
        return label in self.custom_problems and not self.custom_problems[label].factory

    def sign(self, label: str) -> float:
        """What makes lower y better."""
        return -1.0 if label in self.custom_problems and self.custom_problems[label].maximize else 1.0

    def without_problem_code(self) -> "Recipe":
        """For tasks that read stored y, so that a large closure is not sent with each."""
        named = {
            label: replace(problem, code=UserCode(problem.code.reference))
            for label, problem in self.custom_problems.items()
        }
        return replace(self, custom_problems=named)
