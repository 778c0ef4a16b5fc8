"""The Levene trend test: whether the spread of ordered groups falls, or rises."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from elahpc.analysis.results.slabs import sorted_quantile
from elahpc.errors import InputError, unknown
from elahpc.kernels.jit import kernel
from elahpc.rounding import ROUNDING
from elahpc.sampling.seeds import stream

MIN_RUNS = 3
MAX_RESAMPLES = 1_000_000
_TRIMMED = 0.2
_BATCH_DRAWS = 1 << 21


class LeveneTrend(NamedTuple):
    statistic: float
    """The correlation between a value's distance from its group's centre and the group's number."""
    t_statistic: float
    pvalue: float


def levene_trend(
    groups: Sequence[Any],
    *,
    centre: Literal["median", "mean"] = "median",
    tail: Literal["left", "right"] = "left",
    resamples: int = 0,
    seed: int = 1,
) -> LeveneTrend:
    """Test whether the spread falls, or rises, from each group to the next.

    Parameters
    ----------
    groups
        Two or more lists of numbers. Values that are not finite are left out.
    centre
        "median" or "mean": distances are from this centre of each group.
    tail
        "left" tests for a falling spread, and "right" for a rising one.
    resamples
        Their number, for a bootstrap p-value; 0 gives Student's.
    seed
        Fixes those resamples.

    Returns
    -------
    LeveneTrend
        `statistic`, `t_statistic` and `pvalue`. They are NaN if a group has under three values. If nothing
        varies beyond rounding, p is 1.

    Examples
    --------
    >>> from elahpc.analysis import levene_trend
    >>> levene_trend([[-9, -7, 0, 8, 10], [-1, -0.5, 0, 0.5, 1]]).pvalue < 0.05
    True
    """
    for name, choice, valid in (("centre", centre, ("median", "mean")), ("tail", tail, ("left", "right"))):
        if choice not in valid:
            raise unknown(name, choice, valid)
    check_resamples(resamples)
    arrays = [np.asarray(group, dtype=float) for group in groups]
    if len(arrays) < 2 or any(array.ndim != 1 for array in arrays):
        raise InputError("the Levene trend test needs at least two groups, each a list of numbers")
    arrays = [array[np.isfinite(array)] for array in arrays]
    if min(map(len, arrays)) < MIN_RUNS:
        return LeveneTrend(np.nan, np.nan, np.nan)
    statistic, t, pvalue = (
        float(column[0]) for column in closed_form([a[None] for a in arrays], centre, tail)
    )
    if resamples and not np.isnan(statistic):
        pvalue = bootstrap_pvalue(arrays, statistic, resamples, seed, centre, tail)
    return LeveneTrend(statistic, t, pvalue)


def check_resamples(resamples: int) -> None:
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"resamples must be from 0 to {MAX_RESAMPLES:,}, not {resamples}")


def closed_form(
    groups: Sequence[np.ndarray], centre: str = "median", tail: str = "left"
) -> tuple[np.ndarray, ...]:
    """r, t and p of many tests at once. Each group is (tests, runs), with NaN for runs that are left out."""
    counts = np.array([np.count_nonzero(~np.isnan(group), axis=1) for group in groups])
    total, numbers = counts.sum(axis=0), np.arange(len(groups))[:, None]
    with np.errstate(all="ignore"):
        distances = [_distances(group, centre) for group in groups]
        scale = np.max([np.nan_to_num(group).max(axis=1) for group in distances], axis=0)[:, None]
        sums = np.array([np.nansum(group / scale, axis=1) for group in distances])
        mean, scores = sums.sum(axis=0) / total, numbers - (numbers * counts).sum(axis=0) / total
        squares = sum(np.nansum((group / scale - mean[:, None]) ** 2, axis=1) for group in distances)
        r = (scores * sums).sum(axis=0) / np.sqrt(squares * (counts * scores**2).sum(axis=0))
        r = np.where(squares > ROUNDING**2, np.clip(r, -1, 1), np.nan)
        t = r * np.sqrt((total - 2) / (1 - r**2))
    pvalues = np.where(np.isnan(r), 1.0, special.stdtr(total - 2, t if tail == "left" else -t))
    enough = counts.min(axis=0) >= MIN_RUNS
    return tuple(np.where(enough, column, np.nan) for column in (r, t, pvalues))


def _distances(group: np.ndarray, centre: str) -> np.ndarray:
    if centre == "median":
        centres = sorted_quantile(np.sort(group, axis=1), 0.5)
    else:
        centres = np.nansum(group, axis=1) / np.count_nonzero(~np.isnan(group), axis=1)
    distances = np.abs(group - centres[:, None])
    return np.where(distances <= ROUNDING * np.abs(centres[:, None]), 0.0, distances)


def bootstrap_pvalue(
    groups: Sequence[np.ndarray],
    r: float,
    resamples: int,
    seed: int,
    centre: str = "median",
    tail: str = "left",
) -> float:
    """The share of resamples of the pooled residuals whose statistic lies strictly beyond `r`."""
    total = sum(map(len, groups))
    generator, step = stream(seed, "levene", len(groups), total, 0), max(1, _BATCH_DRAWS // total)
    beyond = 0
    for start in range(0, resamples, step):
        draws = generator.integers(total, size=(min(step, resamples - start), total))
        beyond += count_beyond(groups, r, draws, centre, tail)
    return beyond / resamples


def count_beyond(groups: Sequence[np.ndarray], r: float, draws: np.ndarray, centre: str, tail: str) -> int:
    """`draws` (resamples, values) are positions among the groups' residuals, joined in their order."""
    residuals = np.concatenate([group - _trimmed_mean(group) for group in groups])
    order = np.argsort(residuals)
    ordered = residuals[order] / np.abs(residuals).max()
    edges = np.cumsum([0, *map(len, groups)])
    statistics = _resampled_statistics(ordered, np.argsort(order), draws, edges, centre == "median")
    return int(np.count_nonzero(statistics < r - ROUNDING if tail == "left" else statistics > r + ROUNDING))


def _trimmed_mean(values: np.ndarray) -> float:
    """Without the lowest and highest fifth; a value on the border counts in part."""
    edges = np.clip(np.arange(len(values) + 1), _TRIMMED * len(values), (1 - _TRIMMED) * len(values))
    return float(np.average(np.sort(values), weights=np.diff(edges)))


@kernel()
def _resampled_statistics(
    ordered: np.ndarray, ranks: np.ndarray, draws: np.ndarray, edges: np.ndarray, median: bool
) -> np.ndarray:
    """r for each row of `draws`, dealt to the groups at `edges`; NaN where all distances are equal.

    A resample is a vector of counts over the sorted residuals, so its median needs no sort.
    """
    total, statistics = len(ordered), np.empty(len(draws))
    counts = np.empty(total, np.int64)
    for resample in range(len(draws)):
        distances = squares = products = scores = score_squares = 0.0
        for group in range(len(edges) - 1):
            size, mean = edges[group + 1] - edges[group], 0.0
            counts[:] = 0
            for index in range(edges[group], edges[group + 1]):
                counts[ranks[draws[resample, index]]] += 1
            seen = lower = upper = 0
            for rank in range(total):
                seen += counts[rank]
                lower += seen <= (size - 1) // 2
                upper += seen <= size // 2
                mean += counts[rank] * ordered[rank]
            centre = (ordered[lower] + ordered[upper]) / 2 if median else mean / size
            in_group = 0.0
            for rank in range(total):
                distance = abs(ordered[rank] - centre)
                in_group += counts[rank] * distance
                squares += counts[rank] * distance * distance
            distances += in_group
            products += group * in_group
            scores += group * size
            score_squares += group * group * size
        spread = squares - distances * distances / total
        covariance = products - scores * distances / total
        r = covariance / np.sqrt(spread * (score_squares - scores * scores / total))
        statistics[resample] = r if spread > 1e-13 * squares else np.nan
    return statistics
