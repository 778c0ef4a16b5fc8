"""A Gaussian kernel density of sorted values, as R estimates it, and its peaks."""

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.order_statistics import quantile
from elahpc.kernels.scaling import extreme_factors
from elahpc.kernels.simd.count_vectors import pointer

_NODES = 512
_ROOT_2PI = np.sqrt(2 * np.pi)


@kernel(_nrt=False)
def _add_pairs(counts: np.ndarray, pairs: np.ndarray) -> None:
    for first in range(len(counts)):
        later = pointer(counts, first)
        for lag in range((len(counts) - first) * (later[0] > 0)):
            pairs[lag] += later[0] * later[lag]


def _pairs_by_lag(rising: np.ndarray, width: float) -> np.ndarray:
    """How many ordered pairs of rows lie 0, 1, 2, ... bins apart."""
    bins = np.trunc(rising / width)
    counts = np.bincount((bins - bins[0]).astype(np.int64)).astype(np.float64)
    _add_pairs(counts, pairs := np.zeros(len(counts)))
    pairs[1:] *= 2
    return pairs


@kernel(_nrt=False)
def _roughness(pairs: np.ndarray, order: int, pilot: float) -> float:
    """An estimate of the integral of the density times its 4th or 6th derivative."""
    total = 0.0
    for lag in range(int(min(len(pairs), 14 * pilot + 1))):  # further on, the terms are lost in rounding
        u = (lag / pilot) ** 2
        hermite = (u - 6) * u + 3 if order == 4 else ((u - 15) * u + 45) * u - 15
        total += pairs[lag] * hermite * np.exp(-u / 2)
    return total / pilot ** (order + 1)


@kernel(_nrt=False)
def _excess(h: float, pairs: np.ndarray, rows: int, ratio: float) -> float:
    """Sheather and Jones's equation, whose root is the bandwidth."""
    pilot = 1.357 * ratio ** (1 / 7) * h ** (5 / 7)
    return (2 * np.sqrt(np.pi) * rows * _roughness(pairs, 4, pilot)) ** -0.2 - h


def bandwidth(rising: np.ndarray) -> float:
    """Sheather and Jones's, binned as in R's `bw.SJ`; NaN if there is none. Works in units of one bin."""
    from scipy.optimize import brentq  # slow to import

    n, width = len(rising), 1.01 * (rising[-1] - rising[0]) / 1000
    quartiles = quantile(rising, 0.75) - quantile(rising, 0.25)
    if not quartiles > 1e-40 * width > 0:
        return np.nan
    spread = min(np.std((rising - rising[0]) / width, ddof=1), quartiles / width / 1.349)
    pairs = _pairs_by_lag(rising, width) / (n * (n - 1) * _ROOT_2PI)
    fourth = _roughness(pairs, 4, 1.24 * spread * n ** (-1 / 7))
    ratio = np.float64(fourth) / -_roughness(pairs, 6, 1.23 * spread * n ** (-1 / 9))
    high = 1.144 * spread * n**-0.2
    low = high / 10
    for step in range(100 if ratio > 0 else 0):
        if _excess(low, pairs, n, ratio) * _excess(high, pairs, n, ratio) <= 0:
            return width * brentq(_excess, low, high, (pairs, n, ratio), xtol=1e-10 * low)
        low, high = (low / 1.2, high) if step % 2 else (low, high * 1.2)
    return np.nan


def density(rising: np.ndarray, h: float) -> tuple[np.ndarray, float]:
    """R's binned Gaussian estimate at 512 points, and their spacing, both for y in units of `h`."""
    y = (rising - rising[0]) / h
    nodes, gap = np.linspace(-7, y[-1] + 7, _NODES, retstep=True)
    indices = (y + 7) / gap
    left = np.minimum(indices.astype(np.int64), _NODES - 2)
    to_right = np.bincount(left, indices - left, _NODES)
    masses = np.bincount(left, minlength=_NODES) - to_right + np.roll(to_right, 1)
    reach = min(_NODES - 1, int(12 / gap))  # beyond it, R's Fourier transform leaves only rounding noise
    bell = np.exp(-((np.arange(-reach, reach + 1) * gap) ** 2) / 2) / (_ROOT_2PI * len(y))
    smooth = np.convolve(masses, bell)[reach : reach + _NODES]
    points, spacing = np.linspace(-3, y[-1] + 3, _NODES, retstep=True)
    return np.interp(points, nodes, smooth), float(spacing)


def count_peaks(rising: np.ndarray) -> float:
    rising = rising / extreme_factors(max(rising[-1], -rising[0]))
    if np.isnan(h := bandwidth(rising)):
        return np.nan
    heights, spacing = density(rising, h)
    inner = heights[1:-1]
    valleys = (inner < heights[:-2]) & ((inner < heights[2:]) | (inner == 0))
    starts = np.append(0, 1 + np.flatnonzero(valleys))
    lengths = np.diff(starts, append=_NODES)
    return np.sum(np.add.reduceat(heights, starts) / lengths * (lengths - 1) * spacing > 0.01)


def count_peaks_as_pflacco(rising: np.ndarray) -> float:
    """With Scott's bandwidth. The stretch between two valleys counts if its mean density plus its width,
    both in the units of y, is over 0.1."""
    size = max(rising[-1], -rising[0]) or 1.0
    if not (h := np.std(rising / size, ddof=1) * len(rising) ** -0.2):
        return np.nan
    y, heights = (rising / size - rising[0] / size) / h, np.zeros(_NODES)
    points, spacing = np.linspace(-3, y[-1] + 3, _NODES, retstep=True)
    for first in range(0, len(y), _NODES):
        heights += np.exp(-((y[first : first + _NODES, None] - points) ** 2) / 2).sum(axis=0)
    inner = heights[1:-2]
    starts = np.append(0, 1 + np.flatnonzero((inner < heights[:-3]) & (inner < heights[2:-1])))
    lasts = np.append(starts[1:], _NODES) - 1
    means = (np.add.reduceat(heights, starts) - heights[lasts]) / np.maximum(1, lasts - starts)
    with np.errstate(over="ignore"):
        masses = means / (_ROOT_2PI * len(y) * h) / size + (lasts - starts) * spacing * h * size
    return np.sum((masses > 0.1) & (lasts > starts))
