"""The point of robustness of Lang and Engelbrecht (2021): where variance stops falling detectably."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from elahpc.analysis.reliability.comparisons import check_share
from elahpc.analysis.results.opening import Lacking, Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab
from elahpc.analysis.results.sources import PROBLEM
from elahpc.analysis.statistics.levene import MIN_RUNS, bootstrap_pvalue, check_resamples, closed_form

PERCENTILES = (10, 25, 50, 75, 90, 95, 99, 100)


def require_series(results: Results, purpose: str) -> None:
    results.require("n", purpose)
    if results.inventory["finished"].max() < MIN_RUNS:
        raise Lacking(f"{purpose} needs at least {MIN_RUNS} replicates")


def points_of_robustness(
    results: ResultsLike, *, alpha: float = 0.05, resamples: int = 0, seed: int = 1
) -> pd.DataFrame:
    """The sample size at which a feature's variance stops falling detectably.

    Adjacent sizes get a Levene trend test, in closed form or with `resamples`. The point is the larger size
    of the last pair in the first unbroken run of rejections; the smallest size if there is none; and NaN if
    no test is defined. It marks where the test runs out of power: see `sizes_for_precision` for where a
    feature settles.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    alpha
        The level of each test.
    resamples
        Their number, to bootstrap each test; 0 takes the closed form.
    seed
        Fixes those resamples.

    Returns
    -------
    DataFrame
        For each feature, problem and dim, its `point` of robustness in points per dimension.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> sorted(set(elahpc.analysis.points_of_robustness(results)["point"]))
    [50.0, 100.0]
    """
    results = open_results(results)
    check_share("alpha", alpha)
    check_resamples(resamples)
    require_series(results, "The point of robustness")
    return results.kept(_points, alpha, resamples, seed).copy()


def _points(results: Results, alpha: float, resamples: int, seed: int) -> pd.DataFrame:
    find = partial(_slab_points, alpha=alpha, resamples=resamples, seed=seed)
    return pd.concat(results.map_slabs(find, "Points of robustness"), ignore_index=True)


def _slab_points(slab: Slab, alpha: float, resamples: int, seed: int) -> pd.DataFrame:
    values, sizes = slab.finite(), slab.inventory["n"].to_numpy()
    problems = slab.inventory.groupby(PROBLEM, sort=False).ngroup().to_numpy()
    steps = np.flatnonzero(problems[:-1] == problems[1:])  # a problem's rows are adjacent, by rising n
    statistics, _, pvalues = closed_form([values[steps], values[steps + 1]])
    for test in np.flatnonzero(~np.isnan(statistics)) if resamples else ():
        groups = [row[~np.isnan(row)] for row in values[steps[test] : steps[test] + 2]]
        pvalues[test] = bootstrap_pvalue(groups, statistics[test], resamples, seed)
    following = np.full(len(sizes), np.nan)
    following[steps] = pvalues
    starts = np.flatnonzero(np.diff(problems, prepend=-1))
    series = zip(np.split(sizes, starts[1:]), np.split(following, starts[1:]), strict=True)
    table = slab.inventory.iloc[starts][["feature", *PROBLEM, "dim"]]
    return table.assign(point=[_point(*pair, alpha) for pair in series])


def _point(sizes: np.ndarray, pvalues: np.ndarray, alpha: float) -> float:
    """`pvalues[i]` compares size i with the next; the last is NaN."""
    if np.isnan(pvalues).all():
        return np.nan
    rejected = pvalues <= alpha
    first = rejected.argmax()
    return float(sizes[first + rejected[first:].argmin()])


def robustness_percentiles(points: pd.DataFrame) -> pd.DataFrame:
    """For each feature and dim: percentiles of `points_of_robustness` over problems, never interpolated.

    The published rule takes the largest `p95` as the sample size for all features.
    """
    rows = [
        (*key, len(series), *np.percentile(series, PERCENTILES, method="inverted_cdf").astype(int))
        for key, series in points.dropna(subset="point").groupby(["feature", "dim"], sort=False)["point"]
    ]
    return pd.DataFrame(
        rows, columns=["feature", "dim", "problems", *(f"p{percent}" for percent in PERCENTILES)]
    )


def point_distribution(points: pd.Series, sizes: list[int]) -> pd.DataFrame:
    """By size: the `share` of `points` there, and a negative binomial fitted to the sizes' ranks."""
    ranks = np.searchsorted(sizes, points.dropna())
    mean, variance = max(ranks.mean(), 1e-9), ranks.var()
    chance = mean / max(variance, 1.001 * mean)  # without excess variance, it is all but Poisson
    fitted = stats.nbinom.pmf(range(len(sizes)), mean * chance / (1 - chance), chance)
    fitted[-1] += 1 - fitted.sum()  # no point can lie beyond the largest size
    shares = np.bincount(ranks, minlength=len(sizes)) / len(ranks)
    return pd.DataFrame({"share": shares, "negative_binomial": fitted}, pd.Index(sizes, name="n"))
