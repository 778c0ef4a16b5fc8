"""The 49 features `mo`, straight from their definitions, in NumPy and SciPy with n × n matrices."""

from itertools import combinations

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr


def dominance(f: np.ndarray) -> np.ndarray:
    """[a, b]: whether row a dominates row b."""
    return (f[:, None] <= f).all(axis=2) & (f[:, None] < f).any(axis=2)


def ranks_of(dominates: np.ndarray) -> np.ndarray:
    ranks, dominators, rank = np.full(len(dominates), -1), dominates.sum(axis=0), 0
    while (front := (ranks < 0) & (dominators == 0)).any():
        ranks[front], rank = rank, rank + 1
        dominators -= dominates[front].sum(axis=0)
    return ranks


def hypervolume(points: np.ndarray) -> float:
    """In slices along the last objective."""
    points = points[np.argsort(points[:, -1])]
    depths = np.diff(points[:, -1], append=1)
    if points.shape[1] == 2:
        return float(depths @ (1 - np.minimum.accumulate(points[:, 0])))
    return sum(depth * hypervolume(points[: place + 1, :-1]) for place, depth in enumerate(depths))


def supported(points: np.ndarray) -> np.ndarray:
    """One linear programme for each point that does not win with equal weights: the largest least weight."""
    count, size = points.shape
    found = (points.sum(axis=1) == points.sum(axis=1).min()) | (count <= 2)
    for row in np.flatnonzero(~found):
        rivals = np.column_stack([points[row] - points, np.zeros(count)])
        least = np.column_stack([-np.eye(size), np.ones(size)])
        costs, total = -np.eye(size + 1)[-1], [[1.0] * size + [0.0]]
        solved = linprog(costs, np.vstack([rivals, least]), np.zeros(count + size), total, [1])
        found[row] = solved.status == 0 and -solved.fun > 1e-9
    return found


def _rho(first: np.ndarray, second: np.ndarray) -> float:
    varies = len(first) and np.ptp(first) > 0 and np.ptp(second) > 0
    return spearmanr(first, second).statistic if varies else np.nan


def _spread(points: np.ndarray) -> tuple[float, float]:
    return (np.nan, np.nan) if len(points) < 2 else ((gaps := pdist(points)).mean(), gaps.max())


def _walk(start: int, near: np.ndarray, dominates: np.ndarray) -> tuple[int, int]:
    moves = looks = 0
    while (better := dominates[near[start], start]).any():
        moves, looks, start = moves + 1, looks + better.argmax() + 1, near[start, better.argmax()]
    return moves, looks + near.shape[1]


def plain_mo(u: np.ndarray, raw: np.ndarray, support: bool = True) -> dict[str, float]:
    """Of points `u` in the unit box. Without `support`, it lacks the three that need linear programmes."""
    (rows, dim), spans = u.shape, np.ptp(raw, axis=0)
    f, k = (raw - raw.min(axis=0)) / np.where(spans > 0, spans, 1), min(dim, rows - 1)
    dominates, distances = dominance(raw), cdist(u, u) + np.diag(np.full(rows, np.inf))
    ranks, near = ranks_of(dominates), np.argsort(distances, axis=1, kind="stable")[:, :k]
    front, own, shares = ranks == 0, np.arange(rows)[:, None], np.bincount(ranks) / rows
    optima, pareto_optima = (raw[near] >= raw[:, None]).all(axis=1).T, ~dominates[near, own].any(axis=1)
    moves, looks = np.mean([_walk(start, near, dominates) for start in range(rows)], axis=0)
    found = {
        "f_cor": np.mean([_rho(*pair) for pair in combinations(raw.T, 2)]),
        "nd_n": front.mean(),
        "hv": hypervolume(f[front]),
        "fdc": _rho(pdist(u[front]), pdist(f[front])),
        "rank_avg": ranks.mean(),
        "rank_max": ranks.max(),
        "rank_ent": -shares @ np.log2(shares),
        "slo_n": optima.mean(),
        "plo_n": pareto_optima.mean(),
        "nd_per_plo": front.sum() / pareto_optima.sum(),
        "length_aws": moves,
        "eval_aws": looks,
    } | ({"supp_n": supported(f[front]).mean()} if support else {})
    among_optima = [_spread(u[flags]) for flags in optima if flags.sum() > 1] or [(np.nan, np.nan)]
    for name, (mean, largest) in {
        "dist_x": _spread(u),
        "dist_f": _spread(f),
        "dist_x_nd": _spread(u[front]),
        "slo_dist": np.mean(among_optima, axis=0),
        "plo_dist": _spread(u[pareto_optima]),
    }.items():
        found |= {f"{name}_avg": mean, f"{name}_max": largest}

    groups, volumes = np.hstack([near, own]), np.prod(1 - f, axis=1)
    undominated = ~dominates[groups[:, :, None], groups[:, None]].any(axis=1)
    measures = {
        "sup": dominates[near, own].mean(axis=1),
        "inf": dominates[own, near].mean(axis=1),
        "inc": (~dominates[near, own] & ~dominates[own, near]).mean(axis=1),
        "lnd": undominated[:, :k].mean(axis=1),
        "dist_x": distances[own, near].mean(axis=1),
        "dist_f": np.linalg.norm(f[near] - f[:, None], axis=2).mean(axis=1),
        "diff_f": np.abs(f[near] - f[:, None]).mean(axis=(1, 2)),
        "hv": volumes,
        "hvd": np.abs(volumes[near] - volumes[:, None]).mean(axis=1),
        "nhv": np.array([hypervolume(f[others]) for others in near]),
    }
    if support:
        pairs = zip(groups, undominated, strict=True)
        held = [supported(f[group[flags]])[: flags[:k].sum()].sum() for group, flags in pairs]
        measures["lsupp"] = np.array(held) / k
    found |= {f"{name}_avg_neig": values.mean() for name, values in measures.items()}
    for name in ("dist_f", "diff_f"):
        found[f"{name}_dist_x_avg_neig"] = measures[name].mean() / measures["dist_x"].mean()
        measures[f"{name}_dist_x"] = measures[name] / measures["dist_x"]
    for name, values in measures.items():
        found[f"{name}_cor_neig"] = _rho(values.repeat(k), values[near].ravel())
    return {f"mo.{name}": float(value) for name, value in found.items()}
