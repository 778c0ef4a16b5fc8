"""Does y still improve at a bound?"""

from typing import NamedTuple

import numpy as np

from elahpc.profiling.answers.answer import Answer, deviations, listed, more_rows, unknown, unresolved
from elahpc.profiling.models.descent import placed, polished
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Predict
from elahpc.profiling.models.variance import draws, shares

_MOST_UNEXPLAINED = 0.6
_TENTH = 0.1
_STEPS = 30
_SLIGHT, _WORTH_KNOWING = 1e-5, 0.05  # gains
_STANDARD_ERRORS = 3.0
_CUBIC = 2.5  # the error of a cubic's gain, for noise of 1 in a single row
_MATTERS = 0.25  # of an equal share of the variance
_SIDES = ("lower", "upper")


class Bound(NamedTuple):
    """What a model says of one bound, with the other variables at its lowest point."""

    column: int
    side: int
    is_reached: bool
    """Whether that point lies at it."""
    gain: float
    """By how many standard deviations y improves over the last tenth of the range."""
    error: float
    is_as_low: bool
    """Whether y there is as low as at that point, within the model's error."""
    rise: float
    gap: float
    """The share of the range that the rows stop short of it."""


def best_at_bound(landscape: Landscape) -> Answer:
    model, points = landscape.smooth, landscape.points
    if not len(points.ordered):
        return Answer("no", f"All {points.dim} variables are labels, which have no bounds.")
    if not model.leaves_under(_MOST_UNEXPLAINED):
        return unresolved(landscape)
    bounds = sorted(_bounds(landscape), key=lambda bound: -round(bound.gain, 9))

    def named(chosen: list[Bound]) -> str:
        return listed([f"{points.names[bound.column]} ({_SIDES[bound.side]})" for bound in chosen])

    likely = [one for one in bounds if one.is_reached and one.gain > max(_SLIGHT, 1.5 * one.error)]
    sure = [
        one for one in likely if one.gain > _STANDARD_ERRORS * one.error and _has_no_rival(landscape, one)
    ]
    if seen := [bound for bound in sure if bound.gap < _TENTH]:
        others = [bound for bound in likely if bound not in seen and bound.gain > seen[0].gain / 10]
        perhaps = f"; perhaps also of {named(others)}" * bool(others)
        return Answer(
            "yes",
            f"y still improves at the bound of {named(seen)}, by up to {deviations(seen[0].gain)} "
            f"over the last tenth of the range{perhaps}.",
        )
    if sure:
        found = f"y still improves where the rows end in {named(sure)}, {sure[0].gap:.0%} short of the bound"
        return unknown(found, "rows up to the bounds")
    close = [bound for bound in bounds if bound.is_as_low]
    # If a variable matters, but hardly near the lowest point, that point could as well be at its bound.
    matters = shares(model, draws(points, 128))[1] > _MATTERS / points.dim
    felt = {bound.column for bound in bounds if bound.rise > 2 * model.error}
    doubtful = [
        bound
        for bound in close
        if bound in likely
        or bound.gain + 2 * bound.error > _WORTH_KNOWING
        or (matters[bound.column] and (bound.is_reached or bound.column not in felt))
    ]
    if doubtful:
        found = f"y may improve at the bound of {named(doubtful)}"
        return unknown(f"{found}, but a model errs by {deviations(model.error)}", more_rows(landscape))
    if close:
        most = deviations(max(0.001, *(bound.gain + 2 * bound.error for bound in close)))
        return Answer("no", f"Near a model's lowest point, y improves by under {most} towards any bound.")
    margin = np.minimum(landscape.minima.best, 1 - landscape.minima.best)[points.ordered].min()
    return Answer("no", f"A model's lowest point lies {margin:.0%} of the range or more inside every bound.")


def _bounds(landscape: Landscape) -> list[Bound]:
    model, points, best = landscape.smooth, landscape.points, landscape.minima.best
    ends = [(column, side) for column in points.ordered for side in (0, 1)]
    at = np.array([placed(best, column, side) for column, side in ends])
    inside = np.array([placed(best, column, _inward(points.levels[column], side)) for column, side in ends])
    lengths = np.abs(at - inside).sum(axis=1)

    def gains(fit: Predict) -> np.ndarray:
        return (fit(inside) - fit(at)) * _TENTH / lengths

    def rises(fit: Predict) -> np.ndarray:
        return fit(at) - fit(best)

    is_as_low = rises(model) < 2 * landscape.uncertainty(rises) + model.error / 2
    for index in np.flatnonzero(is_as_low):  # the others follow, or leaving a narrow valley would count
        inside[index] = polished(model, inside[index], np.setdiff1d(points.real, ends[index][0]), _STEPS)
    # A model that has left out the bend of a weak variable errs at its bound in all folds alike.
    errors = np.hypot(landscape.uncertainty(gains), _CUBIC * model.error / np.sqrt(len(model.target)))
    found = zip(ends, gains(model), errors, is_as_low, rises(model), strict=True)
    return [
        Bound(
            column,
            side,
            abs(best[column] - side) < 1e-6,
            gain,
            error,
            is_low,
            rise,
            abs(points.reach[column, side] - side),
        )
        for (column, side), gain, error, is_low, rise in found
    ]


def _inward(levels: np.ndarray | None, side: int) -> float:
    """A tenth of the range from an end, or the first level that is as far."""
    if levels is None:
        return abs(side - _TENTH)
    return levels[levels <= 1 - _TENTH][-1] if side else levels[levels >= _TENTH][0]


def _has_no_rival(landscape: Landscape, bound: Bound) -> bool:
    """Whether no other basin, well inside the range of the variable, is as low within the model's error."""
    model, (best, ends) = landscape.smooth, landscape.minima
    away = np.abs(ends[:, bound.column] - bound.side)
    rivals = ends[(away > _TENTH) & (away < 1 - 1e-6) & (model(ends) < model(best) + model.error)]
    between = np.linspace(rivals, best, 20)
    return bool(np.all(model(between).max(axis=0) <= model(rivals) + model.error / 4))
