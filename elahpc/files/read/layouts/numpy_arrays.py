"""NumPy's .npy and .npz files."""

import io
import re

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.files.read.sheet import check_size, zip_members
from elahpc.files.read.user_table import UserTable, from_frame

SUFFIXES = (".npy", ".npz")


def recognises(data: bytes) -> bool:
    members = zip_members(data)
    return all(name.endswith(".npy") for name in members) if members else data.startswith(b"\x93NUMPY")


def read(data: bytes, sheet_name: str | None) -> UserTable:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    return from_arrays({"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded), "NumPy arrays")


def from_arrays(arrays: dict[str, np.ndarray], form: str) -> UserTable:
    """The arrays that have as many rows as the longest, side by side. X of shape (rows, 2) is X1 and X2."""
    rows = max((len(array) for array in arrays.values() if array.ndim in (1, 2)), default=0)
    if not rows:
        raise InputError("found no array of the shape (rows, columns)")
    used = {key: array for key, array in arrays.items() if array.ndim in (1, 2) and len(array) == rows}
    check_size(rows, sum(array[0].size for array in used.values()))
    parts = []
    for key, array in used.items():
        part = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
        if re.fullmatch(r"arr_\d+", key):  # saved without names
            key = ("y" if part.shape[1] == 1 else "x") if len(used) == 2 else ""
        if not array.dtype.names:
            several = part.shape[1] > 1
            part.columns = [f"{key}{index + 1 if key and several else ''}" for index in range(part.shape[1])]
        parts.append(part)
    table = from_frame(pd.concat(parts, axis=1), form)
    if others := [key for key in arrays if key not in used]:
        table.remarks.append(f"Skipped, for not having {rows:,} rows: {', '.join(others)}.")
    return table
