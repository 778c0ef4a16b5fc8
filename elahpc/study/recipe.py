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
from elahpc.problems.outputs import Outputs
from elahpc.problems.space import Space
from elahpc.sampling.designs import draw_design, to_bounds
from elahpc.study.blocks import ESTIMATE, Key
from elahpc.user_code import UserCode

_MOST_TRIAL_ROWS = 20_000

Known = Mapping[Key, tuple[np.ndarray, np.ndarray]]
"""The outputs (rows, width) and the bounds of problems that have been evaluated on a design already."""


class Evaluated(NamedTuple):
    """A design (rows, dim) in the unit cube, raw y (problems, rows), and bounds (problems, dim, 2)."""

    unit: np.ndarray
    y: np.ndarray
    bounds: np.ndarray
    outputs: Mapping[int, np.ndarray] = {}
    """Raw, (rows, width), by the index of each problem that gives more than y."""

    def outputs_of(self, index: int) -> np.ndarray:
        return self.outputs[index] if index in self.outputs else self.y[index, :, None]


def points_of(unit: np.ndarray, bounds: np.ndarray, space: Space | None) -> np.ndarray:
    """A design as a problem is evaluated on it. Labels are given by their positions."""
    return to_bounds(unit, bounds) if space is None else space.decode(unit)


@dataclass(frozen=True, eq=False)
class Recipe:
    seed: int
    design: str
    scheme: str
    fraction: float
    scale_x: str
    scale_y: str
    selection: Selection
    custom_problems: Mapping[str, CustomProblem]
    data: Mapping[str, str]
    """The data folder of each benchmark function that has one."""
    allowance: float = np.inf
    """How many times its expected further calls the study's budget allows a block."""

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

    def outputs(self, label: str, dim: int) -> Outputs:
        own = self.custom_problems.get(label)
        return catalogue.outputs_of(label, dim) if own is None else own.signature.outputs

    def space(self, label: str, dim: int) -> Space | None:
        own = self.custom_problems.get(label)
        return catalogue.space_of(label, dim) if own is None else own.signature.space

    def evaluate(self, problems: Sequence[Key], unit: np.ndarray, known: Known | None = None) -> Evaluated:
        """The problems on a design. Those that are `known` are copied, not evaluated."""
        rows, dim = unit.shape
        y, bounds, outputs = np.empty((len(problems), rows)), np.empty((len(problems), dim, 2)), {}
        for index, key in enumerate(problems):
            if known and key in known:
                values, bounds[index] = known[key]
            else:
                problem = self.problem(key, dim)
                x = np.ascontiguousarray(points_of(unit, problem.bounds, problem.space))
                values, bounds[index] = problem.evaluate(x).reshape(rows, -1), problem.bounds
            y[index] = values[:, 0]
            if values.shape[1] > 1:
                outputs[index] = values
        return Evaluated(unit, y, bounds, outputs)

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
                found = self.evaluate([key], unit)
                bounds, y = found.bounds[0], self.minimised(key[0], found.outputs_of(0))[:, 0]
            if self.scale_x == "minmax" or self.space(key[0], dim) is not None:
                bounds = np.full((dim, 2), (0.0, 1.0))
            sample, counts = Sample(to_bounds(unit, bounds), y[None], bounds), np.isfinite(y).astype(np.int64)
            yield from Replicate(sample, counts, scale_y=self.scale_y).samples() if counts.any() else ()

    def is_expensive(self, label: str) -> bool:
        """Whether every call must be journalled, and none repeated."""
        return label in self.custom_problems and not self.custom_problems[label].factory

    def maximized(self, label: str) -> list[bool]:
        """For each objective of a user's problem. Benchmarks are minimised, and give no flags."""
        return (
            [sign < 0 for sign in self.custom_problems[label].signs] if label in self.custom_problems else []
        )

    def minimised(self, label: str, outputs: np.ndarray) -> np.ndarray:
        """A copy of raw outputs (rows, width) in which lower is better for every objective."""
        signs = np.where(self.maximized(label), -1.0, 1.0)
        return outputs * np.concatenate([signs, np.ones(outputs.shape[1] - len(signs))])

    def without_problem_code(self) -> "Recipe":
        """For tasks that read stored y, so that a large closure is not sent with each."""
        named = {
            label: replace(problem, code=UserCode(problem.code.reference))
            for label, problem in self.custom_problems.items()
        }
        return replace(self, custom_problems=named)
