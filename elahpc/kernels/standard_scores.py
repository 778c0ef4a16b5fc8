"""Means and central moments in many resamples, as products of their counts with powers of centred values."""

from typing import NamedTuple

import numpy as np

from elahpc.kernels.scaling import extreme_factors

_CHUNK_VALUES = 2**16  # so that the powers stay in the cache
_WELL_CENTRED = 1e-2  # the least variance, as a share of the mean square. Four digits of the kurtosis may go.


class Scores(NamedTuple):
    """Of some lines of values. All but `z` broadcast to the shape (resamples, lines)."""

    z: np.ndarray
    """(lines, rows): the values, centred and scaled once for all resamples. All 0 if they are constant."""
    centre: np.ndarray
    """The value at which z is 0."""
    offset: np.ndarray
    """The mean of z."""
    spread: np.ndarray
    """The standard deviation of z, with the number of rows as divisor."""
    shift: np.ndarray
    deviation: np.ndarray
    """Those two in the values' own units."""
    third: np.ndarray
    fourth: np.ndarray
    """The means of these powers of the values in standard deviations from their mean."""
    off_centre: np.ndarray
    """Where a resample lies so far from the centre of z, for its own spread, that these have lost digits."""

    @property
    def mean(self) -> np.ndarray:
        return self.centre + self.shift


def _power_means(z: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(4, resamples, lines)"""
    sums = np.zeros((4, len(counts), len(z)))
    width = max(256, _CHUNK_VALUES // len(counts))
    step = max(1, _CHUNK_VALUES // min(width, z.shape[1]))
    for first in range(0, z.shape[1], width):
        weights = counts[:, first : first + width].astype(np.float64)
        for line in range(0, len(z), step):
            part = z[line : line + step, first : first + width]
            squares = part * part
            for total, power in zip(sums, (part, squares, squares * part, squares * squares), strict=True):
                total[:, line : line + step] += weights @ power.T
    return sums / counts.sum(axis=1, keepdims=True)


def standard_scores(values: np.ndarray, counts: np.ndarray, centres: np.ndarray | None = None) -> Scores:
    """`values` is (lines, rows), and `counts` (resamples, rows). `centres` are by default the lines' means.

    z lies within ±1, where neither an offset loses digits nor a power overflows.
    """
    values = np.ascontiguousarray(values)
    lows, highs = values.min(axis=1), values.max(axis=1)
    factors = extreme_factors(np.maximum(highs, -lows))
    if (factors != 1).any():
        values, lows, highs = values / factors[:, None], lows / factors, highs / factors
    centres = values.sum(axis=1) / values.shape[1] if centres is None else centres / factors
    centres = np.where(highs > lows, centres, lows)
    spans = highs - lows
    z = values - centres[:, None]
    z *= 1 / (spans + (spans == 0))[:, None]
    offset, second, third, fourth = _power_means(z, counts)
    variance = second - offset * offset
    off_centre = (variance <= _WELL_CENTRED * second + 1e-60) & (spans > 0)
    spread = np.sqrt(np.maximum(variance, 0))
    unit = (variance > 1e-60) / np.maximum(spread, 1e-30)
    mean, second, third, fourth = offset * unit, second * unit**2, third * unit**3, fourth * unit**4
    return Scores(
        z,
        centres * factors,
        offset,
        spread,
        offset * spans * factors,
        spread * spans * factors,
        third - mean * (3 * second - 2 * mean * mean),
        fourth - mean * (4 * third - mean * (6 * second - 3 * mean * mean)),
        off_centre,
    )
