"""Bounds, in every form that users give them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elahpc.errors import InputError

_WIDTHS = (1e-300, 1e300)


def check_bounds(bounds: Any, dim: int, names: Sequence[str] = ()) -> np.ndarray:
    """(dim, 2) from one pair (low, high), one for each variable, or `lb` and `ub` as ioh has them.

    Errors call the variables by their `names`, if those are given.
    """
    try:
        if np.iscomplexobj(
            pairs := np.column_stack([bounds.lb, bounds.ub]) if hasattr(bounds, "lb") else bounds
        ):
            raise TypeError
        box = np.asarray(pairs, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"bounds must be pairs of numbers (low, high), not {bounds!r:.80}") from None
    if box.shape not in ((2,), (1, 2), (dim, 2)):
        several = f" or {dim} such pairs" if dim > 1 else ""
        raise InputError(f"bounds must be (low, high){several}, but have the shape {box.shape}")
    box = np.array(np.broadcast_to(box, (dim, 2)))
    for variable, (low, high) in enumerate(box):
        if not -np.inf < low < high < np.inf:
            raise InputError(
                f"bounds must be finite with low < high, but {_called(variable, names)} has "
                f"({low:g}, {high:g})"
            )
    check_widths(box, names)
    return box


def check_widths(box: np.ndarray, names: Sequence[str] = ()) -> None:
    """Refuse a variable whose range, or the reciprocal of it, would overflow. `box` is (dim, 2)."""
    for variable, (low, high) in enumerate(box.tolist()):
        if high > low and not _WIDTHS[0] <= high - low <= _WIDTHS[1]:
            raise InputError(
                f"{_called(variable, names)} runs from {low:g} to {high:g}, and a range must be "
                f"from {_WIDTHS[0]:g} to {_WIDTHS[1]:g} wide; give it in another unit"
            )


def _called(variable: int, names: Sequence[str]) -> str:
    return names[variable] if names else f"variable {variable} (counted from 0)"
