"""The same calls of pflacco and of its drop-in, in whichever environment holds it. See `benchmarks.drop_in`.

python pflacco_calls.py PACKAGE values|seconds prints JSON.
"""

import inspect
import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

MODULES = ("classical_ela_features", "misc_features", "local_optima_network_features", "sampling")
TIMED_ROWS = 5000
TIMED_GRIDS = {2: 10, 5: 3}
"""Blocks, by the number of variables."""
TIMED_LON = {"basin_hopping_iteration": 100, "stopping_threshold": 100}


def rastrigin(x: np.ndarray) -> Any:
    """Of one point, or of many."""
    return np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x), axis=-1)


def wells(x: np.ndarray) -> Any:
    return np.sum(x**4 - 16 * x**2 + 5 * x, axis=-1) / 2


def sample(rows: int, dim: int, function: Callable = wells) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.RandomState(rows).uniform(-5, 5, (rows, dim))
    return x, function(x)


def functions_of(package: str) -> dict[str, Callable]:
    modules = [import_module(f"{package}.{name}") for name in MODULES]
    return {
        name: function
        for module in modules
        for name, function in vars(module).items()
        if name.startswith(("calculate_", "compute_local", "create_"))
        and function.__module__ == module.__name__
    }


def signatures(package: str) -> dict[str, list]:
    def default(parameter: inspect.Parameter) -> Any:
        value = parameter.default
        return [len(value), float(f"{value.sum():.10g}")] if isinstance(value, np.ndarray) else repr(value)

    return {
        f"{function.__module__.rpartition('.')[2]}.{name}": [
            [key, str(parameter.kind), default(parameter)]
            for key, parameter in inspect.signature(function).parameters.items()
        ]
        for name, function in functions_of(package).items()
    }


def cases(package: str) -> dict[str, Callable[[], dict]]:
    """Each set with its defaults, and with other values for its options."""
    p = SimpleNamespace(**{name.removeprefix("calculate_"): f for name, f in functions_of(package).items()})
    (X, y), box, flat = sample(403, 3), (-5, 5), sample(300, 2)
    steps, repeated = np.floor(y / 30), (np.vstack([X, X[:40]]), np.append(y, y[:40]))

    def design(**options: Any) -> dict:
        table = p.create_initial_sample(2, 7, lower_bound=[0, 10], upper_bound=20, seed=3, **options)
        return {f"{name}[{row}]": value for name in table for row, value in table[name].items()}

    def network(**options: Any) -> dict:
        nodes, edges = p.compute_local_optima_network(rastrigin, 2, *box, 3, 2, 4, **options)
        layout = f"{list(nodes.columns)} {list(map(str, nodes.dtypes))} {list(edges.columns)}"
        return {layout: len(edges), "fval": nodes["fval"].sum(), **p.lon_features(nodes, edges)}

    return {
        "ela_meta": partial(p.ela_meta, X, y),
        "pca": partial(p.pca, X.tolist(), y.tolist()),
        "pca, other shares": partial(p.pca, X, y, 0.5, 0.2, 0.9999, 0.6),
        "nbc": partial(p.nbc, X, y),
        "nbc, maximised steps": partial(p.nbc, X, steps, fast_k=7, minimize=False),
        "nbc, steps": partial(p.nbc, X, steps, 0.2, "last"),
        "nbc, one variable": partial(p.nbc, *sample(90, 1)),
        "dispersion": partial(p.dispersion, X, y),
        "dispersion, repeats": partial(p.dispersion, *repeated),
        "dispersion, cityblock": partial(p.dispersion, X, y, [0.07, 0.5], "cityblock", minimize=False),
        "dispersion, mahalanobis": partial(p.dispersion, X, y, [0.2], "mahalanobis"),
        "dispersion, minkowski": partial(p.dispersion, X, y, [0.2], "minkowski", 1),
        "ic": partial(p.information_content, X, y, seed=4),
        "ic, repeats": partial(p.information_content, *repeated, seed=4),
        "ic, random": partial(p.information_content, X, steps, "random", seed=4),
        "ic, options": partial(p.information_content, X, y, "nn", 5, 9, np.arange(0, 90.0, 3), 0.4, 0.2),
        "ic, no result": partial(p.information_content, X, y, ic_nn_start=0, ic_epsilon=np.array([0, 1e-3])),
        "ela_distr": partial(p.ela_distribution, X, y),
        "ela_distr, type 1": partial(p.ela_distribution, X, np.exp(y / 25), 1, 1),
        "ela_distr, type 2": partial(p.ela_distribution, X, np.where(y > 200, np.nan, steps % 4 / 1e3), 2, 2),
        "ela_distr, small": partial(p.ela_distribution, X, np.exp(y / 25) / 3e4),
        "ela_level": partial(p.ela_level, X, y),
        "ela_level, options": partial(p.ela_level, X, steps, [0.05, 0.6], ela_level_resample_iterations=3),
        "limo": partial(p.limo, X, y, *box, 3),
        "limo, default grid": partial(p.limo, *sample(900, 2), *box),
        "limo, sparse cells": partial(p.limo, X, y, *box, 6, True),
        "cm_angle": partial(p.cm_angle, X, y, *box),
        "cm_angle, options": partial(p.cm_angle, X, steps, [-5, -6, -9], 5, [2, 9, 4], True, False),
        "cm_conv": partial(p.cm_conv, X, y, *box),
        "cm_grad": partial(p.cm_grad, X, y, *box),
        "cm_grad, options": partial(p.cm_grad, X, steps, *box, [2, 3, 2], True, False),
        "fitness_distance": partial(p.fitness_distance_correlation, X, y),
        "fitness_distance, options": partial(
            p.fitness_distance_correlation, X, y, np.sort(y)[-9], 0.3, False, 1
        ),
        "ela_conv": partial(p.ela_conv, X, y, wells, 20_000, seed=1),
        "ela_curv": partial(p.ela_curvate, *flat, wells, 2, *box, 5, seed=1),
        "ela_local": partial(p.ela_local, flat[0], rastrigin(flat[0]), rastrigin, 2, *box, seed=1),
        "hill_climbing": partial(p.hill_climbing_features, wells, 3, *box, seed=1),
        "hill_climbing, options": partial(
            p.hill_climbing_features, wells, 2, *box, 20, 1000, "Nelder-Mead", False, 2, 1
        ),
        "gradient": partial(p.gradient_features, wells, 2, *box, 0.5, 20_000, 1),
        "length_scale": partial(p.length_scales_features, wells, 2, *box, 10, 1),
        "sobol_indices": partial(p.sobol_indices_features, wells, 2, *box, seed=1),
        "lon": partial(network, stopping_threshold=8),
        "lhs": design,
        "random": partial(design, sample_type="random"),
        "sobol": partial(design, sample_type="sobol"),
    }


def values(package: str) -> dict[str, dict]:
    return {
        name: {key: value if value is None else float(value) for key, value in call().items()}
        for name, call in cases(package).items()
    }


def seconds_of(call: Callable[[], Any], warm_up: bool = True) -> float:
    """The median CPU time. The first call imports and compiles, unless it takes so long that it counts."""
    times: list[float] = []
    while sum(times[warm_up:]) < 0.5:
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return float(np.median(times[warm_up:]))


def seconds(package: str) -> dict[str, float]:
    p, found = SimpleNamespace(**functions_of(package)), {}
    for dim, blocks in TIMED_GRIDS.items():
        X, y = sample(TIMED_ROWS, dim, rastrigin)
        for name in ("limo", "cm_angle", "cm_conv", "cm_grad"):
            found[f"{name} {dim}"] = seconds_of(
                partial(vars(p)[f"calculate_{name}"], X, y, -5, 5, blocks, True)
            )
        found[f"fitness_distance {dim}"] = seconds_of(partial(p.calculate_fitness_distance_correlation, X, y))
    (X, y), box, is_slow = sample(253, 5, rastrigin), (rastrigin, 5, -5, 5), package == "pflacco"
    for name, call in {
        "ela_conv": partial(p.calculate_ela_conv, X, y, rastrigin),
        "ela_curv": partial(p.calculate_ela_curvate, X, y, *box),
        "ela_local": partial(p.calculate_ela_local, X, y, *box),
        "hill_climbing": partial(p.calculate_hill_climbing_features, *box),
        "gradient": partial(p.calculate_gradient_features, *box),
        "length_scale": partial(p.calculate_length_scales_features, *box),
        "sobol_indices": partial(p.calculate_sobol_indices_features, *box),
        "lon": partial(p.compute_local_optima_network, *box, **TIMED_LON),
    }.items():
        found[name] = seconds_of(call, not (is_slow and name in ("ela_curv", "length_scale", "lon")))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    package, job = sys.argv[1:]
    found = (
        seconds(package)
        if job == "seconds"
        else {"signatures": signatures(package), "values": values(package)}
    )
    print(json.dumps(found, indent=1))
