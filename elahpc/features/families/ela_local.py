"""Local searches from some of the rows: where they end, and what they cost."""

from math import inf
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from elahpc.features.evaluating.evaluating_family import Run
from elahpc.features.evaluating.searches import MAX_SEARCHES, Searches, SearchingFamily, Solver
from elahpc.features.family import Feature, Measured
from elahpc.features.list_statistics import STATISTICS, five, ratio
from elahpc.features.reasons import Reason
from elahpc.settings import Whole, within

_DIFFERENCES = (
    "The solver has flacco's settings, but is the later version that SciPy has, so its counts of calls can "
    "differ by a tenth. pflacco does not merge at a height that equals the cut, and divides the basins' "
    "sizes by their number."
)


class ElaLocal(SearchingFamily):
    name = "ela_local"
    pflacco = "calculate_ela_local"
    starts_from_rows = True
    central = True
    typical_trials = (40, 4)
    verdict = (
        "The count of optima is worthless with the published cut: `n_loc_opt` is 0.9 of the searches on "
        "nearly every function, even a sphere, and `basin_sizes` follow from that. Set `cut_height` to the "
        "distance within which two end points are one optimum."
    )

    local_searches_factor: Annotated[Whole, within(1, MAX_SEARCHES)] = Field(
        50,
        examples=[5],
        description="Times the variables: the number of searches. There must be so many rows.",
    )
    clust_method: Literal["single", "complete", "average", "weighted", "centroid", "median", "ward"] = Field(
        "single", examples=["average"], description="The linkage by which the end points are clustered"
    )
    cut_height: float | None = Field(
        None,
        ge=0,
        strict=True,
        examples=[0.01],
        description="The distance up to which clusters are merged. By default the 10 % quantile of the "
        "merges.",
    )

    def own_features(self) -> list[Feature]:
        declared = {
            "n_loc_opt.abs": ("Number of clusters of the searches' end points", (1, inf)),
            "n_loc_opt.rel": ("That number over the number of searches", (0, 1)),
            "best2mean_contr.orig": ("Least over mean value at the clusters' centres", (-inf, inf)),
            "best2mean_contr.ratio": ("Mean minus least of those values, over their range", (0, 1)),
            "basin_sizes.avg_best": ("Mean share of the searches that end in a best cluster", (0, 1)),
            "basin_sizes.avg_non_best": ("The same for the other clusters", (0, 1)),
            "basin_sizes.avg_worst": ("The same for the worst clusters", (0, 1)),
        } | {
            f"fun_evals.{key}": (f"{word} of the calls of one search", (0, inf))
            for key, word in STATISTICS.items()
            if key != "sum"
        }
        return [self.feature(name, *rest, differences=_DIFFERENCES) for name, rest in declared.items()]

    def side_by_side(self, dim: int) -> int:
        return self.local_searches_factor * dim

    def usual_options(self, dim: int) -> dict[str, float]:
        return {"maxcor": 5, "gtol": 0, "eps": 1e-3, "maxiter": 100, "maxfun": 10**9}

    def obstacle(self, rows: int, dim: int) -> Reason:
        too_few = not 2 <= self.side_by_side(dim) <= rows
        return super().obstacle(rows, dim) or (Reason.TOO_FEW_ROWS if too_few else Reason.NONE)

    def measure_with(self, run: Run, solver: Solver) -> Measured:
        from scipy.cluster.hierarchy import fcluster, linkage  # slow to import
        from scipy.spatial.distance import pdist

        count = self.side_by_side(run.dim)
        ends = Searches(run, solver, run.x[run.random.choice(len(run.x), count, replace=False)]).finish()
        tree = linkage(pdist(ends.x), self.clust_method)
        cut = np.quantile(tree[:, 2], 0.1) if self.cut_height is None else self.cut_height
        clusters = fcluster(tree, cut, "distance") - 1
        sizes = np.bincount(clusters)
        values = run(np.column_stack([np.bincount(clusters, column) / sizes for column in ends.x.T]))
        least, is_best, shares = values.min(), values == values.min(), sizes / count
        return {
            "n_loc_opt.abs": len(sizes),
            "n_loc_opt.rel": len(sizes) / count,
            "best2mean_contr.orig": ratio(least, values.mean()),
            "best2mean_contr.ratio": ratio((values - least).mean(), np.ptp(values)),
            "basin_sizes.avg_best": shares[is_best].mean(),
            "basin_sizes.avg_non_best": 0 if is_best.all() else shares[~is_best].mean(),
            "basin_sizes.avg_worst": shares[values == values.max()].mean(),
            **five("fun_evals", ends.calls),
            **dict(zip(("fun_evals.lq", "fun_evals.uq"), np.quantile(ends.calls, [0.25, 0.75]), strict=True)),
        }
