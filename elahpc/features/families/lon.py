"""Local optima networks: how many optima basin hopping finds, and how they lead to one another."""

from math import inf
from typing import Annotated

from pydantic import Field

from elahpc.features.evaluating import network
from elahpc.features.evaluating.evaluating_family import Run
from elahpc.features.evaluating.searches import MAX_SEARCHES, SearchingFamily, Solver
from elahpc.features.family import Feature, Measured
from elahpc.features.reasons import Reason
from elahpc.limits import MAX_ROWS
from elahpc.settings import Whole, within

MAX_COORDINATES = 12_000_000


class Lon(SearchingFamily):
    name = "lon"
    pflacco = "compute_local_optima_network"
    pflacco_calls = ""
    typical_trials = (20, 4)
    limits = f"{SearchingFamily.limits} All searches times the variables may be {MAX_COORDINATES:,}."
    verdict = (
        f"Two searches that end in one optimum are often over {network.SAME_POINT:g} apart, so `n_optima` "
        "counts some twice and `neutral_nodes_proportion` mostly measures the solver's noise: it is 1 on "
        "Rosenbrock's function, which has no plateau. The strength is 0 unless a search gets `f_opt` to 8 "
        "decimals."
    )

    basin_hopping_iteration: Annotated[Whole, within(1, MAX_SEARCHES)] = Field(
        100, examples=[3], description="The number of runs of basin hopping"
    )
    stopping_threshold: Annotated[Whole, within(0, MAX_ROWS)] = Field(
        1000, examples=[5], description="The number of hops in each run"
    )
    stepsize: float = Field(
        2.0, gt=0, lt=inf, strict=True, examples=[0.5], description="The longest hop along an axis, at first"
    )
    precision: float = Field(
        1e-5,
        ge=0,
        strict=True,
        examples=[0.1],
        description="The difference in y under which optima are merged",
    )
    f_opt: float | None = Field(
        None, strict=True, examples=[0], description="The best y. In a study, by default a benchmark's own."
    )

    def own_features(self) -> list[Feature]:
        return [
            self.feature("n_optima", "Number of optima, after those of equal y have been merged", (1, inf)),
            self.feature("neutral_nodes_proportion", "Share of the optima that took part in a merge", (0, 1)),
            self.feature("n_funnels", "Number of optima from which no hop led on", (0, inf)),
            self.feature(
                "global_funnel_strength_norm", "Share of the optima that lead to the best y", (0, 1)
            ),
        ]

    def side_by_side(self, dim: int) -> int:
        return self.basin_hopping_iteration

    def in_turn(self) -> int:
        return 1 + self.stopping_threshold

    def usual_options(self, dim: int) -> dict[str, float]:
        return {"ftol": 1e-7, "maxiter": 150}

    def obstacle(self, rows: int, dim: int) -> Reason:
        is_too_long = self.side_by_side(dim) * self.in_turn() * dim > MAX_COORDINATES
        return Reason.RUN_TOO_LARGE if is_too_long else super().obstacle(rows, dim)

    def explore(self, run: Run, solver: Solver) -> network.Network:
        paths = network.hop(run, solver, self.basin_hopping_iteration, self.stopping_threshold, self.stepsize)
        return network.merged(*network.linked(paths), self.precision)

    def measure_with(self, run: Run, solver: Solver) -> Measured:
        optimum = run.function.optimum() if self.f_opt is None else self.f_opt
        optimum = optimum and optimum * (-1 if run.function.maximize else 1)
        return network.measures(self.explore(run, solver), optimum)
