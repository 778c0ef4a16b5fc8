"""The functions of tests/data/flacco/evaluating.json, for one point or many, and small runs of families."""

import numpy as np

FORMULAS = {
    "sphere": lambda x: 1 + np.sum((x - 1) ** 2, axis=-1),
    "slope": lambda x: np.sum(x * np.arange(1, x.shape[-1] + 1), axis=-1),
    "rosenbrock": lambda x: np.sum(
        100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2, axis=-1
    ),
    "rastrigin": lambda x: np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x), axis=-1),
    "styblinski_tang": lambda x: np.sum(x**4 - 16 * x**2 + 5 * x, axis=-1) / 2,
}

SMALL_RUNS = {
    "ela_conv": {"nsample": 40},
    "ela_curv": {"sample_size_factor": 4},
    "ela_local": {"local_searches_factor": 4},
    "hill_climbing": {"n_runs": 8},
    "gradient": {"budget_factor_per_dim": 20},
    "length_scale": {"budget_factor_per_dim": 8},
    "sobol_indices": {"sampling_coefficient": 32},
    "lon": {"basin_hopping_iteration": 3, "stopping_threshold": 6, "f_opt": 0},
}


def small(family, **options):
    return {"family": family, **SMALL_RUNS[family], **options}


class Recorded:
    """A function that keeps the points and the sizes of its calls."""

    def __init__(self, function):
        self.function, self.calls = function, []

    def __call__(self, x):
        self.calls.append(np.array(x, ndmin=2))
        return self.function(x)

    @property
    def points(self):
        return np.vstack(self.calls)
