"""Problems with variables, objectives and constraints, in a module that workers and their children import."""

import math
import os

TUNING = {
    "rate": {"low": 1e-5, "high": 1, "log": True},
    "layers": {"low": 1, "high": 8, "integer": True},
    "solver": {"choices": ["adam", "sgd", "lion"]},
    "momentum": {"low": 0, "high": 1, "when": {"solver": "sgd"}},
}


def note_call():
    if path := os.environ.get("REAL_CALLS"):
        with open(path, "a") as calls:
            calls.write(".")


def tuning(point):
    note_call()
    assert type(point["layers"]) is int and ("momentum" in point) == (point["solver"] == "sgd")
    if 0.3 < point["rate"] <= 0.5:
        return {"score": 0, "seconds": math.nan, "memory": -1}
    if point["rate"] > 0.5:
        raise FloatingPointError("diverged")
    loss = (math.log10(point["rate"]) + 3) ** 2 + {"adam": 0, "sgd": 2, "lion": 5}[point["solver"]]
    return {
        "score": -loss - point.get("momentum", 0),
        "seconds": point["layers"] + point["rate"],
        "memory": point["layers"] - 6.5,
    }


def beam(x):
    """It has no cost where it collapses."""
    note_call()
    load = 0.3 - x[0] * x[1] / 10
    return (None if load > 0.25 else x[0] + x[1] ** 2), [load, x[1] - 8], x[0] - 0.5


def make_fronts(instance, dim):
    return lambda x: (x[:, 0], ((x - 0.1 * instance) ** 2).sum(axis=1), 1 - x[:, -1])
