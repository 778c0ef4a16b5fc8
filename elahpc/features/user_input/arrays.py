"""Checking a user's arrays, once, at the edge."""

import math
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.features.sample import BOUNDS_MARGIN, box_around
from elahpc.limits import check_sample_size
from elahpc.rounding import ROUNDING

SCALINGS = ("none", "minmax")

_EXACT_INTEGERS = 2.0**53


def real_numbers(data: Any, name: str) -> np.ndarray:
    try:
        is_pandas = isinstance(data, (pd.DataFrame, pd.Series))
        if is_pandas and (plain := data.to_numpy()).dtype == np.float64:
            return plain  # the search for pandas' own missing values takes longer than some features
        if np.iscomplexobj(data):
            raise TypeError("it holds complex numbers")
        if is_pandas:
            data = data.to_numpy(dtype=np.float64, na_value=np.nan)
        return (
            np.ma.filled(data.astype(np.float64), np.nan)
            if np.ma.isMA(data)
            else np.asarray(data, np.float64)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers, as many in every row: {error}") from None


def refuse_rows(name: str, not_finite: np.ndarray) -> None:
    if len(rows := np.flatnonzero(not_finite)):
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


def check_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    return int(seed)


def check_scaling(scaling: str | None, name: str = "scale_y") -> str:
    if scaling is not None and scaling not in SCALINGS:
        raise unknown(name, scaling, SCALINGS)
    return scaling or "none"


def columns_beside(X: Any, given: Any, what: str, letter: str) -> tuple[np.ndarray, list[str]]:
    """Numbers for the rows of X, finite or not, and the names of their columns: by default f1, f2 for "f"."""
    labelled = all(isinstance(data, (pd.DataFrame, pd.Series)) for data in (X, given))
    if (
        labelled
        and not X.index.equals(given.index)
        and len(X) == len(given)
        and X.index.isin(given.index).all()
    ):
        raise InputError(
            f"X and {what} have the same index labels in different orders; use {what}.loc[X.index]"
        )
    values = real_numbers(given, what)
    own = getattr(
        given, "columns", [getattr(given, "name", None)] * (values.shape[1] if values.ndim == 2 else 1)
    )
    return values, [
        name if isinstance(name, str) and name else f"{letter}{i + 1}" for i, name in enumerate(own)
    ]


def check_shapes(x: np.ndarray, values: np.ndarray, what: str) -> tuple[np.ndarray, np.ndarray]:
    """X as (rows, dim), and the values as (rows, columns)."""
    if x.ndim not in (1, 2) or values.ndim not in (1, 2) or not x.size or not values.size:
        shape = "(rows,)" if what == "y" else "(rows, columns)"
        raise InputError(
            f"X needs the shape (rows, variables) and {what} {shape}; got {x.shape} and {values.shape}"
        )
    if len(x) != len(values):
        raise InputError(
            f"X has {len(x):,} rows but {what} {'has' if what == 'y' else 'have'} {len(values):,}"
        )
    x, values = x.reshape(len(x), -1), values.reshape(len(x), -1)
    check_sample_size(*x.shape)
    return x, values


def number_warnings(x: np.ndarray, y: np.ndarray, bounds: np.ndarray) -> list[str]:
    """About coarse rounding in x (rows, dim) or y (rows, columns), and about points outside the bounds."""
    box, margin = box_around(x), BOUNDS_MARGIN * (bounds[:, 1] - bounds[:, 0])
    columns = [
        (name, column)
        for name, table, ends in (("a variable of X", x, box), ("y", y, y))
        if (np.abs(ends) >= _EXACT_INTEGERS).any()
        for column in table.T
    ]
    found = list(dict.fromkeys(filter(None, starmap(rounding_warning, columns))))
    if np.any(box[:, 0] < bounds[:, 0] - margin) or np.any(box[:, 1] > bounds[:, 1] + margin):
        found.append("X has points outside the bounds, by whose diagonal dispersion is divided")
    return found
