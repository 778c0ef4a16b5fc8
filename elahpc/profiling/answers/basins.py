"""Are there several distinct basins at the scale that the sample resolves?"""

import numpy as np

from elahpc.profiling.answers.answer import Answer, deviations, more_rows, percent, unknown, unresolved
from elahpc.profiling.models.descent import lowest_pass, straight_path
from elahpc.profiling.models.landscape import Landscape

_SHALLOWEST = 0.05  # standard deviations of y
_ERRORS_DEEP, _STANDARD_ERRORS = 2.5, 3.0
_MOST_UNEXPLAINED, _FOR_ONE_BASIN = 0.4, 0.08
_COULD_HIDE = 0.001
_COUNTED, _RELAXED = 5, 12
_SAME_PLACE = 0.02


def multimodal(landscape: Landscape) -> Answer:
    """A minimum of the model is a basin if the pass to each lower one is well above the model's error."""
    model, points = landscape.smooth, landscape.points
    if not len(points.ordered):
        return unknown("Labels have no order, and so no basins", "declaring those that have one as ordered")
    if not model.leaves_under(_MOST_UNEXPLAINED):
        return unresolved(landscape)
    best, ends = landscape.minima
    sure, doubtful = max(_SHALLOWEST, _ERRORS_DEEP * model.error), max(_SHALLOWEST, model.error)
    basins, seen, depths, doubts = [best], [best], list[float](), list[float]()
    for end in ends[np.argsort(model(ends), kind="stable")]:
        if len(basins) == _COUNTED or len(doubts) == _RELAXED:
            break
        if np.abs(seen - end).max(axis=1).min() < _SAME_PLACE:
            continue
        seen.append(end)
        floor, paths = model(end), [straight_path(end, basin) for basin in basins]
        if model(np.array(paths)).max(axis=1).min() <= floor + doubtful:
            continue
        passes = np.array([lowest_pass(model, points, path, floor + doubtful) for path in paths])
        top = passes[np.argmin(model(passes))]
        depth = float(model(top) - floor)
        error = landscape.uncertainty(lambda fit, top=top, end=end: fit(top) - fit(end))  # type: ignore[misc]
        if depth > max(sure, _STANDARD_ERRORS * error):
            basins.append(end)
            depths.append(depth)
        else:
            doubts.append(depth)
    if depths:
        found = f"A model has at least {len(basins)} basins"
        return Answer("yes", f"{found}, each behind a pass of {deviations(min(depths))} of y or more.")
    if (deepest := max(doubts, default=0)) > doubtful:
        found = f"A model has a second basin, {deviations(deepest)} of y deep"
        return unknown(f"{found}, but its own error is {model.error:.2g}", more_rows(landscape))
    if (missed := model.unexplained - landscape.noise(model.scale)[1]) > _FOR_ONE_BASIN:
        return unresolved(landscape)
    finer = f"; the {percent(missed)} that it misses could hold finer ones" * (missed > _COULD_HIDE)
    return Answer(
        "no",
        f"A model that predicts {percent(1 - model.unexplained)} of the variance has no second basin deeper "
        f"than {deviations(doubtful)} of y{finer}.",
    )
