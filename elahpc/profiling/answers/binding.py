"""Does a constraint keep y from its best, and which?"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from elahpc.profiling.answers.answer import Answer, deviations, listed, more_rows, unknown
from elahpc.profiling.models.descent import placed, with_slopes
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Predict
from elahpc.profiling.models.points import Points
from elahpc.profiling.preparation import Prepared

_MOST_MODELLED = 20  # constraints that some row violates; with more, the rows alone give the answer
_MOST_UNEXPLAINED = 0.25
_SLIGHT, _NEAR = 0.01, 0.25  # standard deviations
_STARTS = 3
_FEWEST_BETTER, _BY_CHANCE = 5, 0.01


class Limit(NamedTuple):
    """A constraint that some row violates."""

    landscape: Landscape
    is_equality: bool

    def excess(self, points: Points, x: np.ndarray) -> np.ndarray:
        """By its model, in standard deviations; at most 0 where it holds."""
        own, model = self.landscape, self.landscape.smooth
        edge = model.scale(np.zeros(1))[0]
        if own.y.min() >= 0 and not self.is_equality:
            # A flag or an amount of violation, whose edge a model rounds off
            edge += (model.target.max() - edge) / 2 if len(own.raw.values) == 2 else model.error
        return model(own.points.taken_from(points, x)) - edge

    def violation(self, points: Points, x: np.ndarray) -> np.ndarray:
        return np.abs(self.excess(points, x)) if self.is_equality else self.excess(points, x)


def constraint_binds(
    prepared: Prepared, costs: Mapping[str, np.ndarray], landscapes: Mapping[str, Landscape], seed: int
) -> Answer:
    """For y, or for the best of any one objective. `landscapes` has those whose models hold for the box."""
    given = prepared.given
    assert given.constraints is not None
    values, violated = given.constraints.values, given.constraints.excess() > 0
    if not violated.any():
        return Answer("no", f"All {len(violated):,} rows are feasible.")
    columns, limits = np.flatnonzero(violated.any(axis=0)), dict[str, Limit]()
    if landscapes and len(columns) <= _MOST_MODELLED:
        points = Points.of(prepared, np.arange(len(values)), seed)
        for column in columns:
            is_equality = column >= values.shape[1] - given.constraints.equalities
            limits[given.constraint_names[column]] = Limit(
                Landscape.of(points, values[:, column]), is_equality
            )
    answers = {}
    for name, y in costs.items():
        modelled = (
            _by_models(landscapes[name], limits, bool(np.isnan(y).any()))
            if limits and name in landscapes
            else None
        )
        answers[name] = modelled or _by_rows(y, violated, given.constraint_names)
    if not given.objectives:
        return answers["y"]
    verdict = min((one.answer for one in answers.values()), key=("yes", "unknown", "no").index)
    said = [f"For {name}: {one.evidence}" for name, one in answers.items() if one.answer == verdict]
    return Answer(verdict, " ".join(said))


def _by_models(landscape: Landscape, limits: Mapping[str, Limit], lacks_results: bool) -> Answer | None:
    """A constraint binds if the lowest feasible point of the models is lower without it."""
    model, points = landscape.smooth, landscape.points
    if not len(points.real) or not all(
        one.varies and one.smooth.unexplained < _MOST_UNEXPLAINED
        for one in (landscape, *(limit.landscape for limit in limits.values()))
    ):
        return None
    free = landscape.minima.best
    margins = {
        name: limit.violation(points, free) / max(limit.landscape.smooth.error, _SLIGHT)
        for name, limit in limits.items()
    }
    if lacks_results and max(margins.values()) < 1 and _near_an_edge(points, limits, free):
        return None  # the model of y may end there only because the results do
    every = "the constraints" if len(limits) > 1 else next(iter(limits))
    if max(margins.values()) < -1:
        return Answer("no", f"By models, the lowest y meets {every} with room to spare.")
    order = np.lexsort((model(points.modelled), _violation(points, limits, points.modelled).round(6)))
    found = [_lowest(model, points, limits, start) for start in (free, *points.modelled[order[:_STARTS]])]
    if not (ends := [end for end in found if _violation(points, limits, end) < _SLIGHT]):
        return None
    best = min(ends, key=lambda end: float(model(end)))
    cost, noticed = max(0, float(model(best) - model(free))), max(_SLIGHT, model.error)
    if cost < _SLIGHT and model.error < 10 * _SLIGHT:
        return Answer("no", f"By models, meeting {every} costs under {_SLIGHT} standard deviations of y.")
    price = f"meeting {every} costs {deviations(cost)} of y"
    if cost < noticed or max(margins.values()) < 1:
        return unknown(f"By models, {price}, which is within their error", more_rows(landscape))
    gains = {}
    for name, limit in limits.items():
        if limit.violation(points, best) > -_SLIGHT:
            others = {other: limits[other] for other in limits if other != name}
            gains[name] = float(model(best) - model(_lowest(model, points, others, best)))
    names = sorted((name for name in gains if gains[name] > noticed / 10), key=lambda name: -gains[name])
    names = names or [name for name in limits if margins[name] > 1]
    return Answer("yes", f"{listed(names)} bind{'s' * (len(names) == 1)}: by models, {price}.")


def _near_an_edge(points: Points, limits: Mapping[str, Limit], x: np.ndarray) -> bool:
    return any(limit.violation(points, x) > -_NEAR for limit in limits.values())


def _violation(points: Points, limits: Mapping[str, Limit], x: np.ndarray) -> np.ndarray:
    return np.sum([np.maximum(limit.violation(points, x), 0) for limit in limits.values()], axis=0)


def _lowest(model: Predict, points: Points, limits: Mapping[str, Limit], start: np.ndarray) -> np.ndarray:
    """From a start, in the real variables."""
    real = points.real

    def condition(limit: Limit) -> dict[str, object]:
        def room(x: np.ndarray) -> np.ndarray:
            return -limit.excess(points, x)

        return {
            "type": "eq" if limit.is_equality else "ineq",
            "fun": lambda values: room(placed(start, real, values)),
            "jac": lambda values: with_slopes(room, placed(start, real, values), real)[1],
        }

    found = minimize(
        lambda values: with_slopes(model, placed(start, real, np.clip(values, 0, 1)), real),
        start[real],
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(real),
        constraints=[condition(limit) for limit in limits.values()],
        options={"maxiter": 60},
    )
    return placed(start, real, found.x)


def _by_rows(y: np.ndarray, violated: np.ndarray, names: tuple[str, ...]) -> Answer:
    """From the best rows alone. `violated` is (rows, constraints), and y is NaN where it is not known."""
    feasible, known = violated.sum(axis=1) == 0, ~np.isnan(y)
    if not feasible.any():
        return unknown(f"None of the {len(y):,} rows is feasible", "feasible rows")
    if (~known).sum() > (~feasible).sum() / 2:
        return unknown(f"{(~known).sum():,} infeasible rows have no result", "their results, or more rows,")
    better = violated[known & (y < y[feasible].min())]
    found = f"{len(better):,} infeasible rows are better than the best feasible one"
    if len(better) >= _FEWEST_BETTER and (~feasible).mean() ** len(better) < _BY_CHANCE:
        alone = better[better.sum(axis=1) == 1]
        counts = (alone if len(alone) else better).sum(axis=0)
        chosen = [names[at] for at in np.argsort(-counts, kind="stable") if counts[at] >= counts.max() / 4]
        return Answer("yes", f"{found}; what stops them is {listed(chosen)}.")
    leading = int(np.argmin(np.append(feasible[known][np.argsort(y[known], kind="stable")], False)))
    if leading >= max(2 * _FEWEST_BETTER, len(y) / 10):
        return Answer("no", f"The best {leading:,} rows are all feasible.")
    return unknown(found, "more rows near the best ones")
