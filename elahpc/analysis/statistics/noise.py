"""The sampling noise in the mean of a sample's replicates, and a test of differences against it.

Independent runs average their noise away. Resamples do not: they all inherit the error of their one sample,
so their mean stays as uncertain as the sample's own value, however many there are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from elahpc.rounding import ROUNDING

LEVEL = 0.01
"""An effect size is reported only where a test at this level finds the effect."""

_LEAST_SHARE = 1e-14  # of two variances, under which the variance of their difference is rounding


def sample_noise(inventory: pd.DataFrame) -> np.ndarray:
    """The variance between fresh samples, over that between one sample's replicates."""
    return np.where(inventory["shared_noise"] > 0, inventory["shared_noise"], 1.0)


def mean_noise(inventory: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """The variance of the mean of `counts` replicates, over that between the replicates."""
    return inventory["shared_noise"].to_numpy() + 1 / np.maximum(counts, 1)


@dataclass(frozen=True, eq=False)
class Means:
    """The mean of each row's finite replicates, and its noise."""

    means: np.ndarray
    counts: np.ndarray
    deviations: np.ndarray
    """The standard deviation of the replicates."""
    errors: np.ndarray
    """The standard error of each mean; NaN for a single value."""
    patterns: np.ndarray
    """(rows, replicates): the deviations, with length 1 or 0. Their products are correlations."""

    @classmethod
    def of(cls, values: np.ndarray, inventory: pd.DataFrame) -> Self:
        is_gap = np.isnan(values)
        counts, patterns = values.shape[1] - is_gap.sum(axis=1), np.where(is_gap, 0.0, values)
        sizes = np.maximum(patterns.max(axis=1), -patterns.min(axis=1))
        patterns /= np.where(sizes > 0, sizes, 1.0)[:, None]  # so that no square overflows
        means = patterns.sum(axis=1) / np.where(counts, counts, np.nan)
        patterns -= means[:, None]
        patterns[is_gap] = 0.0
        lengths = np.sqrt(np.einsum("pr,pr->p", patterns, patterns))
        lengths[lengths <= ROUNDING * np.sqrt(counts) * np.abs(means)] = 0.0
        patterns /= np.where(lengths > 0, lengths, np.inf)[:, None]
        deviations = sizes * lengths / np.sqrt(np.where(counts > 1, counts - 1, np.nan))
        return cls(
            means * sizes, counts, deviations, deviations * np.sqrt(mean_noise(inventory, counts)), patterns
        )

    def correlations(self, rows: np.ndarray, pairing: np.ndarray) -> np.ndarray:
        """Between the noise of these rows. Unless they are known to be paired, only a negative one counts."""
        found = self.patterns[rows] @ self.patterns[rows].T
        is_paired = (pairing[:, None] == pairing) & (pairing >= 0)
        return np.where(is_paired, found, np.minimum(found, 0))


def difference_errors(first: np.ndarray, second: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """The standard error of a difference, from those of its two sides."""
    both = np.hypot(first, second)
    unit = np.where(both > 0, both, 1.0)
    return both * np.sqrt(np.maximum(1 - 2 * correlations * (first / unit) * (second / unit), _LEAST_SHARE))


def difference_pvalues(
    found: Means, rows: np.ndarray, pairing: np.ndarray, estimates: np.ndarray | None = None
) -> np.ndarray:
    """For each pair of `rows`, in the order of `triu_indices`: the difference of their means against its
    standard error. Without two values on each side it is NaN.

    The mean of resamples is steadier than the sample's own value, but has a bias that changes with the size.
    With `estimates`, a difference therefore counts only as far as those show it too.
    """
    pairs = np.triu_indices(len(rows), 1)
    first, second = rows[np.array(pairs)]
    correlations = found.correlations(rows, pairing[rows])[pairs]
    errors = difference_errors(found.errors[first], found.errors[second], correlations)
    gaps = np.abs(signed := found.means[first] - found.means[second])
    if estimates is not None:
        with np.errstate(invalid="ignore"):
            gaps = np.fmin(gaps, np.sign(signed) * (estimates[first] - estimates[second]))
    gaps[gaps <= ROUNDING * np.abs(found.means[first])] = 0
    counts = np.minimum(found.counts[first], found.counts[second])
    with np.errstate(divide="ignore", invalid="ignore"):
        pvalues = np.where(gaps > 0, 2 * special.stdtr(np.maximum(counts - 1, 1), -gaps / errors), 1.0)
    # A count that never varied may still do so: all that is seen is that it always fell on one side.
    pvalues = np.where(errors > 0, pvalues, np.maximum(pvalues, 0.5 ** (counts - 1)))
    return np.where(counts > 1, pvalues, np.nan)
