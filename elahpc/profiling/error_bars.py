"""Standard errors and intervals from subsamples. Arrays have features along their last axis.

Rows are never repeated, as the bootstrap's are: that distorts whatever rests on distances or densities.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
from scipy.special import stdtrit

from elahpc.features.catalogue import FAMILY_OF
from elahpc.features.sample import Replicate
from elahpc.features.selection import Selection

RESAMPLES, FEWEST_RESAMPLES = 200, 20

BY_PAIRS = ("disp", "ela_level", "ic", "nbc")
"""Families whose noise comes from pairs of rows. Every half draws those again, so the spread of halves is the
noise at half the size, and the difference between two that share no row is the better guide."""

_USABLE = 0.75
_RANGES = {
    r"r2_.*|.*adj_r2": (-np.inf, 1),
    r"fdc|nbc\..*\.cor": (-1, 1),
    r"cn|dispersion_.*|pca\..*|ela_level\.mmce.*|ic\.(h\.max|m0)": (0, 1),
    r"kurtosis|.*(max_by_min|cond|number_of_peaks)": (1, np.inf),
    r"beta_.*|.*coef\.m(in|ax)|(disp\.ratio|ela_level|nbc|ic\.eps\.max).*": (0, np.inf),
    r"ela_distr\.kurtosis": (-2, np.inf),
}
_UNBOUNDED = (-np.inf, np.inf)


def _spread(values: np.ndarray, centred: bool = True) -> np.ndarray:
    """The root mean square along the first axis, over finite values; NaN where too few are."""
    finite = np.isfinite(values)
    counts = finite.sum(axis=0)
    with np.errstate(all="ignore"):
        if centred:
            values = values - np.sum(values, axis=0, where=finite) / counts
        spread = np.hypot.reduce(np.where(finite, values, 0), axis=0) / np.sqrt(counts - centred)
    return np.where(counts >= max(2, _USABLE * len(values)), spread, np.nan)


def standard_errors(
    names: Sequence[str],
    values: np.ndarray,
    halves: np.ndarray,
    three_quarters: Callable[[list[str]], np.ndarray],
) -> np.ndarray:
    """`halves` has pairs that share no row along its first axis.

    Half of the rows vary about their sample as samples vary about the truth. Where halves are too small to
    give a feature, `three_quarters(names)` gives it on larger subsamples, whose variance is a third.
    """
    if not len(halves):
        return np.full(values.shape, np.nan)
    by_pairs = [name in FAMILY_OF and FAMILY_OF[name].name in BY_PAIRS for name in names]
    with np.errstate(invalid="ignore"):
        differences = (halves[::2] - halves[1::2]) / 2
    errors = np.where(by_pairs, _spread(differences, centred=False), _spread(halves))
    lacking = (np.isnan(errors) & np.isfinite(values)).reshape(-1, len(names)).any(axis=0)
    if lacking.any():
        larger = np.sqrt(3) * _spread(three_quarters(list(compress(names, lacking))))
        errors[..., lacking] = np.where(np.isnan(errors[..., lacking]), larger, errors[..., lacking])
    return np.where(np.isfinite(values), errors, np.nan)


def _range(name: str) -> tuple[float, float]:
    fitting = (ends for pattern, ends in _RANGES.items() if name in FAMILY_OF and re.fullmatch(pattern, name))
    return next(fitting, _UNBOUNDED)


def intervals(
    names: Sequence[str], values: np.ndarray, errors: np.ndarray, resamples: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of Student's 95 % interval, cut to the values that the feature can take."""
    least, most = np.transpose([_range(name) for name in names])
    margins = stdtrit(max(1, resamples // 2), 0.975) * errors
    low, high = np.maximum(values - margins, least), np.minimum(values + margins, most)
    return np.minimum(low, values), np.maximum(high, values)


def resampled_features(
    whole: Replicate, selection: Selection, resamples: Iterable[np.ndarray]
) -> Iterator[np.ndarray]:
    """(problems, features) for each vector of counts."""
    for number, counts in enumerate(resamples):
        yield selection.compute(Replicate(whole.sample, counts, whole.seed, number, whole.scale_y)).values.T
