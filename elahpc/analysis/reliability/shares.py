"""What a feature's variance is due to: the function, the instance, the sample size, or sampling noise."""

import numpy as np
import pandas as pd
from scipy import special

from elahpc.analysis.reliability.spread import summaries
from elahpc.analysis.results.opening import Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab
from elahpc.analysis.results.sources import PROBLEM
from elahpc.analysis.statistics.noise import LEVEL, Means, mean_noise, sample_noise
from elahpc.rounding import ROUNDING

SOURCES_OF_VARIANCE = ["function", "instance", "size", "noise"]
IQR_OF_NORMAL = 1.349
_NOISE_REPLICATES = 250  # enough to tell how much noise adds


def variance_shares(results: ResultsLike) -> pd.DataFrame:
    """For each feature and dim: the shares of its variance due to function, instance, size and noise.

    They are the variance between functions' means, between instances within a function, between sizes within
    an instance, and between replicates. Each of the first three is less what sampling noise adds to it, and 0
    unless it exceeds that. A source with one level has no share (NaN). Functions with a single instance are
    left out of the average over functions, so that they do not dilute it; likewise for sizes.
    """
    return open_results(results).kept(_variance_shares).copy()


def _variance_shares(results: Results) -> pd.DataFrame:
    rows = [row for row in results.map_slabs(_slab_shares, "Shares of variance") if row]
    return pd.DataFrame(rows, columns=["feature", "dim", *SOURCES_OF_VARIANCE])


def _slab_shares(slab: Slab) -> tuple | None:
    values = slab.finite()
    if not (usable := ~np.isnan(values).all(axis=1)).any():
        return None
    values, inventory = values[usable], slab.inventory[usable]
    values /= np.nanmax(np.abs(values)) or 1.0  # keeps the squares of huge values finite
    found = Means.of(values, inventory)
    # Each replicate's deviations, scaled to the noise of the means, are a study in which nothing differs.
    noise = (
        found.patterns[:, :_NOISE_REPLICATES]
        * (np.nan_to_num(found.errors) * np.sqrt(values.shape[1]))[:, None]
    )
    level = pd.DataFrame(np.column_stack([found.means, noise]), pd.MultiIndex.from_frame(inventory[PROBLEM]))
    between = []
    for keys in (PROBLEM, "function", lambda _: 0):
        groups = level.groupby(keys)
        sizes, level = groups.size(), groups.mean()
        variances = groups.var(ddof=0)[sizes > 1].mean().to_numpy()
        between.append(_beyond_noise(variances[0], variances[1:], (sizes - 1).sum(), np.median(found.counts)))
    own = pd.Series(found.deviations**2 * (1 - 1 / found.counts) * sample_noise(inventory)).mean()
    components = np.array([*reversed(between), own], dtype=float)
    total = np.nansum(components)
    return (*slab.key.values(), *(components / total if total > ROUNDING**2 else components * np.nan))


def _beyond_noise(variance: float, of_noise: np.ndarray, freedom: int, replicates: float) -> float:
    """`variance` less the mean of what noise alone gives, or 0 unless Box's F test tells the two apart."""
    if not (expected := of_noise.mean()) > 0:
        return variance
    effective = np.clip(2 / max(np.var(of_noise / expected, ddof=1), ROUNDING), 1, freedom)
    pvalue = special.fdtrc(effective, effective * max(replicates - 1, 1), variance / expected)
    return variance - expected if pvalue <= LEVEL else 0.0


def typical_noise_shares(results: ResultsLike) -> pd.Series:
    """By feature: the share of noise in a form that a few extreme problems cannot dominate.

    It sets the median variance over problems against the interquartile range of their means, less the noise
    in those means. That is done at each dim and n with at least four problems, and averaged.
    """
    results = open_results(results)
    table = summaries(results)
    groups = table.assign(
        of_sample=table["variance"] * sample_noise(results.inventory),
        of_mean=table["variance"] * mean_noise(results.inventory, table["finite"].to_numpy()),
    ).groupby(["feature", "dim", "n"], sort=False)
    spreads = (groups["mean"].quantile(0.75) - groups["mean"].quantile(0.25)) / IQR_OF_NORMAL
    noises = groups["of_sample"].median()
    shares = noises / (noises + (spreads**2 - groups["of_mean"].median()).clip(lower=0))
    return shares[groups["mean"].count() >= 4].groupby("feature").mean()
