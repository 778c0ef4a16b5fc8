"""The code behind tests/data/format1_killed.zarr. The store holds hashes of `level` and `tail`: keep them."""

import os
from functools import partial

import numpy as np

import elahpc


def wing(x):
    with open(os.environ.get("WING_CALLS", os.devnull), "a") as calls:
        calls.write(f"{x[0]}\n")
    if x[0] > 0.9:
        raise ValueError("stalled")
    return np.sin(9 * x[0]) * x[1]


def level(x, y):
    return np.median(y) - y.min()


def tail(x, y, q):
    return np.quantile(y, q).sum()


STUDY = elahpc.Study(
    features=["cn", level, partial(tail, q=[0.1])],
    dims=2,
    n=[10, 15, 20],
    replicates=4,
    problems=[
        {"suite": "bbob", "functions": [5, 8]},
        {"callable": wing, "name": "wing", "bounds": [[0, 1], [10, 200]]},
    ],
)
