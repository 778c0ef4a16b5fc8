"""Where a search heads next: towards the least of its quadratic model within the box.

The model's Hessian is written out as a matrix. With up to about a hundred variables that is quicker than the
compact form, and much simpler. `box` is (dim, 2).
"""

import numpy as np

from elahpc.kernels.jit import kernel

EPSILON = 2.0**-52
SPARE_ROWS = 4
"""Of the work array, below its `dim` rows for the Hessian."""


@kernel(_nrt=False)
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for axis in range(len(first)):
        total += first[axis] * second[axis]
    return total


@kernel(_nrt=False)
def room(x: float, step: float, box: np.ndarray, axis: int) -> float:
    """How many such steps lead from x to a bound."""
    return np.inf if step == 0 else max(0.0, (box[axis, 1 if step > 0 else 0] - x) / step)


@kernel(_nrt=False)
def _hessian(pairs: np.ndarray, updates: int, work: np.ndarray) -> None:
    """BFGS updates of a multiple of the identity, by the latest `pairs` of a step and its change of slope."""
    dim, scale = work.shape[1], 1.0
    if updates:
        latest = pairs[(updates - 1) % len(pairs)]
        scale = dot(latest[1], latest[1]) / dot(latest[0], latest[1])
    for row in range(dim):
        for column in range(dim):
            work[row, column] = scale * (row == column)
    for update in range(max(0, updates - len(pairs)), updates):
        step, change = pairs[update % len(pairs), 0], pairs[update % len(pairs), 1]
        expected = work[dim]
        for row in range(dim):
            expected[row] = dot(work[row], step)
        found, assumed = 1 / dot(change, step), 1 / dot(expected, step)
        for row in range(dim):
            added, removed = change[row] * found, expected[row] * assumed
            for column in range(dim):
                work[row, column] += added * change[column] - removed * expected[column]


@kernel(_nrt=False)
def _slide(
    x: np.ndarray, gradient: np.ndarray, box: np.ndarray, work: np.ndarray, target: np.ndarray
) -> None:
    """Follow the steepest descent along the faces of the box to the model's first minimum, the Cauchy point.

    Leaves the model's gradient there in `work[dim]`, and 1 for each variable still free in `work[dim + 1]`.
    """
    dim = len(x)
    slopes, free, heading, bending = work[dim], work[dim + 1], work[dim + 2], work[dim + 3]
    for axis in range(dim):
        slope = slopes[axis] = gradient[axis]
        is_held = (x[axis] <= box[axis, 0] and slope >= 0) or (x[axis] >= box[axis, 1] and slope <= 0)
        target[axis], free[axis], heading[axis] = x[axis], not is_held, 0.0 if is_held else -slope
    for axis in range(dim):
        bending[axis] = dot(work[axis], heading)
    least_curvature = EPSILON * dot(heading, bending)
    while least_curvature > 0:
        nearest, length = -1, -dot(slopes, heading) / max(least_curvature, dot(heading, bending))
        for axis in range(dim):
            own = room(target[axis], heading[axis], box, axis)
            if heading[axis] != 0 and own <= length:
                nearest, length = axis, own
        for axis in range(dim if length > 0 else 0):
            target[axis] += length * heading[axis]
            slopes[axis] += length * bending[axis]
        if nearest < 0:
            break
        for axis in range(dim):
            bending[axis] -= work[nearest, axis] * heading[nearest]
        target[nearest] = box[nearest, 1 if heading[nearest] > 0 else 0]
        free[nearest] = heading[nearest] = 0.0


@kernel(_nrt=False)
def _newton_step(work: np.ndarray) -> bool:
    """For the free variables, into `work[dim + 2]`. False if rounding has left the model no minimum."""
    dim = work.shape[1]
    free, step = work[dim + 1], work[dim + 2]
    for axis in range(dim):
        step[axis] = -work[dim, axis] * free[axis]
    for pivot in range(dim):
        if free[pivot] and not work[pivot, pivot] > 0:
            return False
        for row in range(pivot + 1, dim if free[pivot] else 0):
            factor = work[pivot, row] / work[pivot, pivot] * free[row]
            step[row] -= factor * step[pivot]
            for column in range(row, dim):
                work[row, column] -= factor * work[pivot, column]
    for row in range(dim - 1, -1, -1):
        if free[row]:
            step[row] = (step[row] - dot(work[row, row + 1 :], step[row + 1 :])) / work[row, row]
    return True


@kernel(_nrt=False)
def aim(
    x: np.ndarray,
    gradient: np.ndarray,
    pairs: np.ndarray,
    updates: int,
    box: np.ndarray,
    work: np.ndarray,
    target: np.ndarray,
) -> bool:
    """Fill `target`. False if the model is of no use."""
    _hessian(pairs, updates, work)
    _slide(x, gradient, box, work, target)
    if not updates or not _newton_step(work):
        return not updates
    step, rise, fitting = work[len(x) + 2], 0.0, 1.0
    for axis in range(len(x)):
        rise += (min(max(target[axis] + step[axis], box[axis, 0]), box[axis, 1]) - x[axis]) * gradient[axis]
        fitting = min(fitting, room(target[axis], step[axis], box, axis))
    share = fitting if rise > 0 else 1.0  # the step is cut short if its projection on the box leads uphill
    for axis in range(len(x)):
        target[axis] = min(max(target[axis] + share * step[axis], box[axis, 0]), box[axis, 1])
    return True
