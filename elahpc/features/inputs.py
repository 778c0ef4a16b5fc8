"""Checking a user's arrays, once, at the edge."""

import math
import warnings
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.features.sample import Sample, box_around
from elahpc.limits import check_sample_size
from elahpc.problems.bounds import check_bounds, check_widths
from elahpc.rounding import ROUNDING

SCALINGS = ("none", "minmax")

_EXACT_INTEGERS = 2.0**53


def _numbers(data: Any, name: str) -> np.ndarray:
    try:
        if np.iscomplexobj(data):
            raise TypeError("it holds complex numbers")
        if isinstance(data, (pd.DataFrame, pd.Series)):
            data = data.to_numpy(dtype=np.float64, na_value=np.nan)
        return (
            np.ma.filled(data.astype(np.float64), np.nan)
            if np.ma.isMA(data)
            else np.asarray(data, np.float64)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers, as many in every row: {error}") from None


def _check_finite(values: np.ndarray, name: str) -> None:
    rows = np.flatnonzero(~np.isfinite(values).all(axis=1))
    if len(rows):
        listed = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10:,} more" if len(rows) > 10 else "")
        noun = "row" if len(rows) == 1 else "rows"
        raise InputError(
            f"{name} is not finite in {noun} {listed} (counted from 0); drop or correct them first"
        )


def rounding_warning(name: str, values: np.ndarray) -> str:
    """Empty unless the values are too large for a float to hold whole numbers, and close together too."""
    values = values[np.isfinite(values)]
    if len(values) < 2 or (largest := np.abs(values).max()) < _EXACT_INTEGERS:
        return ""
    if (step := math.ulp(largest)) <= ROUNDING * (half_range := np.ptp(values / 2)):
        return ""
    return (
        f"{name} lies near {values[0]:.3g}, where floating-point numbers are {step:.3g} apart, "
        f"and spans only {2 * half_range:.3g}. It has been rounded to those steps, which distorts the "
        "features. Subtract a constant from it first."
    )


def check_scaling(scale_y: str | None) -> str:
    if scale_y is not None and scale_y not in SCALINGS:
        raise unknown("scale_y", scale_y, SCALINGS)
    return scale_y or "none"


def check_arrays(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """X as (rows, dim) and y as (rows, problems), finite or not."""
    labelled = all(isinstance(data, (pd.DataFrame, pd.Series)) for data in (X, y))
    if labelled and not X.index.equals(y.index) and len(X) == len(y) and X.index.isin(y.index).all():
        raise InputError("X and y have the same index labels in different orders; use y.loc[X.index]")
    x, values = _numbers(X, "X"), _numbers(y, "y")
    if x.ndim not in (1, 2) or values.ndim not in (1, 2) or not x.size or not values.size:
        raise InputError(
            f"X needs the shape (rows, variables) and y (rows,); got {x.shape} and {values.shape}"
        )
    if len(x) != len(values):
        raise InputError(f"X has {len(x):,} rows but y has {len(values):,}")
    x, values = x.reshape(len(x), -1), values.reshape(len(x), -1)
    check_sample_size(*x.shape)
    return x, values


def check_sample(X: Any, y: Any, bounds: Any) -> Sample:
    """A `Sample` from X (rows, dim) and y (rows,) or (rows, problems). Without bounds, the box around X."""
    x, values = check_arrays(X, y)
    _check_finite(x, "X")
    _check_finite(values, "y")
    box = box_around(x)
    check_widths(box)
    columns = [
        (name, column)
        for name, table, ends in (("a variable of X", x, box), ("y", values, values))
        if max(ends.max(), -ends.min()) >= _EXACT_INTEGERS
        for column in table.T
    ]
    for message in dict.fromkeys(filter(None, starmap(rounding_warning, columns))):
        warnings.warn(message, stacklevel=3)
    if bounds is not None:
        given = check_bounds(bounds, x.shape[1])
        margin = 1e-9 * (given[:, 1] - given[:, 0])
        if np.any(box[:, 0] < given[:, 0] - margin) or np.any(box[:, 1] > given[:, 1] + margin):
            warnings.warn(
                "X has points outside the bounds, by whose diagonal dispersion is divided", stacklevel=3
            )
        box = given
    return Sample(np.array(x, order="C"), np.array(values.T, order="C"), box)
