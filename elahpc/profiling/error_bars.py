"""Standard errors and intervals from subsamples. Arrays have features along their last axis.

Rows are never repeated, as the bootstrap's are: that distorts whatever rests on distances or densities.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress, islice

import numpy as np
from scipy.special import ndtri, stdtrit

from elahpc.features.batch import Batch, batch_borders
from elahpc.features.selection import Selection

RESAMPLES, FEWEST_RESAMPLES = 200, 20


_USABLE = 0.75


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
    selection: Selection,
    values: np.ndarray,
    halves: np.ndarray,
    three_quarters: Callable[[list[str]], np.ndarray],
) -> np.ndarray:
    """`halves` has pairs that share no row along its first axis.

    Half of the rows vary about their sample as samples vary about the truth. That fails for noise from pairs
    of rows: every half has pairs of its own, so the difference between two disjoint halves is used instead.
    Noise from the cells of a grid is as large in a half as in the whole, so that difference is not halved.
    Where halves are too small to give a feature, `three_quarters(names)` gives it on larger subsamples, whose
    variance is a third.
    """
    if not len(halves):
        return np.full(values.shape, np.nan)
    names, noises = selection.names, np.array([feature.noise for feature in selection.features.values()])
    with np.errstate(invalid="ignore"):
        differences = (halves[::2] - halves[1::2]) / np.where(noises == "cells", np.sqrt(2), 2)
    errors = np.where(noises == "rows", _spread(halves), _spread(differences, centred=False))
    lacking = (np.isnan(errors) & np.isfinite(values)).reshape(-1, len(names)).any(axis=0)
    if lacking.any():
        larger = np.sqrt(3) * _spread(three_quarters(list(compress(names, lacking))))
        errors[..., lacking] = np.where(np.isnan(errors[..., lacking]), larger, errors[..., lacking])
    # Counts on a grid move in steps: halves that all agree do not show that a fresh sample would.
    in_steps = (noises == "cells") & [not feature.design_only for feature in selection.features.values()]
    return np.where(np.isfinite(values) & ~(in_steps & (errors <= 1e-12 * np.abs(values))), errors, np.nan)


def intervals(
    selection: Selection, values: np.ndarray, errors: np.ndarray, resamples: int, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of Student's 95 % interval, cut to the values that the feature can take.

    A share of the rows has Wilson's, which holds near 0 and 1 too.
    """
    least, most = np.transpose([feature.range for feature in selection.features.values()])
    margins = stdtrit(max(1, resamples // 2), 0.975) * errors
    low, high = np.maximum(values - margins, least), np.minimum(values + margins, most)
    if resamples and any(shares := [feature.share_of_rows for feature in selection.features.values()]):
        low[..., shares], high[..., shares] = wilson_interval(values[..., shares], rows)
    return np.minimum(low, values), np.maximum(high, values)


def wilson_interval(shares: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """At 95 %."""
    pull = ndtri(0.975) ** 2 / rows
    centre, margin = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    return np.clip((centre - margin) / (1 + pull), 0, shares), np.clip(
        (centre + margin) / (1 + pull), shares, 1
    )


def resampled_features(
    whole: Batch,
    selection: Selection,
    resamples: Iterator[np.ndarray],
    count: int,
    advance: Callable[[int], None] = lambda resamples: None,
) -> np.ndarray:
    """(count, problems, features), for that many vectors of counts."""
    values = np.empty((count, whole.shape[1], len(selection.names)))
    rows, with_result = len(whole.sample.x), int(np.count_nonzero(~np.isnan(whole.sample.y[0])))
    selection = selection.for_sample(rows, whole.dim, with_result)
    for start, stop in batch_borders(count, rows, whole.dim, len(whole.sample.y)):
        counts = np.array(list(islice(resamples, stop - start)), dtype=np.uint8)
        batch = replace(whole, counts=counts, numbers=range(start, stop), in_a_hurry=True)
        values[start:stop] = selection.compute(batch, advance).values.T
    return values
