"""The family `con`: how much of the box is feasible, where, and what the constraints cost."""

from collections.abc import Collection
from functools import partial
from math import inf

import numpy as np

from elahpc.features.family import Cost, Feature, Measured, Outcome, ReplicateFamily, by_problem
from elahpc.features.mixed_variables import scaled_to_unit
from elahpc.features.pareto.limits import FRONT_LIMIT, beyond_limits
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, PAIRWISE_LIMIT, unit_neighbour_seconds, unit_neighbours
from elahpc.kernels.distances import distances_to_nearest
from elahpc.kernels.order_statistics import correlation, quantile, rank_correlation
from elahpc.kernels.pareto.dominance import count_dominators, dominance_ranks
from elahpc.kernels.pareto.hypervolume import hypervolume

_CROSSINGS = ("rfbx", "rfbx_ratio")
_OF_FRONTS = ("cpo_upo_n", "upo_feasible", "gd_cpo_upo", "hv_uhv_n")
_OF_RESULTS = ("fvc", "iz_25", "iz_4", "price", *_OF_FRONTS)


def _linear_basis(replicate: Replicate, points: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the centred variables."""
    unit = replicate.unit_x
    basis, sizes, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
    return basis[:, sizes > 1e-11 * np.sqrt(len(unit))]


def _linear_fit(replicate: Replicate, violation: np.ndarray) -> float | Reason:
    basis, centred = replicate.shared_between_cubes(_linear_basis), scaled_to_unit(violation)
    centred -= centred.mean()
    if (freedom := replicate.size - basis.shape[1] - 1) < 1:
        return Reason.TOO_FEW_ROWS
    unexplained = max(0.0, 1 - np.sum((centred @ basis) ** 2) / (centred @ centred))
    return 1 - unexplained * (replicate.size - 1) / freedom


def _crossings(replicate: Replicate, feasible: np.ndarray) -> Measured:
    if (share := feasible.mean()) in (0, 1):
        return {"rfbx": 0.0, "rfbx_ratio": Reason.ALL_FEASIBLE if share else Reason.NONE_FEASIBLE}
    crossing = np.mean(feasible[replicate.shared_between_cubes(unit_neighbours).rows] != feasible[:, None])
    at_random = 2 * share * (1 - share) * len(feasible) / (len(feasible) - 1)
    return {"rfbx": crossing, "rfbx_ratio": crossing / at_random}


def _order(results: np.ndarray) -> np.ndarray:
    """y for one objective, and the dominance rank for several."""
    return results[:, 0] if results.shape[1] == 1 else dominance_ranks(results).astype(np.float64)


def _best_rows(results: np.ndarray, feasible: np.ndarray, violation: np.ndarray) -> np.ndarray:
    if not feasible.any():
        return np.flatnonzero(violation == violation.min())
    order = _order(results[feasible])
    return np.flatnonzero(feasible)[order == order.min()]


def _ideal_zone(order: np.ndarray, violation: np.ndarray, share: float) -> float:
    low_order, low_violation = (values <= quantile(np.sort(values), share) for values in (order, violation))
    return float(np.mean(low_order & low_violation))


def _fronts(results: np.ndarray, front: np.ndarray, best: np.ndarray, feasible: np.ndarray) -> Measured:
    """The best feasible rows against the `front`, which ignores the constraints."""
    scaled, none = scaled_to_unit(results), Reason.NONE_FEASIBLE
    ratio: float | Reason = beyond_limits(scaled[front]) or beyond_limits(scaled[best])
    if not ratio and not feasible.any():
        ratio = 0.0
    elif not ratio:
        whole = hypervolume(scaled[front])
        ratio = min(1.0, hypervolume(scaled[best]) / whole) if whole > 0 else Reason.ZERO_HYPERVOLUME
    return {
        "cpo_upo_n": len(best) / len(front) if feasible.any() else none,
        "upo_feasible": feasible[front].mean(),
        "gd_cpo_upo": distances_to_nearest(scaled[best], scaled[front]).mean() if feasible.any() else none,
        "hv_uhv_n": ratio,
    }


def _of_results(
    results: np.ndarray, feasible: np.ndarray, violation: np.ndarray, best: np.ndarray
) -> Measured:
    order, several = _order(results), results.shape[1] > 1
    better = count_dominators(results, best) / len(best) if several else np.sum(order < order[best[0]])
    return {
        "fvc": rank_correlation(order, violation) if order.min() < order.max() else Reason.CONSTANT_MEASURE,
        "iz_25": _ideal_zone(order, violation, 0.5),
        "iz_4": _ideal_zone(order, violation, 0.2),
        "price": better / len(order) if feasible.any() else Reason.NONE_FEASIBLE,
        **(_fronts(results, np.flatnonzero(order == 0), best, feasible) if several else {}),
    }


def _measures(replicate: Replicate, problem: int, names: Collection[str]) -> Measured | Reason:
    """By name without the family's."""
    if (constraints := replicate.sample.constraints_of(problem)) is None:
        return Reason.NO_CONSTRAINTS
    constraints, objectives = constraints.take(replicate.rows), replicate.sample.objectives_of(problem)
    results = (replicate.sample.y[problem, :, None] if objectives is None else objectives)[replicate.rows]
    violated, violation = constraints.excess() > 0, constraints.violation()
    feasible = constraints.feasible()
    found: dict[str, float | Reason] = dict.fromkeys(names, Reason.TOO_MANY_ROWS)
    found |= {"fsr": feasible.mean(), "fsr_min": (~violated).mean(axis=0).min(), "violated": violated.mean()}
    if replicate.size > MAX_PAIRWISE_ROWS:
        return found
    best = _best_rows(results, feasible, violation)
    if np.isnan(results).any():
        found |= dict.fromkeys(_OF_RESULTS, Reason.MISSING_Y)
    elif not set(_OF_RESULTS).isdisjoint(names):
        found |= _of_results(results, feasible, violation, best)
    if objectives is None:
        found |= dict.fromkeys(_OF_FRONTS, Reason.NO_OBJECTIVES)
    if not set(_CROSSINGS).isdisjoint(names):
        found |= _crossings(replicate, feasible)
    if violation.min() == violation.max():
        reason = Reason.ALL_FEASIBLE if feasible.all() else Reason.CONSTANT_VIOLATION
        return found | dict.fromkeys(("fvc", "cv_mdl_r2", "dist_c_corr"), reason)
    unit = replicate.unit_x
    to_best = correlation(scaled_to_unit(violation), distances_to_nearest(unit, unit[best]))
    return found | {
        "cv_mdl_r2": _linear_fit(replicate, violation),
        "dist_c_corr": Reason.CONSTANT_MEASURE if np.isnan(to_best) else to_best,
    }


class Con(ReplicateFamily):
    name = "con"
    needs = frozenset({"constraints"})
    warns_of_bootstrap = True
    describes_y = False
    limits = f"{PAIRWISE_LIMIT} The first three features have no such limit. {FRONT_LIMIT}"

    def features(self) -> list[Feature]:
        feature = partial(Feature, range=(0, 1), noise="rows", uses_size_of_y=False)
        front = partial(feature, needs_objectives=True)
        crossing = partial(feature, noise="pairs", follows_neighbours=True)
        order = "y, or the dominance rank,"
        zone = f"Share of rows in which both {order} and the violation are at most their"
        return [
            feature("con.fsr", "Share of rows that are feasible", share_of_rows=True),
            feature("con.fsr_min", "Smallest share of rows that meet one constraint", share_of_rows=True),
            feature("con.violated", "Share of all pairs of a row and a constraint that are violated"),
            feature(
                "con.fvc",
                f"Spearman's correlation of {order} with the violation; positive if they pull one way",
                range=(-1, 1),
            ),
            feature("con.iz_25", f"{zone} median", share_of_rows=True),
            feature("con.iz_4", f"{zone} 20 % quantile", share_of_rows=True),
            crossing("con.rfbx", "Share of pairs of neighbours of which one alone is feasible"),
            crossing(
                "con.rfbx_ratio",
                "rfbx over its value for feasibility scattered at random; near 0 for one solid region",
                range=(0, inf),
            ),
            feature("con.cv_mdl_r2", "Adjusted R² of the linear model of the violation", range=(-inf, 1)),
            feature(
                "con.dist_c_corr",
                "Correlation of the violation with the distance to the nearest best row. The best rows are "
                "the feasible ones that no feasible row dominates, or else those of least violation",
                range=(-1, 1),
            ),
            feature("con.price", "Share of rows that are better than a best feasible row, or dominate it"),
            front(
                "con.cpo_upo_n", "Number of best feasible rows over that of undominated rows", range=(0, inf)
            ),
            front("con.upo_feasible", "Share of the undominated rows that are feasible"),
            front(
                "con.gd_cpo_upo",
                "Mean distance in scaled objectives from a best feasible row to the nearest undominated one",
                range=(0, inf),
                uses_size_of_y=True,
            ),
            front(
                "con.hv_uhv_n",
                "Hypervolume of the best feasible rows over that of the undominated rows",
                uses_size_of_y=True,
            ),
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        return by_problem(replicate, names, _measures)

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        crosses = rows <= MAX_PAIRWISE_ROWS and any(name.removeprefix("con.") in _CROSSINGS for name in names)
        per_design = 1e-4 + 3e-9 * rows * dim**2 + crosses * unit_neighbour_seconds(rows, dim)
        return Cost(7e-4 + rows * (7e-7 + 2e-8 * dim), 3e-4, per_design, 100 * rows * dim)
