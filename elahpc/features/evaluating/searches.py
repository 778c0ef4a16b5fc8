"""Local searches within the box: L-BFGS-B for many at once, or any method of SciPy's, one after another."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from elahpc.errors import InputError, unknown
from elahpc.features.evaluating.evaluating_family import Calls, EvaluatingFamily, Run
from elahpc.features.family import Measured
from elahpc.features.reasons import Reason
from elahpc.kernels.local_search import direction, line_search, rounds
from elahpc.kernels.local_search.rounds import Rules

MAX_DIM, MAX_SEARCHES = 100, 5_000
LBFGSB = "L-BFGS-B"
Method = Literal["L-BFGS-B", "Nelder-Mead", "Powell", "TNC", "SLSQP", "COBYLA", "COBYQA", "trust-constr"]
"""Those of SciPy's that take bounds."""


@dataclass(frozen=True)
class Solver:
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """For `scipy.optimize.minimize`, besides the function, the start and the bounds."""
    central: bool = False
    """Whether L-BFGS-B takes central differences, as R does."""

    @property
    def rules(self) -> Rules | None:
        """None if it asks for more than the batched L-BFGS-B can do."""
        rest = dict(self.arguments)
        method, options = rest.pop("method", None) or LBFGSB, rest.pop("options", None) or {}
        if rest or str(method).upper() != LBFGSB or not options.keys() <= set(Rules._fields):
            return None
        return Rules(**{key: type(getattr(Rules(), key))(value) for key, value in options.items()})


class Ends(NamedTuple):
    """Of the searches that have ended in a round."""

    searches: np.ndarray
    x: np.ndarray
    y: np.ndarray
    calls: np.ndarray


class Searches:
    """Numbered searches. A number is free for a new start once its search has ended."""

    def __init__(self, run: Run, solver: Solver, starts: np.ndarray) -> None:
        count, self._run, self._solver, self._rules = len(starts), run, solver, solver.rules
        self._states, self._lines = np.zeros(count, rounds.STATE), np.zeros(count, line_search.LINE)
        self._vectors = np.zeros((count, len(rounds.VECTORS), run.dim))
        self._memories = np.zeros((count, (self._rules or Rules()).maxcor, 2, run.dim))
        self._work = np.zeros((run.dim + direction.SPARE_ROWS, run.dim))
        self._box, self.live = np.ascontiguousarray(run.bounds), np.empty(0, dtype=np.int64)
        self.start(np.arange(count), starts)

    def start(self, searches: np.ndarray, points: np.ndarray) -> None:
        self._states[searches] = 0
        self._vectors[searches, rounds.TRIAL] = self._inside(points)
        self.live = np.concatenate([self.live, searches])

    def round(self) -> Ends:
        live, goes_on = self.live, np.zeros(len(self.live), dtype=bool)
        if self._rules is None:
            for search in live.tolist():
                self._with_scipy(search)
        else:
            dim, own = self._run.dim, (self._states, self._lines, self._vectors, self._memories)
            stencils = np.empty((len(live), 1 + dim * (1 + self._solver.central), dim))
            rounds.fill_stencils(self._vectors, live, self._box, self._rules.eps, stencils)
            values = np.ascontiguousarray(self._run(stencils.reshape(-1, dim))).reshape(len(live), -1)
            rounds.advance(*own, live, stencils, values, self._box, self._rules, self._work, goes_on)
        self.live = live[goes_on]
        return self._ends(live[~goes_on])

    def finish(self) -> Ends:
        while len(self.live):
            self.round()
        return self._ends(np.arange(len(self._states)))

    def _ends(self, searches: np.ndarray) -> Ends:
        states = self._states.take(searches)
        return Ends(searches, self._vectors[searches, rounds.POINT], states["value"], states["calls"])

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(points, self._box[:, 0]), self._box[:, 1])

    def _with_scipy(self, search: int) -> None:
        from scipy.optimize import minimize  # slow to import

        run, before, start = self._run, self._run.calls, self._vectors[search, rounds.TRIAL]
        found = minimize(lambda x: run(x[None])[0], start, **{**self._solver.arguments, "bounds": self._box})
        self._vectors[search, rounds.POINT] = self._inside(found.x)
        self._states["value"][search], self._states["calls"][search] = found.fun, run.calls - before


def _pairs(options: Any) -> tuple[tuple[str, Any], ...]:
    if not isinstance(options, Mapping | tuple):
        raise InputError(f"needs a table of numbers, such as {{maxiter = 50}}, not {options!r:.60}")
    return tuple(sorted(dict(options).items()))


class SearchingFamily(EvaluatingFamily):
    limits = f"It stops at {MAX_DIM} variables, and at {MAX_SEARCHES:,} searches side by side."
    central: ClassVar[bool] = False
    typical_trials: ClassVar[tuple[float, float]]
    """The trial points of a search, on average over BBOB: so many, and so many more for each variable."""

    method: Method = Field(
        "L-BFGS-B",
        examples=["Nelder-Mead"],
        description="Of the local searches. Any other than L-BFGS-B is SciPy's, and calls one point at a "
        "time.",
    )
    solver_options: Annotated[
        tuple[tuple[str, int | float], ...], BeforeValidator(_pairs), PlainSerializer(dict)
    ] = Field((), examples=[{"maxiter": 3}], description="The method's options, by SciPy's names")

    def model_post_init(self, context: Any) -> None:
        for key, value in self.solver_options if self.method == LBFGSB else ():
            if key not in Rules._fields:
                raise unknown(f"option of {LBFGSB}", key, Rules._fields)
            least, most = {"maxcor": (1, 100), "maxls": (1, 1e9), "eps": (1e-300, 1e300)}.get(key, (0, 1e18))
            if not least <= value <= most:
                raise InputError(f"solver_options: {key} must be from {least:g} to {most:g}, not {value}")

    @abstractmethod
    def side_by_side(self, dim: int) -> int:
        """How many searches advance together."""

    def in_turn(self) -> int:
        """How many searches follow one another in each of those places."""
        return 1

    @abstractmethod
    def usual_options(self, dim: int) -> dict[str, float]:
        """For L-BFGS-B, where they are not SciPy's defaults."""

    @abstractmethod
    def measure_with(self, run: Run, solver: Solver) -> Measured:
        """`measure`, with a solver that the options may not be able to describe."""

    def measure(self, run: Run) -> Measured:
        options = (self.usual_options(run.dim) if self.method == LBFGSB else {}) | dict(self.solver_options)
        return self.measure_with(run, Solver({"method": self.method, "options": options}, self.central))

    def obstacle(self, rows: int, dim: int) -> Reason:
        return Reason.RUN_TOO_LARGE if dim > MAX_DIM or self.side_by_side(dim) > MAX_SEARCHES else Reason.NONE

    def calls(self, rows: int, dim: int) -> Calls:
        least = self.side_by_side(dim) * self.in_turn() * (1 + dim * (1 + self.central))
        return Calls(least, round(least * (self.typical_trials[0] + self.typical_trials[1] * dim)))

    def own_seconds(self, rows: int, dim: int) -> float:
        return 20 * 5e-5 * self.in_turn() + self.calls(rows, dim).expected * (2e-7 + 2e-8 * dim)
