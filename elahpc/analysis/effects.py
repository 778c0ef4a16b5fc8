"""Effect sizes: what a feature's variance is due to, how well it separates functions, and resampling bias."""

import numpy as np
import pandas as pd

from elahpc.analysis.blocks import Block
from elahpc.analysis.rank_tests import superiorities
from elahpc.analysis.results import Lacking, Results, ResultsLike, open_results
from elahpc.analysis.sources import PROBLEM
from elahpc.analysis.spread import summaries
from elahpc.rounding import ROUNDING

SOURCES_OF_VARIANCE = ["function", "instance", "size", "noise"]
SEPARATED = 0.95
IQR_OF_NORMAL = 1.349
_POOLED_VALUES = 500  # more are thinned to this many quantiles, which moves a separation by under 0.002


def variance_shares(results: ResultsLike) -> pd.DataFrame:
    """For each feature and dim: the shares of its variance due to function, instance, size and noise.

    They are the variance between functions' means, between instances within a function, between sizes within
    an instance, and between replicates. A source with one level has no share (NaN). Functions with a single
    instance are left out of the average over functions, so that they do not dilute it; likewise for sizes.
    """
    groups = summaries(results).dropna(subset="mean").groupby(["feature", "dim"], sort=False)
    rows = [(feature, dim, *_shares(samples)) for (feature, dim), samples in groups]
    return pd.DataFrame(rows, columns=["feature", "dim", *SOURCES_OF_VARIANCE])


def _shares(samples: pd.DataFrame) -> np.ndarray:
    scale = samples["mean"].abs().max() or 1.0  # keeps the squares of huge values finite
    by_problem = (samples.set_index(PROBLEM)["mean"] / scale).groupby(PROBLEM)
    by_function = by_problem.mean().groupby("function")
    overall = by_function.mean().groupby(lambda _: 0)
    between = [group.var(ddof=0)[group.size() > 1].mean() for group in (overall, by_function, by_problem)]
    components = np.array([*between, (samples["variance"] / scale / scale).mean()], dtype=float)
    total = np.nansum(components)
    return components / total if total > ROUNDING**2 else components * np.nan


def typical_noise_shares(results: ResultsLike) -> pd.Series:
    """By feature: the share of noise in a form that a few extreme problems cannot rule.

    It sets the median variance over problems against the interquartile range of their means, at each dim
    and n with at least four problems, and is averaged over those.
    """
    groups = summaries(results).groupby(["feature", "dim", "n"], sort=False)
    spreads = (groups["mean"].quantile(0.75) - groups["mean"].quantile(0.25)) / IQR_OF_NORMAL
    noises = np.sqrt(groups["variance"].median())
    shares = (noises / np.hypot(noises, spreads)) ** 2
    return shares[groups["mean"].count() >= 4].groupby("feature").mean()


def separation(results: ResultsLike) -> pd.DataFrame:
    """For each feature, dim and n: how well one value tells two functions apart.

    Take a value of each, from any instance and replicate. A pair's separation is the chance that the two lie
    in their usual order: 0.5 is a coin toss and 1 no overlap. `separation` is its mean over the pairs, and
    `percent_separated` counts the pairs that reach 0.95.
    """
    results = open_results(results)
    results.require("function", "Separating functions")
    if results.places.groupby(["feature", "function", "dim", "n"])["finished"].sum().max() < 2:
        raise Lacking("Separating functions needs two replicates or instances; these results have one")
    return results.kept(_separation).copy()


def _separation(results: Results) -> pd.DataFrame:
    rows = [row for rows in results.map_blocks(_separate_block, "Effect sizes") for row in rows]
    return pd.DataFrame(rows, columns=["feature", "dim", "n", "pairs", "separation", "percent_separated"])


def _separate_block(block: Block) -> list[tuple]:
    rows = []
    for n, at_size in block.places.reset_index(drop=True).groupby("n"):
        members = at_size.groupby("function").indices.values()
        pooled = np.array([_thinned(block.values[at_size.index[instances]]) for instances in members])
        chances = superiorities(pooled, *np.array(np.triu_indices(len(pooled), 1)))
        chances = np.maximum(chances, 1 - chances)[~np.isnan(chances)]
        if len(chances):
            rows.append(
                (*block.key.values(), n, len(chances), chances.mean(), 100 * np.mean(chances >= SEPARATED))
            )
    return rows


def _thinned(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) > _POOLED_VALUES:
        return ordered[((np.arange(_POOLED_VALUES) + 0.5) * len(ordered) / _POOLED_VALUES).astype(int)]
    return np.concatenate([ordered, np.full(_POOLED_VALUES - len(ordered), np.nan)])


def replicate_shifts(results: ResultsLike) -> pd.DataFrame:
    """For each feature, dim and n: how far the mean of the resamples lies from the sample's own value.

    The unit is the standard deviation of the resamples. `shift` is the median over problems, between the
    quartiles `q25` and `q75`. At a shift of 0.5, a 95 % percentile interval covers only 83 % of the time.
    """
    results = open_results(results)
    results.require("replicate", "The shift of resamples")
    resampled = np.array(
        [source.store is not None and source.scheme != "independent" for source in results.sources]
    )
    if not resampled.any():
        raise Lacking(
            "The shift of resamples needs a store with the bootstrap or subsample scheme, "
            "which holds each sample's own value"
        )
    table = summaries(results)[resampled[results.places["source"]]]
    gaps = table["mean"] - table["estimate"]
    gaps = gaps.mask(gaps.abs() <= ROUNDING * table["estimate"].abs(), 0.0)
    shifts = (gaps / np.sqrt(table["variance"])).clip(
        -1e6, 1e6
    )  # constant resamples may still miss the value
    groups = table.assign(shift=shifts).groupby(["feature", "dim", "n"], sort=False)["shift"]
    columns = {"shift": groups.median(), "q25": groups.quantile(0.25), "q75": groups.quantile(0.75)}
    return pd.DataFrame(columns).reset_index()


def correlations(results: ResultsLike) -> pd.DataFrame:
    """Pearson's correlation between features, and with `dim`, over all samples: a square matrix.

    Each pair uses the samples on which both are finite. What does not vary has no correlation (NaN).
    """
    results = open_results(results)
    if len(results.samples) < 3:
        raise Lacking("A correlation needs at least three samples")
    table = summaries(results).assign(sample=results.places["sample"])
    values = table.pivot(index="sample", columns="feature", values="value")[results.features]
    values = values.assign(dim=results.samples["dim"])
    values = values / values.abs().max()
    values.loc[:, values.max() - values.min() <= ROUNDING] = np.nan
    return values.corr(min_periods=3).rename_axis(index="feature", columns=None)
