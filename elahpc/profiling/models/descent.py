"""Going downhill on a model: to its minima, and from a straight path to the pass between two of them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from elahpc.profiling.models.model import Predict
from elahpc.profiling.models.points import Points

_STARTS, _STEPS, _FIRST_STEP = 40, 35, 0.05
_GRID, _SWEEPS = 101, 3
_NODES, _RELAXATIONS = 32, 20
_NUDGE = 1e-5


class Minima(NamedTuple):
    best: np.ndarray
    ends: np.ndarray
    """Where descents from all over the box ended, and the dips along each variable from the `best`."""


def _level_gaps(points: Points) -> np.ndarray:
    """For each variable, a move that always reaches the next level; 0 for a real one."""
    return np.array([0.0 if levels is None else 0.51 * np.diff(levels).max() for levels in points.levels])


def _step_down(
    model: Predict, points: Points, x: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point takes its best move, along one variable or down the slope. Also gives which ones moved."""
    moves = np.eye(points.dim)[points.ordered] * np.maximum(steps[:, None], _level_gaps(points))[:, None]
    trials = points.snapped(x[:, None] + np.concatenate([0 * moves[:, :1], moves, -moves], axis=1))
    values = model(trials)
    slopes = np.zeros(x.shape)
    slopes[:, points.ordered] = np.subtract(*np.split(values[:, 1:], 2, axis=1))
    slopes[((x <= 0) & (slopes > 0)) | ((x >= 1) & (slopes < 0))] = 0
    slopes *= steps[:, None] / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-300)
    further = points.snapped(x[:, None] - np.array([0.3, 1, 2])[:, None] * slopes[:, None])
    chosen = np.argmin(np.hstack([values, model(further)]), axis=1)
    return np.concatenate([trials, further], axis=1)[np.arange(len(x)), chosen], chosen > 0


def _descended(model: Predict, points: Points, x: np.ndarray) -> np.ndarray:
    steps = np.full(len(x), _FIRST_STEP)
    for _ in range(_STEPS if len(points.ordered) else 0):
        x, moved = _step_down(model, points, x, steps)
        steps = np.minimum(steps * np.where(moved, 1.3, 0.4), 2 * _FIRST_STEP)
    return x


def _line(points: Points, x: np.ndarray, column: int) -> np.ndarray:
    """Points like x, over the whole range of one variable."""
    levels = points.levels[column]
    return np.array(
        [placed(x, column, value) for value in (np.linspace(0, 1, _GRID) if levels is None else levels)]
    )


def with_slopes(model: Predict, x: np.ndarray, columns: np.ndarray) -> tuple[float, np.ndarray]:
    """The value at one point, and the gradient in these real variables."""
    nudges = _NUDGE * np.eye(len(x))[columns]
    above, below = np.clip(x + nudges, 0, 1), np.clip(x - nudges, 0, 1)
    values = model(np.vstack([above, below, x]))
    return values[-1], np.subtract(*np.split(values[:-1], 2)) / np.sum(above - below, axis=1)


def placed(x: np.ndarray, columns: np.ndarray | int, values: np.ndarray | float) -> np.ndarray:
    """A copy of one point, with other values in some columns."""
    x = x.copy()
    x[columns] = values
    return x


def lowest_near(model: Predict, points: Points, x: np.ndarray) -> np.ndarray:
    """From one point: over the whole range of each variable in turn, and then along any narrow valley."""
    for column in np.tile(range(points.dim), _SWEEPS):
        line = np.vstack([x, _line(points, x, column)])
        x = line[np.argmin(model(line))]
    return polished(model, x, points.real)


def polished(model: Predict, x: np.ndarray, real: np.ndarray, most_steps: int = 300) -> np.ndarray:
    """The nearest minimum in these real variables."""
    if not len(real):
        return x
    found = minimize(
        lambda values: with_slopes(model, placed(x, real, values), real),
        x[real],
        jac=True,
        bounds=[(0, 1)] * len(real),
        options={"maxfun": most_steps, "ftol": 1e-15, "gtol": 1e-10, "maxcor": 30},
    )
    return placed(x, real, found.x)


def minima(model: Predict, points: Points) -> Minima:
    """Half of the descents start from the lowest points, and half from any."""
    order = np.argsort(model(points.modelled), kind="stable")
    starts = points.modelled[np.r_[order[: _STARTS // 2], : min(_STARTS // 2, len(order))]]
    if len(points.ordered) < points.dim:
        labels = np.setdiff1d(range(points.dim), points.ordered)
        starts[:, labels] = lowest_near(model, points, starts[0])[labels]
    ends = _descended(model, points, starts)
    best = lowest_near(model, points, ends[np.argmin(model(ends))])
    dips = []
    for line in (_line(points, best, column) for column in points.ordered):
        values = np.pad(model(line), 1, constant_values=np.inf)
        dips += list(line[(values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])])
    return Minima(best, np.vstack([ends, *dips]))


def straight_path(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.linspace(start, end, _NODES)


def lowest_pass(model: Predict, points: Points, path: np.ndarray, enough: float) -> np.ndarray:
    """The highest point of a path that has sunk into the valleys, or has come down to the value `enough`.

    This is the string method: the nodes step downhill, and are spread evenly along the path again.
    """
    lowest, height = path[0], np.inf
    for _ in range(_RELAXATIONS):
        if (values := model(path)).max() < height:
            lowest, height = path[np.argmax(values)], values.max()
        if height <= enough:
            break
        spacing = np.linalg.norm(np.diff(path, axis=0), axis=1).mean()
        inner = _step_down(model, points, path[1:-1], np.full(_NODES - 2, spacing))[0]
        path = np.vstack([path[0], inner, path[-1]])
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]
        path = np.column_stack([np.interp(np.linspace(0, along[-1], _NODES), along, one) for one in path.T])
    return lowest
