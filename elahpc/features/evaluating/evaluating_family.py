"""A family that calls the function at points of its own, and one run of it."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, NamedTuple

import numpy as np

from elahpc.features.evaluating.function import Function
from elahpc.features.family import Cost, Feature, Measured, Outcome, ReplicateFamily, by_problem
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.problems.definition import Evaluate
from elahpc.sampling.seeds import stream

CALLS = "costs_fun_evals"
BATCH_VALUES = 2**22
"""The most coordinates that a function gets in one call."""


class Calls(NamedTuple):
    """Of one run. The two differ for searches, whose length depends on the function."""

    least: int
    expected: int


class FailedCall(Exception):
    """Ends a run, since no definition says what to do without a value."""


@dataclass(eq=False)
class Run:
    """One family on one function. Calling it with points (rows, dim) gives their y, where lower is better."""

    family: str
    function: Function
    evaluate: Evaluate
    bounds: np.ndarray
    x: np.ndarray
    """The rows of the sample, for the families that start from them."""
    y: np.ndarray
    random: np.random.Generator | np.random.RandomState
    calls: int = 0

    @property
    def dim(self) -> int:
        return len(self.bounds)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if len(points) > (step := max(1, BATCH_VALUES // self.dim)):
            return np.concatenate([self(points[row : row + step]) for row in range(0, len(points), step)])
        self.function.budget.spend(len(points), self.family)
        self.calls += len(points)
        y = self.evaluate(self.function.own_points(points)).reshape(len(points), -1)[:, 0]
        if not np.isfinite(y).all():
            raise FailedCall
        return -y if self.function.maximize else y


class EvaluatingFamily(ReplicateFamily):
    """A replicate is a fresh run, with random numbers of its own. It starts from the whole sample."""

    needs = frozenset({"function"})
    describes_y = False
    starts_from_rows: ClassVar[bool] = False
    prefix: ClassVar[str] = ""
    """Of its features' names, if that is not its own name."""
    pflacco_calls: ClassVar[str] = "{}.additional_function_eval"
    """pflacco's key for the count of calls, with a place for the prefix."""

    @abstractmethod
    def own_features(self) -> list[Feature]:
        """All but the count of calls."""

    @abstractmethod
    def calls(self, rows: int, dim: int) -> Calls:
        """For a sample of this size, if there is no `obstacle`."""

    @abstractmethod
    def measure(self, run: Run) -> Measured | Reason:
        """By the features' names less the prefix."""

    def obstacle(self, rows: int, dim: int) -> Reason:
        """Why it would not even start on a sample of this size, or NONE."""
        return Reason.NONE

    def own_seconds(self, rows: int, dim: int) -> float:
        """Of a run, besides the function's."""
        return 3e-4 + self.calls(rows, dim).expected * (3e-8 + 1.5e-8 * dim)

    def feature(self, name: str, definition: str, range: tuple[float, float], **declared: Any) -> Feature:
        """It is taken to have units unless `declared` says otherwise. They are the function's own."""
        name = f"{self.prefix or self.name}.{name}"
        declared = {"units": "xy", "mixes_units": True, "pflacco": name, **declared}
        return Feature(name, definition, range=range, noise="rows", takes_raw_y=True, **declared)

    def features(self) -> list[Feature]:
        least, expected = self.calls(1000, 2)
        declared: dict[str, Any] = {"units": "", "mixes_units": False} if least == expected else {}
        declared["pflacco"] = self.pflacco_calls.format(self.prefix or self.name)
        return [
            *self.own_features(),
            self.feature(CALLS, "Calls of the function in this run", (0, inf), **declared),
        ]

    def planned_calls(self, rows: int, dim: int) -> Calls:
        return Calls(0, 0) if self.obstacle(rows, dim) else self.calls(rows, dim)

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        return by_problem(replicate, names, self._run)

    def _run(self, replicate: Replicate, problem: int, names: list[str]) -> Measured | Reason:
        sample = replicate.sample
        if (function := sample.functions[problem] if sample.functions else None) is None:
            return Reason.NO_FUNCTION
        known = ~np.isnan(sample.y[problem])
        random = stream(replicate.seed, self.name, replicate.dim, len(sample.x), replicate.number)
        evaluate = function.for_run(self.name + self.suffix, replicate.number)
        run = Run(
            self.name, function, evaluate, sample.bounds, sample.x[known], sample.y[problem, known], random
        )
        is_outside = self.starts_from_rows and not sample.is_within_bounds
        try:
            found = Reason.OUTSIDE_BOUNDS if is_outside else self.obstacle(*run.x.shape) or self.measure(run)
        except FailedCall:
            found = Reason.FAILED_CALL
        return {**(dict.fromkeys(names, found) if isinstance(found, Reason) else found), CALLS: run.calls}

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        if self.obstacle(rows, dim):
            return Cost(1e-4)
        values = min(BATCH_VALUES, self.calls(rows, dim).expected * dim)
        return Cost(self.own_seconds(rows, dim), memory=50 * values)
