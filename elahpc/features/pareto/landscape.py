"""Measuring a sample with several objectives: as a whole, by its local optima, and among neighbours."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from elahpc.features.family import Measured
from elahpc.features.mixed_variables import scaled_to_unit
from elahpc.features.pareto.limits import MAX_OBJECTIVES, beyond_limits
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import unit_neighbours
from elahpc.kernels.distances import Neighbours, mean_and_largest
from elahpc.kernels.order_statistics import average_ranks, correlation, rank_correlation
from elahpc.kernels.pareto.dominance import dominance_ranks, walks
from elahpc.kernels.pareto.hypervolume import hypervolume, stack_for
from elahpc.kernels.pareto.neighbourhoods import compare_neighbours, local_fronts, local_hypervolumes
from elahpc.kernels.pareto.support import supported

MAX_FDC_FRONT = 5_000


def _design_distances(replicate: Replicate, points: np.ndarray) -> tuple[float, float]:
    return mean_and_largest(replicate.unit_x)


def _or(value: float, reason: Reason) -> float | Reason:
    return reason if np.isnan(value) else value


def _spread(name: str, distances: Collection[float]) -> Measured:
    """The mean and the largest distance, under their names."""
    ends = zip(("avg", "max"), distances, strict=True)
    return {f"{name}_{end}": _or(distance, Reason.FEW_OPTIMA) for end, distance in ends}


@dataclass(frozen=True, eq=False)
class Landscape:
    """Its methods give features by their names without the family's."""

    replicate: Replicate
    values: np.ndarray
    """(rows, objectives), with the replicate's repeats spelled out."""

    @cached_property
    def scaled(self) -> np.ndarray:
        return scaled_to_unit(self.values)

    @cached_property
    def ranks(self) -> np.ndarray:
        return dominance_ranks(self.values)

    @property
    def near(self) -> Neighbours:
        return self.replicate.shared_between_cubes(unit_neighbours)

    def overall(self, names: Collection[str]) -> Measured:
        """At least `names` of the global features."""
        on_front, shares = self.ranks == 0, np.bincount(self.ranks) / len(self.ranks)
        front, ranked = self.scaled[on_front], [average_ranks(column)[0] for column in self.values.T]
        agreement = np.mean([correlation(*pair) for pair in combinations(ranked, 2)])
        found = {
            "f_cor": _or(float(agreement), Reason.CONSTANT_Y),
            "nd_n": shares[0],
            **_spread("dist_x_nd", mean_and_largest(self.replicate.unit_x[on_front])),
            "rank_avg": self.ranks.mean(),
            "rank_max": self.ranks.max(),
            "rank_ent": shares @ np.log2(1 / shares),
        }
        if "dist_x_avg" in names or "dist_x_max" in names:
            found |= _spread("dist_x", self.replicate.shared_between_cubes(_design_distances))
        if "dist_f_avg" in names or "dist_f_max" in names:
            found |= _spread("dist_f", mean_and_largest(self.scaled))
        if "supp_n" in names:
            found["supp_n"] = beyond_limits(front) or supported(front).mean()
        if "hv" in names:
            found["hv"] = beyond_limits(front) or hypervolume(front)
        if "fdc" in names:
            found["fdc"] = _distance_correlation(self.replicate.unit_x[on_front], front)
        return found

    def multimodality(self) -> Measured:
        neighbours = self.near.rows
        optima = [column[neighbours].min(axis=1) >= column for column in self.values.T]
        distances = [mean_and_largest(self.replicate.unit_x[flags]) for flags in optima if flags.sum() > 1]
        moves, looks = walks(self.values, neighbours, np.argsort(self.ranks))
        return {
            "slo_n": float(np.mean(optima)),
            **_spread("slo_dist", np.mean(distances or [(np.nan, np.nan)], axis=0)),
            "plo_n": np.mean(moves == 0),
            **_spread("plo_dist", mean_and_largest(self.replicate.unit_x[moves == 0])),
            "nd_per_plo": np.sum(self.ranks == 0) / np.sum(moves == 0),
            "length_aws": moves.mean(),
            "eval_aws": looks.mean(),
        }

    def among_neighbours(self, measures: Collection[str]) -> Measured:
        """For each of the `measures` of a row, its mean and its correlation between neighbours."""
        of_rows, found = self._of_rows(measures), dict[str, float | Reason]()
        neighbours, gaps = self.near.rows, of_rows["dist_x"]
        as_neighbour = np.bincount(neighbours.ravel(), minlength=len(neighbours))
        for name in measures:
            mean: float | Reason = Reason.TOO_MANY_OBJECTIVES
            likeness, values = mean, of_rows.get(name)
            if values is not None:
                mean = values.mean()
            elif name.endswith("_dist_x"):
                above, likeness = of_rows[name.removesuffix("_dist_x")], Reason.REPEATED_POINTS
                mean = above.mean() / gaps.mean() if gaps.any() else likeness
                values = above / gaps if gaps.all() else None
            if values is not None:
                likeness = _between_neighbours(values, neighbours, as_neighbour)
            found |= {f"{name}_avg_neig": mean, f"{name}_cor_neig": likeness}
        return found

    def _of_rows(self, measures: Collection[str]) -> dict[str, np.ndarray]:
        """The measures of each row, but for the quotients and for those that too many objectives forbid."""
        neighbours, objectives = self.near.rows, self.values.shape[1]
        k, exact = neighbours.shape[1], objectives <= MAX_OBJECTIVES
        above, below, distance, difference = compare_neighbours(self.values, self.scaled, neighbours)
        volumes = np.prod(1 - self.scaled, axis=1)
        found = {
            "sup": above / k,
            "inf": below / k,
            "inc": (k - above - below) / k,
            "dist_x": self.near.distances.mean(axis=1),
            "dist_f": distance / k,
            "diff_f": difference / k / objectives,
            "hv": volumes,
            "hvd": np.abs(volumes[neighbours] - volumes[:, None]).mean(axis=1),
        }
        if "lnd" in measures or "lsupp" in measures:
            support = exact and "lsupp" in measures
            undominated, held = local_fronts(self.values, self.scaled, neighbours, support) / k
            found |= {"lnd": undominated} | ({"lsupp": held} if support else {})
        if exact and "nhv" in measures:
            found["nhv"] = local_hypervolumes(self.scaled, neighbours, stack_for(k, objectives))
        return found


def _distance_correlation(unit: np.ndarray, front: np.ndarray) -> float | Reason:
    from scipy.spatial.distance import pdist

    if not 3 <= len(front) <= MAX_FDC_FRONT:
        return Reason.FEW_OPTIMA if len(front) < 3 else Reason.LARGE_FRONT
    return _or(rank_correlation(pdist(unit), pdist(front)), Reason.CONSTANT_MEASURE)


def _between_neighbours(
    values: np.ndarray, neighbours: np.ndarray, as_neighbour: np.ndarray
) -> float | Reason:
    """Spearman's correlation over all pairs of a row and a neighbour, with one sort of the rows.

    Every row starts equally many pairs, and ends `as_neighbour` of them.
    """
    starts, ends = average_ranks(values, None, as_neighbour)
    starts, ends = starts - starts.mean(), ends - ends @ as_neighbour / neighbours.size
    squares = neighbours.shape[1] * (starts @ starts) * (ends**2 @ as_neighbour)
    if not squares:
        return Reason.CONSTANT_MEASURE
    return float(np.clip(starts @ ends[neighbours].sum(axis=1) / np.sqrt(squares), -1, 1))
