"""MATLAB's .mat files, up to version 7."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.layouts.numpy_arrays import from_arrays
from elahpc.files.read.sheet import check_size
from elahpc.files.read.user_table import Roles, UserTable

SUFFIXES = (".mat",)


def recognises(data: bytes) -> bool:
    return data.startswith(b"MATLAB ") and b"MAT-file" in data[:24]


def read(data: bytes, sheet_name: str | None) -> UserTable:
    """X and y, if the workspace has them. Otherwise its longest arrays, side by side."""
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("this is a MATLAB file of version 7.3; write it with save(name, 'X', 'y', '-v7')")
    check_size(0, 0, sum(8 * math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
    arrays = dict(_arrays(loadmat(io.BytesIO(data), simplify_cells=True)))
    if not arrays:
        raise InputError("found no array of numbers; write a MATLAB table as CSV, with writetable")
    x, y = (
        [name for name in arrays if name.rpartition(".")[2] in names] for names in (("X", "x"), ("Y", "y"))
    )
    if len(x) != 1 or len(y) != 1 or arrays[x[0]].ndim != 2:
        return from_arrays(arrays, "MATLAB arrays")
    return _from_x_and_y(arrays, x[0], y[0])


def _arrays(workspace: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The vectors and matrices of real numbers, those in structs too."""
    for name, value in workspace.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif _holds_numbers(value) and not name.startswith("__"):
            yield prefix + name, value


def _holds_numbers(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "iuf"
        and value.ndim in (1, 2)
        and value.size > 0
    )


def _from_x_and_y(arrays: dict[str, np.ndarray], x: str, y: str) -> UserTable:
    """Points may be the rows of X or its columns: the size that it shares with y tells."""
    rows = max(set(arrays[x].shape) & set(arrays[y].shape), default=0)
    if not rows or (arrays[y].ndim == 2 and rows < max(arrays[y].shape)):
        raise InputError(
            f"{x} has the shape {arrays[x].shape} and {y} {arrays[y].shape}; they need a row for each point"
        )
    if arrays[x].shape == arrays[y].shape:
        raise InputError(f"{x} and {y} have one shape, as from meshgrid; save a row for each point")
    upright = {
        name: array if len(array) == rows else array.T
        for name, array in arrays.items()
        if rows in array.shape
    }
    points, results = upright.pop(x), upright.pop(y)
    table = from_arrays({x: points, y: results, **upright}, "MATLAB arrays")
    dim, end = points.shape[1], points.shape[1] + results[0].size
    return replace(table, roles=Roles(f"{x} and {y}", table.columns[:dim], table.columns[dim:end]))
