"""Each sample's replicates in a few numbers, and how their variance behaves."""

import numpy as np
import pandas as pd

from elahpc.analysis.results.opening import Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab, sorted_quantile
from elahpc.analysis.results.sources import SAMPLE
from elahpc.rounding import ROUNDING

_QUANTILES = {
    "minimum": 0,
    "q025": 0.025,
    "q25": 0.25,
    "median": 0.5,
    "q75": 0.75,
    "q975": 0.975,
    "maximum": 1,
}


def summaries(results: ResultsLike) -> pd.DataFrame:
    """Statistics of each feature of each sample, over its finite replicates.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.

    Returns
    -------
    DataFrame
        `estimate` is the feature of the sample itself, which only stores hold. `value` is the estimate, or
        without a store the median. `variance` has the divisor N, and is 0 if it is rounding noise. The mean
        and some quantiles follow.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> len(elahpc.analysis.summaries(results))  # 2 features, 24 functions, 2 sizes
    96
    """
    return open_results(results).kept(_summaries).copy()


def _summaries(results: Results) -> pd.DataFrame:
    inventory = results.inventory
    statistics = pd.concat(results.map_slabs(_summarise, "Summaries")).sort_index()
    estimates = results.estimates()
    values = np.where(results.has_estimate, estimates, statistics["median"])
    return pd.concat(
        [
            inventory[["feature", *SAMPLE]].assign(
                value=np.where(np.isfinite(values), values, np.nan),
                estimate=estimates,
                replicates=inventory["finished"],
            ),
            statistics,
        ],
        axis=1,
    )


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count, mean and variance (divisor N) of the numbers in each row."""
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    with np.errstate(all="ignore"):
        means = np.nansum(values, axis=1) / counts
        variances = np.nansum((values - means[:, None]) ** 2, axis=1) / counts
        variances[np.sqrt(variances) <= ROUNDING * np.abs(means)] = 0.0
    return counts, means, np.where((counts > 1) & np.isfinite(variances), variances, np.nan)


def _summarise(slab: Slab) -> pd.DataFrame:
    values = slab.finite()
    values.sort(axis=1)
    counts, means, variances = moments(values)
    quantiles = {name: sorted_quantile(values, share) for name, share in _QUANTILES.items()}
    return pd.DataFrame(
        {"finite": counts, "mean": means, "variance": variances, **quantiles}, index=slab.inventory.index
    )


def variances(results: ResultsLike) -> pd.DataFrame:
    """For each feature, dim and n: the quartiles over problems of the variance over replicates.

    `volatility` is their interquartile range over their median: how far the noise depends on the problem.
    """
    results = open_results(results)
    results.require("replicate", "A variance")
    groups = summaries(results).groupby(["feature", "dim", "n"], sort=False)["variance"]
    table = pd.DataFrame({name: groups.quantile(_QUANTILES[name]) for name in ("q25", "median", "q75")})
    volatility = (table["q75"] - table["q25"]) / table["median"].where(table["median"] > 0)
    table["volatility"] = volatility.mask(volatility <= ROUNDING, 0.0)
    return table.reset_index()


def variance_trends(results: ResultsLike) -> pd.DataFrame:
    """For each feature, function and dim: the slope of log variance against log n, and whether it rises.

    A variance that goes as 1/n has the slope -1. The instances of a function share one slope.
    """
    results = open_results(results)
    results.require("replicate", "The trend of a variance")
    results.require("n", "The trend of a variance")
    table = summaries(results).query("variance > 0")
    logs = np.log(table[["n", "variance"]])
    logs -= logs.groupby([table[key] for key in ("feature", "function", "instance", "dim")]).transform("mean")
    products = table.assign(across=logs["n"] * logs["variance"], along=logs["n"] ** 2)
    sums = products.groupby(["feature", "function", "dim"], sort=False)[["across", "along"]].sum()
    slopes = (sums["across"] / sums["along"])[sums["along"] > ROUNDING]
    return pd.DataFrame({"slope": slopes, "rises": slopes > 0}).reset_index()
