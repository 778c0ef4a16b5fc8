"""Moré and Thuente's line search, one trial at a time. A point on the line is (step, value, slope)."""

from typing import Any

import numpy as np

from elahpc.kernels.jit import kernel

Point = tuple[float, float, float]

LINE = np.dtype(
    [
        *((name, float) for name in ("step", "longest", "low", "high", "width", "earlier_width")),
        *((name, float, (3,)) for name in ("origin", "best", "other")),
        ("bracketed", bool),
        ("has_risen", bool),
    ],
    align=True,
)
"""`best` and `other` are the ends of the interval searched. The next step lies from `low` to `high`."""

_DECREASE, _FLATTENING, _NARROWEST = 1e-3, 0.9, 0.1
_SHRINKING, _LEAST_GROWTH, _MOST_GROWTH = 0.66, 1.1, 4.0


@kernel(_nrt=False)
def _keep(slot: np.ndarray, point: Point) -> None:
    slot[0], slot[1], slot[2] = point


@kernel(_nrt=False)
def begin(line: Any, value: float, slope: float, longest: float) -> None:
    for slot in (line["origin"], line["best"], line["other"]):
        _keep(slot, (0.0, value, slope))
    line["step"], line["longest"], line["low"], line["high"] = 1.0, longest, 0.0, 1 + _MOST_GROWTH
    line["width"], line["earlier_width"] = longest, 2 * longest
    line["bracketed"] = line["has_risen"] = False


@kernel(_nrt=False)
def _cubic(start: Point, end: Point) -> tuple[float, bool]:
    """The step at which the cubic through two points is least, and whether that lies behind `start`."""
    bend = 3 * (start[1] - end[1]) / (end[0] - start[0]) + start[2] + end[2]
    size = max(abs(bend), abs(start[2]), abs(end[2]))
    root = size * np.sqrt(max(0.0, (bend / size) ** 2 - start[2] / size * (end[2] / size)))
    root = -root if end[0] < start[0] else root
    share = (root - start[2] + bend) / (root - start[2] + root + end[2])
    return start[0] + share * (end[0] - start[0]), share < 0 and root != 0


@kernel(_nrt=False)
def _next_step(line: Any, best: Point, other: Point, trial: Point) -> float:
    step, onwards = trial[0], line["high"] if trial[0] > best[0] else line["low"]
    if trial[1] > best[1]:
        cubic, span = _cubic(best, trial)[0], step - best[0]
        parabola = best[0] + best[2] / ((best[1] - trial[1]) / span + best[2]) / 2 * span
        return cubic if abs(cubic - best[0]) < abs(parabola - best[0]) else cubic + (parabola - cubic) / 2
    turns = trial[2] * np.sign(best[2]) < 0
    if not turns and abs(trial[2]) >= abs(best[2]):
        return _cubic(trial, other)[0] if line["bracketed"] else onwards
    cubic, lies_beyond = _cubic(trial, best)
    cubic = cubic if turns or lies_beyond else onwards
    secant = step + trial[2] / (trial[2] - best[2]) * (best[0] - step)
    if turns or not line["bracketed"]:
        farther = cubic if abs(cubic - step) > abs(secant - step) else secant
        return farther if turns else max(line["low"], min(line["high"], farther))
    nearer = cubic if abs(cubic - step) < abs(secant - step) else secant
    limit = step + _SHRINKING * (other[0] - step)
    return min(limit, nearer) if step > best[0] else max(limit, nearer)


@kernel(_nrt=False)
def _is_stuck(line: Any) -> bool:
    inside = line["low"] < line["step"] < line["high"]
    return line["bracketed"] and not (inside and line["high"] - line["low"] > _NARROWEST * line["high"])


@kernel(_nrt=False)
def _tilted(point: Any, slope: float) -> Point:
    return point[0], point[1] - point[0] * slope, point[2] - slope


@kernel(_nrt=False)
def accepts(line: Any, value: float, slope: float) -> bool:
    """Whether the trial at the line's step ends the search. If not, the step moves on."""
    step, wanted = line["step"], _DECREASE * line["origin"][2]
    has_fallen = value <= line["origin"][1] + step * wanted
    if has_fallen and (abs(slope) <= -_FLATTENING * line["origin"][2]):
        return True
    is_falling = has_fallen and slope <= wanted
    if _is_stuck(line) or (step == line["longest"] and is_falling) or (step == 0 and not is_falling):
        return True
    line["has_risen"] = line["has_risen"] or (has_fallen and slope >= 0)
    # Until the slope has turned, a small decrease is judged against the one that is wanted.
    tilt = wanted if not line["has_risen"] and not has_fallen and value <= line["best"][1] else 0.0
    trial, best = _tilted((step, value, slope), tilt), _tilted(line["best"], tilt)
    following = _next_step(line, best, _tilted(line["other"], tilt), trial)
    is_worse, turns = trial[1] > best[1], trial[2] * np.sign(best[2]) < 0
    if turns and not is_worse:
        _keep(line["other"], _tilted(line["best"], 0.0))
    _keep(line["other"] if is_worse else line["best"], (step, value, slope))
    line["bracketed"] = line["bracketed"] or is_worse or turns
    near, far = line["best"][0], line["other"][0]
    if line["bracketed"]:
        if abs(far - near) >= _SHRINKING * line["earlier_width"]:
            following = near + (far - near) / 2
        line["earlier_width"], line["width"] = line["width"], abs(far - near)
        line["low"], line["high"] = min(near, far), max(near, far)
    else:
        line["low"] = following + _LEAST_GROWTH * (following - near)
        line["high"] = following + _MOST_GROWTH * (following - near)
    line["step"] = min(following, line["longest"]) if following > 0 else 0.0
    if _is_stuck(line):
        line["step"] = near
    return False
