"""Hill climbing: how far apart local searches from random points end."""

from math import inf
from typing import Annotated

from pydantic import Field

from elahpc.features.evaluating.evaluating_family import Run
from elahpc.features.evaluating.searches import MAX_SEARCHES, Searches, SearchingFamily, Solver
from elahpc.features.family import Feature, Measured
from elahpc.features.list_statistics import mean_and_sd
from elahpc.sampling.designs import to_bounds
from elahpc.settings import Whole, within

_DISTANCES = {
    "dist_between_opt": "between two searches' end points",
    "dist_local_to_global": "from an end point to the nearest best one",
}
_STATISTICS = {"avg": "Mean", "std": "Standard deviation"}


class HillClimbing(SearchingFamily):
    name = "hill_climbing"
    pflacco = "calculate_hill_climbing_features"
    typical_trials = (10, 11)
    verdict = "With one optimum, all four are the solver's noise: take them as 0."

    n_runs: Annotated[Whole, within(2, MAX_SEARCHES)] = Field(100, examples=[5], description="Of searches")
    budget_factor_per_run: Annotated[Whole, within(1, 10**9)] = Field(
        1000,
        examples=[3],
        description="Times the variables: the calls after which a search of L-BFGS-B takes no new direction",
    )
    minkowski_p: float = Field(2.0, gt=0, strict=True, examples=[1], description="The norm of the distances")

    def own_features(self) -> list[Feature]:
        return [
            self.feature(f"{key}_{name}", f"{word} of the distance {what}", (0, inf))
            for name, what in _DISTANCES.items()
            for key, word in _STATISTICS.items()
        ]

    def side_by_side(self, dim: int) -> int:
        return self.n_runs

    def usual_options(self, dim: int) -> dict[str, float]:
        return {"ftol": 1e-8, "maxfun": self.budget_factor_per_run * dim}

    def measure_with(self, run: Run, solver: Solver) -> Measured:
        from scipy.spatial.distance import cdist, pdist  # slow to import

        starts = to_bounds(run.random.random((self.n_runs, run.dim)), run.bounds)
        ends = Searches(run, solver, starts).finish()
        between = pdist(ends.x, "minkowski", p=self.minkowski_p)
        to_best = cdist(ends.x, ends.x[ends.y == ends.y.min()], "minkowski", p=self.minkowski_p).min(axis=1)
        return {
            f"{key}_{name}": value
            for name, distances in zip(_DISTANCES, (between, to_best), strict=True)
            for key, value in zip(_STATISTICS, mean_and_sd(distances), strict=True)
        }
