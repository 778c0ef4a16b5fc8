"""The studies behind tests/data/format2.zarr and format2_killed.zarr."""

import os

import numpy as np

import elahpc


def tuning(point):
    loss = np.log10(point["rate"]) ** 2 + point.get("momentum", 0.5) + 1 / point["layers"]
    return {"score": -loss, "cost": point["layers"] * point["rate"], "memory": point["layers"] - 6.5}


def wing(x):
    with open(os.environ.get("WING_CALLS", os.devnull), "a") as calls:
        calls.write(f"{x[0]}\n")
    return np.sin(9 * x[0]) * x[1]


VARIABLES = {
    "rate": {"low": 1e-4, "high": 1, "log": True},
    "layers": {"low": 1, "high": 8, "integer": True},
    "solver": {"choices": ["adam", "sgd"]},
    "momentum": {"low": 0, "high": 1, "when": {"solver": "sgd"}},
}
OUTPUTS = {"objectives": ["score", "cost"], "constraints": ["memory"], "maximize": ["score"]}
FINISHED = elahpc.Study(
    features=[
        "mo.f_cor",
        "con.fsr",
        "r2_l@rank",
        {"family": "cm_grad", "blocks": 1, "suffix": "_1", "of": "cost"},
    ],
    n=11,
    scale_x="minmax",
    replicates={"scheme": "subsample", "count": 3},
    problems={"callable": tuning, "variables": VARIABLES, **OUTPUTS},
)
KILLED = elahpc.Study(
    features={"family": "gradient", "budget_factor_per_dim": 5},
    n=5,
    budget=100,
    replicates={"scheme": "independent", "count": 2},
    problems={"callable": wing, "bounds": [[0, 1], [10, 200]]},
)
