"""Highest values of y that are probably no results, but a penalty or a code for a failed run."""

import numpy as np

_PENALTY_GAP = 1e4
_REPEATED_PENALTY_GAP = 10
_FEWEST_CODES, _COMPARED = 3, 5


def penalty(y: np.ndarray) -> float | None:
    """The lowest of the top values, if a wide gap separates them from the rest."""
    if not len(y):
        return None
    levels, counts = np.unique(y / 2, return_counts=True)  # halved, so that no difference overflows
    below = np.cumsum(counts)[:-1]
    with np.errstate(all="ignore"):
        gaps = np.diff(levels) / (levels[:-1] - levels[0])
    wide = gaps > _PENALTY_GAP
    if len(gaps) and (counts[-1] > 1 or f"{abs(2 * levels[-1]):.0f}".strip("9") in ("", "1")):
        wide[-1] |= gaps[-1] > _REPEATED_PENALTY_GAP
    wide &= (np.arange(len(gaps)) >= 4) & (below >= np.where(below + counts[1:] == len(y), 0, len(y) / 2))
    return float(2 * levels[np.argmax(wide) + 1]) if wide.any() else None


def failure_code(y: np.ndarray) -> float | None:
    """The top value, if it is a whole number that repeats and stands apart, while others hardly repeat.

    It stands apart by its sign, or by a gap. A function that is cut off at some value comes close to it.
    """
    levels, counts = np.unique(y, return_counts=True)
    if len(levels) <= 2 * _COMPARED or counts[-1] < _FEWEST_CODES * counts[-2 - _COMPARED : -1].max():
        return None
    top, below, further = levels[[-1, -2, -2 - _COMPARED]] / 2
    stands_apart = top > 0 > below or top - below > 2 * (below - further)
    return float(levels[-1]) if stands_apart and not levels[-1] % 1 else None
