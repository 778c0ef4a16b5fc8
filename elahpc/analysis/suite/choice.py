"""A small benchmark suite that covers the landscapes of many problems, after Lang and Engelbrecht (2021)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from elahpc.analysis.reliability.comparisons import check_share
from elahpc.analysis.results.opening import Lacking, Results, ResultsLike, open_results
from elahpc.analysis.results.sources import PROBLEM
from elahpc.analysis.sample_size.robustness import points_of_robustness, robustness_percentiles
from elahpc.analysis.statistics.maximal_information import MIN_POINTS
from elahpc.analysis.statistics.partitions import adjusted_rand, davies_bouldin, ward_partitions
from elahpc.analysis.statistics.som import Lattice, Topology, check_passes, nearest_units, trained_codebook
from elahpc.analysis.suite import coverage
from elahpc.analysis.suite.measures import feature_vectors, mic_matrix, prune_measures, scale_measures
from elahpc.analysis.suite.representatives import cluster_coverage, pick, suite_of, tiers
from elahpc.errors import InputError
from elahpc.progress import Progress

MAX_PROBLEMS = 10_000
MAX_SEEDS = 100
PREFERENCE = ("classic", "bbob", "cec")
_SIDE = 75
_UNITS_PER_VECTOR = 0.552  # 75 × 75 for the published 10,200


def select_suite(
    results: ResultsLike,
    *,
    dim: int | None = None,
    n: int | None = None,
    features: Sequence[str] | None = None,
    runs: int = 30,
    size: int | None = None,
    map_size: tuple[int, int] | None = None,
    topology: Topology = "rectangular",
    passes: int = 100,
    prefer: Sequence[str] = PREFERENCE,
    test_suite: bool = False,
    max_mic: float = 0.9,
    seeds: int = 5,
    seed: int = 1,
) -> dict[str, pd.DataFrame]:
    """Choose a few problems that cover many: one from each cluster of a self-organising map.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    dim, n
        Where to compare. By default those that most problems have, and the largest such n.
    features
        Those to use. By default all.
    runs
        The replicates of each problem to train on.
    size
        The number of clusters. By default the Davies-Bouldin index chooses it, and a cluster that no run
        falls in then gives no problem.
    map_size, topology
        The map's (width, height) in units, and "rectangular" or "hexagonal".
    passes
        Over the vectors, in training.
    prefer
        Suites (or the start of their names), "own" or labels, the most wanted first.
    test_suite
        Whether to choose a second, disjoint suite too.
    max_mic
        Of features with a larger MIC between them, only one is kept.
    seeds, seed
        The number of maps, and the seed of the first. That one decides; the others show its stability.

    Returns
    -------
    dict of DataFrame
        "suite" is the answer. docs/suite.md lists the other tables.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> len(elahpc.analysis.select_suite(results, size=4, seeds=1)["suite"])
    4
    """
    results = open_results(results)
    check_share("max_mic", max_mic)
    check_passes(passes)
    if not (1 <= seeds <= MAX_SEEDS and runs >= 1 and seed >= 0):
        raise InputError(f"seeds must be from 1 to {MAX_SEEDS}, runs at least 1, and seed at least 0")
    cell, left_out = _one_cell(results.select(runs, feature=features), dim, n)
    problems = cell.samples[PROBLEM].reset_index(drop=True)
    problems["suite"] = problems["function"].map(suite_of)
    ranks = tiers(list(problems["function"]), [prefer] if isinstance(prefer, str) else prefer)
    vectors = feature_vectors(cell)
    side = min(_SIDE, max(3, isqrt(int(_UNITS_PER_VECTOR * len(vectors)))))
    lattice = Lattice(*(map_size or (side, side)), topology)
    counts = _cluster_counts(len(problems), lattice, size, test_suite)
    scaled, measures, matrix = _measures(results, cell, vectors, max_mic)
    with Progress(
        f"Training {seeds} maps" if seeds > 1 else "Training the map",
        seeds * passes,
        enabled=results.progress,
    ) as shown:
        codebooks = [
            trained_codebook(scaled.to_numpy(), lattice, passes, seed + k, shown.advance)
            for k in range(seeds)
        ]
    maps = [_Map.of(codebook, scaled, counts, seed + k) for k, codebook in enumerate(codebooks)]
    clusters = size or maps[0].best_count
    settings = {
        **cell.samples[["dim", "n"]].iloc[0],
        **{
            "problems": len(problems),
            "vectors": len(scaled),
            "measures": scaled.shape[1],
            "clusters": clusters,
        },
        **{
            "width": lattice.width,
            "height": lattice.height,
            "topology": topology,
            "passes": passes,
            "max_mic": max_mic,
        },
    }
    tables = _choose(maps, size, scaled, problems, ranks, test_suite)
    return {
        **tables,
        **_judge(tables["suite"], tables["problems"], scaled, seed),
        **maps[0].tables(lattice, clusters, scaled),
        "measures": measures,
        "mic": matrix,
        "left_out": left_out,
        "settings": pd.DataFrame([settings]),
    }


def _one_cell(results: Results, dim: int | None, n: int | None) -> tuple[Results, pd.DataFrame]:
    """The results at one dim and n, and the problems that have none there."""
    samples = results.select(dim=[dim] if dim else None, n=[n] if n else None).samples
    dim, n = samples.groupby(["dim", "n"]).size().sort_index(ascending=False).idxmax()
    cell = results.select(dim=[dim], n=[n])
    if not MIN_POINTS <= len(cell.samples) <= MAX_PROBLEMS:
        raise InputError(
            f"choosing a suite needs {MIN_POINTS} to {MAX_PROBLEMS:,} problems at one dim and n; "
            f"at dim {dim}, n {n} there are {len(cell.samples):,}"
        )
    every = pd.concat([results.requested[PROBLEM].drop_duplicates(), cell.samples[PROBLEM]])
    left_out = every.drop_duplicates(keep=False).reset_index(drop=True)
    if len(left_out):
        warnings.warn(
            f"left out for lack of results at dim {dim}, n {n}: {len(left_out)} of the problems, "
            f"such as {left_out.at[0, 'function']}",
            stacklevel=3,
        )
    return cell, left_out


def _cluster_counts(problems: int, lattice: Lattice, size: int | None, test_suite: bool) -> list[int]:
    """20 to 30 as published; for few problems, a sixth to a third of them."""
    most = min(problems // (2 if test_suite else 1), lattice.units)
    if size is not None and not 2 <= size <= most:
        raise InputError(
            f"size must be from 2 to {most} for {'two suites from ' if test_suite else ''}{problems} "
            f"problems on a map of {lattice.units} units, not {size}"
        )
    high = min(30, max(2, problems // 3), most)
    low = min(20, max(2, problems // 6), high)
    return sorted({*range(low, high + 1), size or low})


def _measures(
    results: Results, cell: Results, vectors: pd.DataFrame, max_mic: float
) -> tuple[pd.DataFrame, ...]:
    """The kept measures on [0, 1]; the fate of every feature; and the MIC between the expressive ones."""
    scaled, table = scale_measures(vectors, cell.inventory["shared_noise"].max())
    if scaled.columns.empty:
        raise InputError("no feature is left: each is NaN too often, or hardly differs between the problems")
    table = table.reindex(pd.Index(cell.features, name="feature")).astype(
        {"nan": "Int64", "infinite": "Int64"}
    )
    table = table.fillna({"scaling": "", "dropped": "not computed for every problem"})
    try:
        percentiles = robustness_percentiles(points_of_robustness(results))
        at_dim = percentiles[percentiles["dim"] == cell.samples["dim"].iloc[0]]
        table["robust_from"] = at_dim.set_index("feature")["p95"]
    except Lacking:
        table["robust_from"] = np.nan
    matrix = mic_matrix(_medians(scaled))
    table = prune_measures(table, matrix, max_mic)
    return scaled[table.index[table["kept"]]], table, matrix


def _medians(scaled: pd.DataFrame) -> pd.DataFrame:
    return scaled.groupby(PROBLEM, sort=False).median()


@dataclass(frozen=True, eq=False)
class _Map:
    seed: int
    codebook: np.ndarray
    winners: np.ndarray
    partitions: dict[int, np.ndarray]
    scores: pd.Series

    @classmethod
    def of(cls, codebook: np.ndarray, scaled: pd.DataFrame, counts: list[int], seed: int) -> "_Map":
        partitions = ward_partitions(codebook, counts)
        scores = pd.Series({count: davies_bouldin(codebook, labels) for count, labels in partitions.items()})
        return cls(seed, codebook, nearest_units(scaled.to_numpy(), codebook), partitions, scores)

    @property
    def best_count(self) -> int:
        return int(self.scores.idxmin())

    def memberships(self, clusters: int, scaled: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """(problems, clusters): the share of its runs in a cluster, and its distance to the centroid."""
        labels = self.partitions[clusters]
        inside = pd.DataFrame(labels[self.winners, None] == np.arange(1, clusters + 1), scaled.index)
        centroids = pd.DataFrame(self.codebook).groupby(labels).mean()
        return inside.groupby(PROBLEM, sort=False).mean().to_numpy(), cdist(_medians(scaled), centroids)

    def tables(self, lattice: Lattice, clusters: int, scaled: pd.DataFrame) -> dict[str, pd.DataFrame]:
        units = pd.RangeIndex(lattice.units, name="unit")
        columns = {
            "row": units // lattice.width,
            "column": units % lattice.width,
            "cluster": self.partitions[clusters],
            "u_matrix": lattice.u_matrix(self.codebook),
            "vectors": np.bincount(self.winners, minlength=lattice.units),
        }
        return {
            "units": pd.DataFrame(columns, units),
            "codebook": pd.DataFrame(self.codebook, units, scaled.columns),
        }


def _choose(
    maps: list[_Map],
    size: int | None,
    scaled: pd.DataFrame,
    problems: pd.DataFrame,
    ranks: np.ndarray,
    test_suite: bool,
) -> dict[str, pd.DataFrame]:
    """The suite from the first map, and how far the other maps agree with it."""
    functions, clusters = problems["function"].to_numpy(str), size or maps[0].best_count
    memberships = [each.memberships(clusters, scaled) for each in maps]
    picks = [pick(*membership, ranks, functions, range(size or 0)) for membership in memberships]
    chosen = [[row for row, _ in suite.values()] for suite in picks]
    homes = [shares.argmax(axis=1) + 1 for shares, _ in memberships]
    problems = problems.assign(
        cluster=homes[0],
        share_of_runs=memberships[0][0].max(axis=1),
        clusters_reached=(memberships[0][0] > 0).sum(axis=1),
        unit=nearest_units(_medians(scaled).to_numpy(), maps[0].codebook),
        share_of_seeds=np.bincount(np.concatenate(chosen), minlength=len(problems)) / len(maps),
    )
    suites = {"suite": picks[0]}
    if test_suite:
        suites["test_suite"] = pick(*memberships[0], ranks, functions, picks[0], chosen[0])
    rows = [
        (
            role,
            cluster + 1,
            *problems.loc[row, [*PROBLEM, "share_of_seeds"]],
            np.sum(homes[0] == cluster + 1),
            basis,
        )
        for role, suite in suites.items()
        for cluster, (row, basis) in suite.items()
    ]
    distances = coverage.problem_distances(_medians(scaled))
    stability = {
        "seed": [each.seed for each in maps],
        "best_clusters": [each.best_count for each in maps],
        "adjusted_rand": [adjusted_rand(homes[0], other) for other in homes],
        "share_in_common": [np.isin(chosen[0], other).mean() for other in chosen],
        "mean_distance": [distances[other].min(axis=0).mean() for other in chosen],
    }
    scores = pd.concat({each.seed: each.scores for each in maps}, names=["seed", "clusters"])
    return {
        "suite": pd.DataFrame(
            rows, columns=["role", "cluster", *PROBLEM, "share_of_seeds", "cluster_size", "basis"]
        ),
        "problems": problems,
        "stability": pd.DataFrame(stability),
        "davies_bouldin": scores.reset_index(name="davies_bouldin"),
        "cluster_coverage": cluster_coverage(problems, clusters),
    }


def _judge(
    suite: pd.DataFrame, problems: pd.DataFrame, scaled: pd.DataFrame, seed: int
) -> dict[str, pd.DataFrame]:
    medians = _medians(scaled)
    distances = coverage.problem_distances(medians)
    suites = {
        f"chosen {role.replace('_', ' ')}": medians.index.get_indexer(pd.MultiIndex.from_frame(rows[PROBLEM]))
        for role, rows in suite.groupby("role")
    } | coverage.existing_suites(problems)
    return {
        "coverage": coverage.coverage(distances, suites, seed),
        "spreads": coverage.measure_spreads(scaled, problems, suites),
        "resemblances": coverage.resemblances(distances, problems),
        "medians": medians,
    }
