"""One round of all searches: the points that they need, and what they do with the values."""

from typing import Any, NamedTuple

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.kernels.local_search import line_search
from elahpc.kernels.local_search.direction import EPSILON, aim, dot, room

TRIAL, POINT, GRADIENT, TARGET, DIRECTION, NEW_GRADIENT = VECTORS = range(6)
STATE = np.dtype(
    [("value", float), *((name, np.int64) for name in ("calls", "iterations", "trials", "updates"))]
)
"""A search begins with all of these 0, and its start as its TRIAL vector. It ends at its POINT."""

_LONGEST_STEP = 1e10


class Rules(NamedTuple):
    """The options of SciPy's L-BFGS-B, with its names and defaults."""

    maxcor: int = 10
    ftol: float = 1e7 * EPSILON
    gtol: float = 1e-5
    eps: float = 1e-8
    maxfun: int = 15_000
    maxiter: int = 15_000
    maxls: int = 20


@kernel(_nrt=False)
def fill_stencils(
    vectors: np.ndarray, live: np.ndarray, box: np.ndarray, step: float, stencils: np.ndarray
) -> None:
    """`stencils` is (live, 1 + dim or 1 + 2 dim, dim): each trial point, and those of its forward or central
    differences. A forward difference turns round at a bound, and a central one is cut off."""
    dim = len(box)
    for index, search in enumerate(live):
        for axis in range(dim):
            x, low, high = vectors[search, TRIAL, axis], box[axis, 0], box[axis, 1]
            for point in range(stencils.shape[1]):
                stencils[index, point, axis] = x
            own = step if x + step != x else np.sqrt(EPSILON) * abs(x)
            if stencils.shape[1] > 1 + dim:
                stencils[index, 1 + dim + axis, axis] = max(x - own, low)
            elif x + own > high and x - low > high - x:
                own = -own
            stencils[index, 1 + axis, axis] = min(max(x + own, low), high)


@kernel(_nrt=False)
def _set_trial(own: np.ndarray, step: float, box: np.ndarray) -> None:
    for axis in range(len(box)):
        x = own[TARGET, axis] if step == 1 else own[POINT, axis] + step * own[DIRECTION, axis]
        own[TRIAL, axis] = min(max(x, box[axis, 0]), box[axis, 1])


@kernel(_nrt=False)
def _begin_line(
    state: Any, line: Any, own: np.ndarray, pairs: np.ndarray, box: np.ndarray, work: Any
) -> bool:
    """False if no direction leads down, not even without the model."""
    while True:
        is_usable = aim(own[POINT], own[GRADIENT], pairs, state["updates"], box, work, own[TARGET])
        longest = _LONGEST_STEP if state["iterations"] else 1.0
        for axis in range(len(box)):
            own[DIRECTION, axis] = own[TARGET, axis] - own[POINT, axis]
            longest = min(longest, room(own[POINT, axis], own[DIRECTION, axis], box, axis))
        slope = dot(own[GRADIENT], own[DIRECTION])
        if is_usable and slope < 0:
            line_search.begin(line, state["value"], slope, max(1.0, longest))
            state["trials"] = 1
            return True
        if not state["updates"]:
            return False
        state["updates"] = 0


@kernel(_nrt=False)
def _move(state: Any, line: Any, own: np.ndarray, pairs: np.ndarray, value: float, box: np.ndarray) -> float:
    """Make the trial the search's point. Returns the largest slope there that the box allows to follow."""
    if state["trials"]:
        state["iterations"] += 1
        before = line["origin"][2]
        if (
            line["step"] * (dot(own[NEW_GRADIENT], own[DIRECTION]) - before)
            > -EPSILON * line["step"] * before
        ):
            pair = pairs[state["updates"] % len(pairs)]
            for axis in range(len(box)):
                pair[0, axis] = line["step"] * own[DIRECTION, axis]
                pair[1, axis] = own[NEW_GRADIENT, axis] - own[GRADIENT, axis]
            state["updates"] += 1
    state["value"], steepest = value, 0.0
    for axis in range(len(box)):
        x = own[POINT, axis] = own[TRIAL, axis]
        slope = own[GRADIENT, axis] = own[NEW_GRADIENT, axis]
        steepest = max(steepest, min(abs(slope), x - box[axis, 0] if slope > 0 else box[axis, 1] - x))
    return steepest


@kernel(_nrt=False)
def advance(
    states: np.ndarray,
    lines: np.ndarray,
    vectors: np.ndarray,
    memories: np.ndarray,
    live: np.ndarray,
    stencils: np.ndarray,
    values: np.ndarray,
    box: np.ndarray,
    rules: Rules,
    work: np.ndarray,
    goes_on: np.ndarray,
) -> None:
    """Give the `live` searches the `values` of their stencils. Each that `goes_on` gets its next trial."""
    dim = len(box)
    for index, search in enumerate(live):
        state, line, own, pairs = states[search], lines[search], vectors[search], memories[search]
        state["calls"] += stencils.shape[1]
        for axis in range(dim):
            behind = 1 + dim + axis if stencils.shape[1] > 1 + dim else 0
            width = stencils[index, 1 + axis, axis] - stencils[index, behind, axis]
            own[NEW_GRADIENT, axis] = (
                (values[index, 1 + axis] - values[index, behind]) / width if width else 0.0
            )
        value, before, is_start = values[index, 0], state["value"], state["trials"] == 0
        if is_start or line_search.accepts(line, value, dot(own[NEW_GRADIENT], own[DIRECTION])):
            is_flat = _move(state, line, own, pairs, value, box) <= rules.gtol
            has_stalled = before - value <= rules.ftol * max(abs(before), abs(value), 1.0)
            is_spent = state["iterations"] >= rules.maxiter or state["calls"] > rules.maxfun
            has_ended, needs_line = is_flat or (not is_start and (has_stalled or is_spent)), True
        else:
            needs_line = state["trials"] >= rules.maxls
            has_ended = needs_line and state["updates"] == 0
            state["trials"] += 1
            state["updates"] *= not needs_line
        goes_on[index] = not has_ended and (not needs_line or _begin_line(state, line, own, pairs, box, work))
        if goes_on[index]:
            _set_trial(own, line["step"], box)
