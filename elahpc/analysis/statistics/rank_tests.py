"""Two-sided rank tests on many pairs of rows at once, with the methods that SciPy would choose for each.

Values that differ by rounding alone are tied. NaN is left out. A test with under two values on a side is
undefined and gives NaN; one in which everything ties gives 1.
"""

from functools import cache

import numpy as np
from scipy import special, stats

from elahpc.analysis.results.slabs import sorted_quantile
from elahpc.kernels.jit import kernel
from elahpc.rounding import ROUNDING

_BATCH_VALUES = 1 << 16  # a batch of differences stays in the processor's cache
_EXACT_PAIRS = 50
_EXACT_TIED_PAIRS = 13
_EXACT_GROUP = 8


def rounding_levels(values: np.ndarray) -> np.ndarray:
    """For each row, the difference up to which its values count as equal."""
    return ROUNDING * np.nan_to_num(sorted_quantile(np.sort(np.abs(values), axis=1), 0.5))


@kernel()
def _difference_keys(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, levels: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    """Fill `keys` (tests, replicates) with integers that sort as |difference| does; return the pairs' counts.

    A key is the difference's bits with the sign rotated to the end, so that a plain vectorised sort carries
    the signs along and no argsort is needed. Ties and NaN get the key 0.
    """
    pairs = np.zeros(len(first), np.int64)
    differences = np.empty(values.shape[1])
    bits = differences.view(np.uint64)
    for test in range(len(first)):
        left, right, level, row = values[first[test]], values[second[test]], levels[test], keys[test]
        count = 0
        for i in range(len(differences)):
            difference = left[i] - right[i]
            count += difference == difference
            differences[i] = difference if abs(difference) > level else 0.0
        for i in range(len(differences)):
            row[i] = (bits[i] << np.uint64(1)) | (bits[i] >> np.uint64(63))
        pairs[test] = count
    return pairs


@kernel()
def _signed_rank_sums(keys: np.ndarray, levels: np.ndarray, pairs: np.ndarray, sums: np.ndarray) -> None:
    """From sorted keys, fill `sums` (tests, 4): non-zero differences, rank sum of the negative, Σ(t³ - t), p.

    p is set only for tests with few pairs: the exact one, from counting sign patterns by their rank sum.
    """
    bits = np.empty(keys.shape[1], np.uint64)
    sizes = bits.view(np.float64)
    patterns = np.empty(_EXACT_TIED_PAIRS * (_EXACT_TIED_PAIRS + 1) + 1)
    for test in range(len(keys)):
        row, level, few = keys[test], levels[test], pairs[test] <= _EXACT_TIED_PAIRS
        zeros = 0
        for i in range(len(row)):
            bits[i] = row[i] >> np.uint64(1)
            zeros += row[i] == 0
        if few:
            patterns[:] = 0.0
            patterns[0] = 1.0
        start, doubled_sum, ties = zeros, 0, 0.0
        while start < len(row):
            stop, negatives = start + 1, int(row[start] & np.uint64(1) != 0)
            while stop < len(row) and sizes[stop] - sizes[start] <= level:
                negatives += row[stop] & np.uint64(1) != 0
                stop += 1
            doubled_rank, tied = start + stop + 1 - 2 * zeros, stop - start
            doubled_sum += negatives * doubled_rank
            if tied > 1:
                ties += float(tied) ** 3 - tied
            for _ in range(tied if few else 0):
                for total in range(len(patterns) - 1, doubled_rank - 1, -1):
                    patterns[total] += patterns[total - doubled_rank]
            start = stop
        count, tail = len(row) - zeros, 0.0
        for total in range(min(doubled_sum, count * (count + 1) - doubled_sum) + 1 if few else 0):
            tail += patterns[total] / 2.0**count
        sums[test, 0], sums[test, 1], sums[test, 2], sums[test, 3] = count, doubled_sum / 2, ties, 2 * tail


@cache
def _signed_rank_distribution() -> np.ndarray:
    """[count, s]: the chance of a rank sum up to s among `count` untied differences."""
    chances = np.zeros((_EXACT_PAIRS + 1, _EXACT_PAIRS * (_EXACT_PAIRS + 1) // 2 + 1))
    chances[0, 0] = 1
    for rank in range(1, _EXACT_PAIRS + 1):
        chances[rank] = chances[rank - 1] / 2
        chances[rank, rank:] += chances[rank - 1, :-rank] / 2
    return chances.cumsum(axis=1)


def signed_rank_pvalues(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`scipy.stats.wilcoxon(values[i], values[j]).pvalue` for each i of `first` and j of `second`."""
    row_levels = rounding_levels(values)
    levels = np.maximum(row_levels[first], row_levels[second])
    pairs, sums = np.empty(len(first), np.int64), np.empty((len(first), 4))
    step = max(1, _BATCH_VALUES // values.shape[1])
    buffer = np.empty((step, values.shape[1]), np.uint64)
    for start in range(0, len(first), step):
        batch = slice(start, start + step)
        keys = buffer[: len(first[batch])]
        pairs[batch] = _difference_keys(values, first[batch], second[batch], levels[batch], keys)
        keys.sort(axis=1)
        _signed_rank_sums(keys, levels[batch], pairs[batch], sums[batch])
    counts, rank_sums, ties, counted = sums.T
    smaller = np.minimum(rank_sums, counts * (counts + 1) / 2 - rank_sums)
    variances = (counts * (counts + 1) * (2 * counts + 1) - ties / 2) / 24
    pvalues = _normal_pvalues(counts * (counts + 1) / 4 - smaller, variances)
    exact = (pairs <= _EXACT_PAIRS) & (counts == pairs) & (ties == 0)
    pvalues[exact] = 2 * _signed_rank_distribution()[pairs[exact], smaller[exact].astype(int)]
    pvalues = np.where(pairs <= _EXACT_TIED_PAIRS, counted, pvalues)
    return np.where(pairs > 1, np.minimum(pvalues, 1.0), np.nan)


@kernel()
def _merge_ranks(
    ordered: np.ndarray, counts: np.ndarray, levels: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """(2, tests): Mann and Whitney's U and Σ(t³ - t), by merging rows that were sorted once."""
    sums = np.empty((2, len(first)))
    for test in range(len(first)):
        left, right = (
            ordered[first[test], : counts[first[test]]],
            ordered[second[test], : counts[second[test]]],
        )
        level = max(levels[first[test]], levels[second[test]])
        i, j, wins, ties = 0, 0, 0.0, 0.0
        while i < len(left) or j < len(right):
            limit = min(left[i] if i < len(left) else np.inf, right[j] if j < len(right) else np.inf) + level
            i_start, j_start = i, j
            while i < len(left) and left[i] <= limit:
                i += 1
            while j < len(right) and right[j] <= limit:
                j += 1
            tied = float(i - i_start + j - j_start)
            wins += (i - i_start) * (j + j_start) / 2
            ties += tied * tied * tied - tied
        sums[0, test], sums[1, test] = wins, ties
    return sums


def _rank_sums(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    wins, ties = _merge_ranks(np.sort(values, axis=1), counts, rounding_levels(values), first, second)
    return counts[first].astype(float), counts[second].astype(float), wins, ties


def superiorities(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The chance that a value of one row exceeds a value of the other, ties counting half."""
    left, right, wins, _ = _rank_sums(values, first, second)
    return wins / np.where(left * right > 0, left * right, np.nan)


def rank_sum_pvalues(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`scipy.stats.mannwhitneyu(values[i], values[j]).pvalue` for each i of `first` and j of `second`."""
    left, right, wins, ties = _rank_sums(values, first, second)
    total, smaller = left + right, np.minimum(left, right)
    variances = left * right / 12 * (total + 1 - ties / np.maximum(total * (total - 1), 1))
    pvalues = _normal_pvalues(np.abs(wins - left * right / 2) - 0.5, variances)
    exact = (smaller > 1) & (smaller <= _EXACT_GROUP) & (ties == 0)
    for sizes in np.unique(np.column_stack([left, right])[exact], axis=0).astype(int):
        tests = exact & (left == sizes[0]) & (right == sizes[1])
        sides = (
            np.sort(values[rows[tests]])[:, :size] for rows, size in zip((first, second), sizes, strict=True)
        )
        pvalues[tests] = stats.mannwhitneyu(*sides, axis=1, method="exact").pvalue
    return np.where(smaller > 1, np.minimum(pvalues, 1.0), np.nan)


def _normal_pvalues(distances: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return 2 * special.ndtr(-distances / np.sqrt(np.where(variances > 0, variances, np.inf)))
