"""The sample size at which a feature's noise is small beside its spread between functions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import stats

from elahpc.analysis.reliability.comparisons import check_share
from elahpc.analysis.reliability.shares import IQR_OF_NORMAL
from elahpc.analysis.reliability.spread import moments
from elahpc.analysis.results.opening import Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab, sorted_quantile
from elahpc.analysis.sample_size.robustness import require_series
from elahpc.analysis.statistics.levene import MIN_RUNS
from elahpc.analysis.statistics.noise import mean_noise, sample_noise
from elahpc.rounding import ROUNDING
from elahpc.sampling.seeds import stream

_RESAMPLES = 200
_FLAT_SLOPE = -0.05
_FITTED_SIZES = 3  # at least; else the upper half of the sizes


def noise_ratios(results: ResultsLike) -> pd.DataFrame:
    """For each feature, dim and n: its sampling `noise`, its `spread` between functions, and their `ratio`.

    Both resist outliers. Noise is the median over problems of the standard deviation over replicates. Spread
    is the interquartile range of the functions' means over 1.349 (their standard deviation, if that range is
    0), less the noise in those means. `low` and `high` bound a 95 % interval for the ratio.
    """
    curves = _curves_of(results)
    rows = [
        (feature, dim, n, noise, spread, ratios[0], *np.quantile(ratios, [0.025, 0.975], method="nearest"))
        for (feature, dim), curve in curves.items()
        for n, (noise, spread, ratios) in curve.items()
    ]
    return pd.DataFrame(rows, columns=["feature", "dim", "n", "noise", "spread", "ratio", "low", "high"])


def sizes_for_precision(results: ResultsLike, *, share: float = 0.1) -> pd.DataFrame:
    """The sample size from which each feature's noise is small beside its spread between functions.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    share
        Of the spread, that the noise may have.

    Returns
    -------
    DataFrame
        For each feature and dim, the `size` in points per dimension. `low` and `high` bound a 95 % interval,
        from resampling the replicates of these same problems. `basis` is "interpolated" between two sizes;
        "extrapolated" beyond the largest, by the power law of the larger sizes; "smallest size" if that is
        enough already; or, with an infinite size, "not falling" or "no spread".

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> sizes = elahpc.analysis.sizes_for_precision(results, share=0.5).set_index("feature")
    >>> print(sizes.at["r2_q", "size"], sizes.at["r2_q", "basis"])
    50.0 smallest size
    """
    check_share("share", share)
    rows = []
    for key, curve in _curves_of(results).items():
        if len(curve) > 1:
            sizes, ratios = np.array(list(curve)), np.array([ratios for _, _, ratios in curve.values()])
            found, bases = zip(*(_crossing(sizes, resample, share) for resample in ratios.T), strict=True)
            low, high = np.quantile(found, [0.025, 0.975], method="nearest")
            rows.append((*key, found[0], min(low, found[0]), max(high, found[0]), bases[0]))
    return pd.DataFrame(rows, columns=["feature", "dim", "size", "low", "high", "basis"])


Curve = dict[int, tuple[float, float, np.ndarray]]
"""By n: noise, spread, and their ratio followed by its resamples."""


def _curves_of(given: ResultsLike) -> dict[tuple[str, int], Curve]:
    results = open_results(given)
    require_series(results, "The size for a given precision")
    results.require("function", "The size for a given precision")
    return results.kept(_curves)


def _curves(results: Results) -> dict[tuple[str, int], Curve]:
    return dict(results.map_slabs(_slab_curve, "Noise against spread"))


def _slab_curve(slab: Slab) -> tuple[tuple[str, int], Curve]:
    values, curve = slab.finite(), {}
    usable = np.count_nonzero(~np.isnan(values), axis=1) >= MIN_RUNS
    for n, inventory in slab.inventory.reset_index(drop=True)[usable].groupby("n"):
        if inventory["function"].nunique() > 1:
            runs = values[inventory.index, : inventory["finished"].max()]
            generator, width = stream(1, "precision", slab.key["dim"], n, 0), runs.shape[1]
            resamples = generator.multinomial(width, np.full(width, 1 / width), _RESAMPLES)
            noises, spreads = noise_and_spread(runs, inventory, "function", resamples)
            curve[n] = (noises[0], spreads[0], _centred_ratios(noises, spreads))
    return (slab.key["feature"], slab.key["dim"]), curve


def noise_and_spread(
    runs: np.ndarray, inventory: pd.DataFrame, between: str, resamples: Iterable[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Each (1 + resamples,): of the runs as they are, then of resamples. `between` names an axis.

    All problems share a resample, since runs on the same design go together. A resample is a vector of
    counts, so all means and variances are three matrix products.
    """
    weights, groups = np.vstack([np.ones(runs.shape[1]), *resamples]), pd.factorize(inventory[between])[0]
    _, centres, variances = moments(runs)
    deviations = np.nan_to_num(runs - centres[:, None]) * (variances != 0)[:, None]
    with np.errstate(all="ignore"):
        counts = weights @ ~np.isnan(runs).T
        offsets = weights @ deviations.T / counts
        squares = np.maximum(weights @ deviations.T**2 - counts * offsets**2, 0)
        unbiased = squares / stats.chi2.median(counts[0] - 1)  # so that their median is the variance
        typical = sorted_quantile(np.sort(unbiased, axis=1), 0.5)
        means = pd.DataFrame((centres + offsets).T).groupby(groups).mean().to_numpy().T
        ordered = np.sort(means, axis=1)
        spreads = (sorted_quantile(ordered, 0.75) - sorted_quantile(ordered, 0.25)) / IQR_OF_NORMAL
        level = ROUNDING * np.median(np.abs(means[0]))
        if spreads[0] <= level:
            spreads = np.sqrt(np.nan_to_num(moments(means)[2]))
        of_sample, of_mean = np.median(sample_noise(inventory)), np.median(mean_noise(inventory, counts[0]))
        return np.sqrt(typical * of_sample), np.sqrt(np.maximum(spreads**2 - typical * of_mean, 0))


def _centred_ratios(noises: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Resampling shrinks a standard deviation, so the resamples are centred on the ratio."""
    ratios = np.divide(noises, spreads, out=np.full(len(noises), np.inf), where=spreads > 0)
    middle = np.quantile(ratios[1:], 0.5, method="nearest")
    if 0 < middle < np.inf and 0 < ratios[0] < np.inf:
        ratios[1:] *= ratios[0] / middle
    return ratios


def _crossing(sizes: np.ndarray, ratios: np.ndarray, share: float) -> tuple[float, str]:
    """Where the ratios pass below `share` for good."""
    above = np.flatnonzero(ratios > share)
    if not len(above):
        return float(sizes[0]), "smallest size"
    x, y, last = np.log(sizes), np.log(np.clip(ratios, 1e-300, 1e300) / share), above[-1]
    if last < len(sizes) - 1:
        part = y[last] / (y[last] - y[last + 1]) if ratios[last + 1] > 0 else 1.0
        return float(np.exp(x[last] + part * (x[last + 1] - x[last]))), "interpolated"
    fitted = np.flatnonzero(np.isfinite(ratios) & (ratios > 0))[-max(_FITTED_SIZES, (len(sizes) + 1) // 2) :]
    if np.isinf(ratios[-1]):
        return np.inf, "no spread"
    x, y = x[fitted], y[fitted]
    slope = (x - x.mean()) @ y / ((x - x.mean()) ** 2).sum() if len(x) > 1 else 0.0
    if slope > _FLAT_SLOPE:
        return np.inf, "not falling"
    return float(max(np.exp(min(x.mean() - y.mean() / slope, 700)), sizes[-1])), "extrapolated"
