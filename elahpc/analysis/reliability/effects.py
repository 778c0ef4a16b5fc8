"""How far resampling moves a feature, and how features go together."""

import numpy as np
import pandas as pd

from elahpc.analysis.reliability.spread import summaries
from elahpc.analysis.results.applicability import are_fresh_runs
from elahpc.analysis.results.opening import Lacking, ResultsLike, open_results
from elahpc.rounding import ROUNDING


def replicate_shifts(results: ResultsLike) -> pd.DataFrame:
    """For each feature, dim and n: how far the mean of the resamples lies from the sample's own value.

    The unit is the standard deviation of the resamples. `shift` is the median over problems, between the
    quartiles `q25` and `q75`. At a shift of 0.5, a 95 % percentile interval covers only 83 % of the time.
    """
    results = open_results(results)
    results.require("replicate", "The shift of resamples")
    resampled = np.array([source.scheme != "independent" for source in results.sources])
    resampled = resampled[results.inventory["source"]] & results.has_estimate & ~are_fresh_runs(results)
    if not resampled.any():
        raise Lacking(
            "The shift of resamples needs a store with the bootstrap or subsample scheme, "
            "which holds each sample's own value"
        )
    table = summaries(results)[resampled]
    gaps = table["mean"] - table["estimate"]
    gaps = gaps.mask(gaps.abs() <= ROUNDING * table["estimate"].abs(), 0.0)
    shifts = (gaps / np.sqrt(table["variance"])).clip(
        -1e6, 1e6
    )  # constant resamples may still miss the value
    groups = table.assign(shift=shifts).groupby(["feature", "dim", "n"], sort=False)["shift"]
    columns = {"shift": groups.median(), "q25": groups.quantile(0.25), "q75": groups.quantile(0.75)}
    return pd.DataFrame(columns).reset_index()


def correlations(results: ResultsLike) -> pd.DataFrame:
    """Pearson's correlation between features, and with `dim`, over all samples.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.

    Returns
    -------
    DataFrame
        A square matrix. Each pair uses the samples on which both are finite. What does not vary has no
        correlation (NaN).

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> print(elahpc.analysis.correlations(results).at["fdc", "r2_q"] > 0.5)
    True
    """
    results = open_results(results)
    if len(results.samples) < 3:
        raise Lacking("A correlation needs at least three samples")
    table = summaries(results).assign(sample=results.inventory["sample"])
    values = table.pivot(index="sample", columns="feature", values="value")[results.features]
    values = values.assign(dim=results.samples["dim"])
    values = values / values.abs().max()
    values.loc[:, values.max() - values.min() <= ROUNDING] = np.nan
    return values.corr(min_periods=3).rename_axis(index="feature", columns=None)
