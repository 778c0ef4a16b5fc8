"""The small experiments of Muñoz, Kirley and Smith-Miles (2021) that need no store."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.features.families.information import significances
from elahpc.features.one_sample import compute_features
from elahpc.problems.catalogue import problem
from elahpc.sampling.designs import draw_design, to_bounds
from elahpc.sampling.seeds import stream

_ROTATED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sphere": lambda z: (z**2).sum(axis=1),
    "ellipsoid": lambda z: z**2 @ [1, 1000],
    "Rastrigin": lambda z: (z**2 + 10 * (1 - np.cos(2 * np.pi * z))).sum(axis=1),
}


def shift_experiment(*, shifts: Sequence[float] = (-5, 2.5), rows: int = 1000) -> pd.DataFrame:
    """How a shift δ changes the fits to y = 10(2 - cos 2π(x + δ)) + (x + δ)² on an even grid over [-5, 5].

    A row for each shift and x has `y`, the `linear` and `quadratic` fits, and that shift's `r2_l` and `r2_q`.
    """
    x, tables = np.linspace(-5, 5, rows), []
    for shift in shifts:
        y = 10 * (2 - np.cos(2 * np.pi * (x + shift))) + (x + shift) ** 2
        linear, quadratic = (np.polynomial.Polynomial.fit(x, y, degree)(x) for degree in (1, 2))
        curves = {"shift": shift, "x": x, "y": y, "linear": linear, "quadratic": quadratic}
        tables.append(pd.DataFrame({**curves, **compute_features(x[:, None], y, ["r2_l", "r2_q"])}))
    return pd.concat(tables, ignore_index=True)


def rotation_experiment(*, angles: int = 37, rows: int = 2000, seed: int = 1) -> pd.DataFrame:
    """ξ of each variable, `xi_1` and `xi_2` as three functions of two variables turn through [0, π]."""
    x = 10 * draw_design("lhs", rows, 2, seed) - 5
    records = []
    for name, function in _ROTATED.items():
        for angle in np.linspace(0, np.pi, angles):
            y = function(x @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]))
            singles = list(significances(x, y, 1).values())
            records.append((name, angle, *singles, np.mean(singles), significances(x, y, 2)[0, 1]))
    return pd.DataFrame(records, columns=["function", "angle", "xi_x1", "xi_x2", "xi_1", "xi_2"])


def significance_experiment(
    *,
    function: str = "bbob.f10",
    dim: int = 10,
    instances: Sequence[int] = (1, 2, 3, 4, 5),
    n: int = 1000,
    seed: int = 1,
) -> pd.DataFrame:
    """Every ξ(V) of a benchmark, for single variables (`order` 1) and pairs (2), numbered from 1.

    `mean` and `standard_deviation` are over the V of one instance and order; the mean is `xi_1` or `xi_2`.
    """
    records = []
    for instance in instances:
        evaluate = problem(function, dim, instance)
        x = to_bounds(draw_design("lhs", n * dim, dim, seed), evaluate.bounds)
        y = np.asarray(evaluate(x))
        for order in range(1, min(dim, 2) + 1):
            for subset, value in significances(x, y, order).items():
                records.append((instance, order, " ".join(f"x{axis + 1}" for axis in subset), value))
    table = pd.DataFrame(records, columns=["instance", "order", "variables", "xi"])
    groups = table.groupby(["instance", "order"])["xi"]
    return table.assign(mean=groups.transform("mean"), standard_deviation=groups.transform("std"))


def autocorrelation_experiment(*, rows: int = 1000, lags: int = 50, seed: int = 1) -> pd.DataFrame:
    """The autocorrelation along the rows of a Latin hypercube and of a uniform sample, by lag.

    Independent points stay within ±`limit` at 95 % of the lags.
    """
    if not 0 < lags < rows:
        raise InputError(f"lags must be from 1 to rows - 1, not {lags}")
    table = pd.DataFrame(index=pd.RangeIndex(1, lags + 1, name="lag"))
    for design in ("lhs", "uniform"):
        x = draw_design(design, rows, 1, seed)[:, 0]
        x = x - x.mean()
        table[design] = [x[lag:] @ x[:-lag] / (x @ x) for lag in table.index]
    return table.assign(limit=1.96 / np.sqrt(rows))


def bootstrap_experiment(
    *, rows: Sequence[int] = (200, 600, 1000), replicates: Sequence[int] = (200, 600, 1000), seed: int = 1
) -> pd.DataFrame:
    """The variance of the mean of points in [0, 1], from fresh samples and from resamples of one.

    `expected` is 1/(12·rows), the truth for uniform samples. The bootstrap of a Latin hypercube estimates
    that too, and not the far smaller variance between fresh Latin hypercubes.
    """
    records = []
    for size in rows:
        drawn = stream(seed, "appendix", 1, size, 0).integers(size, size=(max(replicates), size))
        means = {}
        for design in ("uniform", "lhs"):
            fresh = np.array(
                [draw_design(design, size, 1, seed, number)[:, 0] for number in range(len(drawn))]
            )
            means[f"independent_{design}"] = fresh.mean(axis=1)
            means[f"bootstrap_{design}"] = fresh[0][drawn].mean(axis=1)
        for count in replicates:
            spreads = {name: values[:count].var() for name, values in means.items()}
            records.append({"rows": size, "replicates": count, "expected": 1 / (12 * size), **spreads})
    return pd.DataFrame(records)
