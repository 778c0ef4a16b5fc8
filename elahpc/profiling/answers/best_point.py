"""Does y still improve at a bound?"""

import numpy as np

from elahpc.profiling.answers.answer import Answer, listed, more_rows, unknown, unresolved
from elahpc.profiling.models.descent import placed
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Predict
from elahpc.profiling.models.variance import draws, shares

_MOST_UNEXPLAINED = 0.6
_INWARD = 0.02
# Slopes are in standard deviations of y over the range of a variable.
_SLIGHT, _WORTH_KNOWING = 0.02, 0.5
_STANDARD_ERRORS = 3.0
_CUBIC = 30  # the error of a cubic's slope at an end, for a unit of noise in one row
_MATTERS = 0.25  # of an equal share of the variance
_SHORT_OF_THE_BOUND = 0.1
_SIDES = ("lower", "upper")


def best_at_bound(landscape: Landscape) -> Answer:
    """By the model's slope at each bound, with the other variables at its lowest point."""
    model, points = landscape.smooth, landscape.points
    if not len(points.ordered):
        return Answer("no", f"All {points.dim} variables are labels, which have no bounds.")
    if model.unexplained > _MOST_UNEXPLAINED:
        return unresolved(landscape)
    best = landscape.minima.best
    ends = [(column, side) for column in points.ordered for side in (0, 1)]
    inward = [_inward(points.levels[column], side) for column, side in ends]
    at = np.array([placed(best, column, side) for column, side in ends])
    inside = np.array([placed(best, column, value) for (column, _), value in zip(ends, inward, strict=True)])
    lengths = np.abs(at - inside).sum(axis=1)

    def slopes_of(fit: Predict) -> np.ndarray:
        """Positive where y improves outwards."""
        return (fit(inside) - fit(at)) / lengths

    slopes, rises = slopes_of(model), model(at) - model(best)
    errors = np.hypot(landscape.uncertainty(slopes_of), _CUBIC * model.error / np.sqrt(len(model.target)))
    is_there = np.array([abs(best[column] - side) < 1e-6 for column, side in ends])
    sure = is_there & (slopes > np.maximum(_SLIGHT, _STANDARD_ERRORS * errors))
    sure[sure] = [_has_no_rival(landscape, *ends[index]) for index in np.flatnonzero(sure)]

    def named(chosen: np.ndarray) -> str:
        steepest = [ends[index] for index in np.argsort(-slopes.round(9), kind="stable") if chosen[index]]
        return listed([f"{points.names[column]} ({_SIDES[side]})" for column, side in steepest])

    gaps = np.array([abs(points.reach[column, side] - side) for column, side in ends])
    if (reached := sure & (gaps < _SHORT_OF_THE_BOUND)).any():
        return Answer(
            "yes",
            f"y still improves at the bound of {named(reached)}, by up to {slopes[reached].max() / 10:.2g} "
            "standard deviations over a tenth of the range.",
        )
    if sure.any():
        found = (
            f"y still improves where the rows end in {named(sure)}, {gaps[sure].max():.0%} short of the bound"
        )
        return unknown(found, "rows up to the bounds")
    is_close = rises < 1e-9 + 2 * landscape.uncertainty(lambda fit: fit(at) - fit(best)) + model.error / 2
    doubtful = is_close & (slopes + 2 * errors > _WORTH_KNOWING) | is_there & (
        slopes > np.maximum(_SLIGHT, 1.5 * errors)
    )
    # Where a variable matters, but not near the lowest point, that point could as well be at its bound.
    matters = np.repeat(shares(model, draws(points, 128))[1, points.ordered], 2) > _MATTERS / points.dim
    doubtful |= is_close & matters & (np.repeat(rises.reshape(-1, 2).max(axis=1), 2) < 2 * model.error)
    if doubtful.any():
        found = f"y may improve at the bound of {named(doubtful)}, but a model's error is {model.error:.2g} standard deviations"
        return unknown(found, more_rows(landscape))
    if is_close.all() or is_there.any():
        return Answer(
            "no",
            f"At a model's lowest point y improves at no bound by {max(_SLIGHT, (slopes + 2 * errors)[is_close].max()) / 10:.1g} standard deviations over a tenth of the range.",
        )
    margin = np.minimum(best, 1 - best)[points.ordered].min()
    return Answer("no", f"A model's lowest point lies {margin:.0%} of the range or more inside every bound.")


def _inward(levels: np.ndarray | None, side: int) -> float:
    return abs(side - _INWARD) if levels is None else levels[-2 if side else 1]


def _has_no_rival(landscape: Landscape, column: int, side: int) -> bool:
    """Whether every minimum of the model that is as low, within its error, lies towards that bound too."""
    model, (best, ends) = landscape.smooth, landscape.minima
    away = np.abs(ends[:, column] - side)
    rivals = ends[(away > 0.1) & (away < 1 - 1e-6)]
    rivals = rivals[model(rivals) < model(best) + model.error]
    if not len(rivals):
        return True
    between = np.linspace(rivals, best, 20)
    return bool(np.all(model(between).max(axis=0) <= model(rivals) + model.error / 4))
