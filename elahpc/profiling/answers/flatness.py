"""Is a real share of the box flat? Without noise, rows there have equal y; with it, y has no trend there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from elahpc.profiling.answers.answer import Answer, more_rows, percent, unknown, unresolved
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.linear import Expansion, pursuit
from elahpc.profiling.models.model import Model
from elahpc.profiling.models.terms import Terms

_REAL_SHARE, _FEWEST_ROWS = 0.05, 4
_NEARLY_ALL = 0.9
_ON_A_GRID = 0.5  # where a variable that does nothing makes neighbours equal too
_STANDARD_ERRORS = 3.0
_MAYBE_STEPS, _STEPS = 0.004, 0.05  # the chance that two rows have the same y
_STRETCHES, _SHORTEST_STRETCH = (0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7), 10
_TREND = 2.5  # standard errors
_LOPSIDED = 2.5
_KINK = 5  # beside a plateau y is this many times as steep; at the bottom of a parabola, about 3
_NEARLY, _NEARLY_FLAT = 0.002, 0.3  # of the range of y; of the points
_MOST_UNEXPLAINED = 0.8
_JUMPS = (0.002, 0.4)  # what a model may leave of a staircase

_NUDGE = "running 20 of the points again, each moved by a thousandth of the box,"


def plateaus(landscape: Landscape) -> Answer:
    """The first test that says yes counts, or else the first that is in doubt."""
    doubt = None
    for test in (_by_equal_values, _by_steps, _by_trend):
        if (found := test(landscape)) and found.answer == "yes":
            return found
        doubt = doubt or found
    return doubt or Answer("no", f"{_equal_neighbours(landscape)}, and a model of y has no flat part.")


def _equal_neighbours(landscape: Landscape) -> str:
    nearest = landscape.points.nearest
    count = np.sum(landscape.y[: len(nearest)] == landscape.y[nearest])
    return f"{count:,} of {len(nearest):,} points have exactly the y of their nearest neighbour"


def _by_equal_values(landscape: Landscape) -> Answer | None:
    """Rounding makes equal values too, but then neighbours have the next value about as often."""
    points = landscape.points
    _, ranks, counts = np.unique(landscape.y, return_inverse=True, return_counts=True)
    own, beside = ranks[: len(points.nearest)], ranks[points.nearest]
    commonest = np.argmax(counts)
    share, next_to_it = counts[commonest] / len(ranks), np.pad(counts, 1)[[commonest, commonest + 2]].max()
    chance = np.sum(counts * (counts - 1)) / len(ranks) / (len(ranks) - 1)
    equal, adjacent = np.mean(own == beside), np.mean(np.abs(own - beside) == 1) / 2

    def is_beyond(hits: np.ndarray, expected: float) -> bool:
        """Two rows are often each other's nearest, so that only half count as independent."""
        spread = np.sqrt(2 * max(expected * (1 - expected), 1 / len(hits)) / len(hits))
        return bool(hits.mean() > expected + _STANDARD_ERRORS * spread)

    def is_predicted() -> bool:
        return len(points.real) > 0 and landscape.best.leaves_under(_MOST_UNEXPLAINED)

    stands_out = share >= _REAL_SHARE and counts[commonest] >= max(_FEWEST_ROWS, 3 * next_to_it)
    one_value = f"{percent(share)} of the points have exactly the same y"
    if stands_out and (
        share >= _NEARLY_ALL or is_beyond(beside[own == commonest] == commonest, share) or is_predicted()
    ):
        best = ", the best one" if commonest == 0 else ", the worst one" * int(commonest == len(counts) - 1)
        return Answer("yes", f"{one_value}{best}.")
    neighbours = _equal_neighbours(landscape)
    is_common = equal - adjacent >= max(adjacent, _REAL_SHARE if len(points.real) else _ON_A_GRID)
    if is_common and is_beyond(own == beside, max(chance, adjacent)):
        return Answer("yes", f"{neighbours}.")
    few_values = f"y has only {len(counts):,} values at {len(ranks):,} points"
    if not len(points.real):
        if equal >= _REAL_SHARE or stands_out:
            return unknown(neighbours, "rows between these levels, or without the variables that do nothing,")
    elif chance >= _STEPS and is_predicted():
        return Answer("yes", f"{few_values}, so the box consists of flat steps.")
    elif stands_out:
        return unknown(f"{one_value}, but they are scattered", _NUDGE)
    elif chance >= _MAYBE_STEPS and len(ranks) - len(counts) >= _FEWEST_ROWS:
        return unknown(f"{few_values}: steps narrower than their spacing, or rounding", _NUDGE)
    return None


def _by_trend(landscape: Landscape) -> Answer | None:
    """Under noise, a plateau is a stretch of the points over which y does not rise."""
    model, quadratic = landscape.best, landscape.quadratic
    if not model.leaves_under(_MOST_UNEXPLAINED):
        return unresolved(landscape)
    is_quadratic = quadratic and quadratic.scale.is_raw and quadratic.unexplained < 1.1 * model.unexplained
    if is_quadratic or not len(landscape.points.real):
        return None
    order = np.argsort(model.held_out, kind="stable")
    level = list(_level_stretches(landscape.modelled[order]))
    sure = [one.share for one in level if one.beside > _KINK * (abs(one.slope) + 2 * one.error)]
    possible = [one.share for one in level if one.beside > _KINK * max(one.slope, 1.5 * one.error)]
    polynomials = [
        other.unexplained
        for other in landscape.models
        if isinstance(other.fits[0], Expansion) and other.scale.is_raw
    ]
    if sure and min(polynomials) > 1.1 * model.unexplained:
        return Answer(
            "yes", f"Over about {max(sure):.0%} of the points y has no trend, and beside them it has."
        )
    if possible:
        return unknown(
            f"Over {max(possible):.0%} of the points y changes by less than its scatter", more_rows(landscape)
        )
    if (worst := np.mean(landscape.y.max() - landscape.y < _NEARLY * np.ptp(landscape.y))) > _NEARLY_FLAT:
        return unknown(
            f"{percent(worst)} of the points have nearly the worst y, but not exactly",
            "rounding y to the digits that count",
        )
    return None


def _by_steps(landscape: Landscape) -> Answer | None:
    """Steps along the variables show in no two equal y, if there is noise or there are many variables."""
    points, smooth = landscape.points, landscape.smooth

    def fitted(terms: Terms) -> Model:
        return pursuit("steps", points, terms, landscape.modelled, [smooth.scale])[0]

    def miss(model: Model) -> float:
        """Not squared, or the few rows beside a jump would decide it."""
        return float(np.mean(np.abs(model.target - model.held_out)))

    if not len(points.real) or not _JUMPS[0] < smooth.unexplained < _JUMPS[1]:
        return None
    if (missed := miss(fitted(steps := Terms.steps(points)))) > miss(smooth) and landscape.best is smooth:
        return None
    found = (
        f"model of flat steps misses y by {missed:.2g} standard deviations, and the best smooth one by "
        f"{miss(smooth):.2g}"
    )
    with_slopes = steps.joined(Terms.single(points, 2, waves=False))
    if missed < 0.8 * miss(smooth) and missed < 1.1 * miss(fitted(with_slopes)):
        return Answer("yes", f"A {found}.")
    return unknown(f"y seems to jump: a {found}", _NUDGE)


class Stretch(NamedTuple):
    """Consecutive points, in the order of a model that has not seen them."""

    share: float
    slope: float
    """Of y, over that order."""
    error: float
    beside: float
    """The slope just before or after, whichever is less."""


def _level_stretches(y: np.ndarray) -> Iterator[Stretch]:
    def slope(part: np.ndarray) -> float:
        return float(np.polyfit(np.arange(len(part)), part, 1)[0])

    side = len(y) // 5
    for share in _STRETCHES:
        if min(size := int(share * len(y)), side) < _SHORTEST_STRETCH:
            continue
        for start in np.linspace(0, len(y) - size, round(2 / share)).astype(int):
            part, sides = y[start : start + size], (y[max(0, start - side) : start], y[start + size :][:side])
            own, beside = slope(part), [slope(one) for one in sides if len(one) == side]
            error = np.std(part - own * np.arange(size)) * np.sqrt(12 / size**3)
            if own < _TREND * error and _is_like_noise(part):
                yield Stretch(share, own, error, min(beside, default=0))


def _is_like_noise(part: np.ndarray) -> bool:
    """The foot of a steep function looks flat beside the rest, but keeps its order and is lopsided."""
    low, middle, high = np.quantile(part, [0.1, 0.5, 0.9])
    if low == high:
        return True
    is_even = max(high - middle, middle - low) < _LOPSIDED * min(high - middle, middle - low)
    return is_even and spearmanr(part, np.arange(len(part))).statistic < _TREND / np.sqrt(len(part))
