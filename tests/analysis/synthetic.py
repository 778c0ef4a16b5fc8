"""Results datasets with known content, and the reference values of other programs."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

AXES = ["function", "instance", "dim", "n", "replicate"]


def results(features, functions=None, dims=None, sizes=None, scheme="bootstrap", seed=1):
    """`features` maps names to arrays over `AXES`."""
    shape = np.broadcast_shapes(*(np.shape(values) for values in features.values()))
    coordinates = {
        "function": functions or [f"g{number}" for number in range(shape[0])],
        "instance": np.arange(1, shape[1] + 1),
        "dim": dims or [2, 5, 10, 20][: shape[2]],
        "n": sizes or [100 * 2**step for step in range(shape[3])],
        "replicate": np.arange(shape[4]),
    }
    variables = {
        name: (AXES, np.broadcast_to(values, shape).astype(float)) for name, values in features.items()
    }
    return xr.Dataset(
        variables, coordinates, {"scheme": scheme, "design": "lhs", "seed": seed, "scale_y": "none"}
    )


def planted(generator, function=1.0, instance=0.0, size=0.0, noise=0.05, shape=(12, 6, 1, 4, 40)):
    """Normal effects with these standard deviations, each nested in the one before."""
    depths = {1: function, 2: instance, 4: size, 5: noise}
    return sum(
        scale * generator.normal(size=shape[:depth] + (1,) * (5 - depth)) for depth, scale in depths.items()
    )


def reference_cases(name):
    path = Path(__file__).parents[1] / "data" / "suite_statistics" / f"{name}.json"
    return json.loads(path.read_text())["cases"]
