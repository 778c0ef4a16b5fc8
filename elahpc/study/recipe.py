"""What a worker needs to know of a study, besides the block that it computes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elahpc.features.custom import CustomFeature, trial_sample
from elahpc.features.sample import Replicate, Sample
from elahpc.problems import catalogue
from elahpc.problems.custom import CustomProblem
from elahpc.problems.definition import Problem
from elahpc.sampling.designs import DESIGNS, draw_design, to_bounds
from elahpc.study.blocks import Key
from elahpc.user_code import UserCode

_MOST_TRIAL_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Recipe:
    seed: int
    design: str
    scheme: str
    fraction: float
    scale_y: str
    custom_features: tuple[CustomFeature, ...]
    custom_problems: Mapping[str, CustomProblem]
    data: Mapping[str, str]
    """The data folder of each benchmark function that has one."""

    @property
    def resamples(self) -> bool:
        return self.scheme != "independent"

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

    def keeps_y(self, label: str) -> bool:
        return self.resamples or label in self.custom_problems

    def keeps_design(self, problems: tuple[Key, ...]) -> bool:
        return DESIGNS[self.design].expensive or any(self.keeps_y(label) for label, _ in problems)

    def without_problem_code(self) -> "Recipe":
        """For tasks that read stored y, so that a large closure is not sent with each."""
        named = {
            label: replace(problem, code=UserCode(problem.code.reference))
            for label, problem in self.custom_problems.items()
        }
        return replace(self, custom_problems=named)


class Evaluated(NamedTuple):
    """A design (rows, dim) in the unit cube, raw y (problems, rows), and bounds (problems, dim, 2)."""

    unit: np.ndarray
    y: np.ndarray
    bounds: np.ndarray


def evaluate(recipe: Recipe, problems: Sequence[Key], unit: np.ndarray) -> Evaluated:
    rows, dim = unit.shape
    evaluated = Evaluated(unit, np.empty((len(problems), rows)), np.empty((len(problems), dim, 2)))
    for index, key in enumerate(problems):
        problem = recipe.problem(key, dim)
        evaluated.y[index] = problem(to_bounds(unit, problem.bounds))
        evaluated.bounds[index] = problem.bounds
    return evaluated
