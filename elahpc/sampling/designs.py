"""Designs: where in the unit cube a problem is evaluated."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elahpc.errors import InputError
from elahpc.limits import MAX_ROWS
from elahpc.sampling.seeds import stream


@dataclass(frozen=True)
class Design:
    description: str
    draw: Callable[[int, int, np.random.Generator], np.ndarray]
    """(rows, dim, generator) to points of shape (rows, dim)."""
    seconds: Callable[[int, int], float] = lambda rows, dim: 3e-8 * rows * dim
    expensive: bool = False
    """Whether it costs enough to be built in a task of its own and stored under every scheme."""
    max_rows: int = MAX_ROWS


def _latin_hypercube(rows: int, dim: int, generator: np.random.Generator) -> np.ndarray:
    levels = generator.permuted(np.tile(np.arange(rows), (dim, 1)), axis=1).T
    return np.ascontiguousarray((levels + generator.random((rows, dim))) / rows)


def _sobol(rows: int, dim: int, generator: np.random.Generator) -> np.ndarray:
    from scipy.stats import qmc

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")  # users choose sizes, not powers of 2
        return qmc.Sobol(dim, rng=generator).random(rows)


def _improved_lhs(rows: int, dim: int, generator: np.random.Generator) -> np.ndarray:
    from elahpc.sampling.improved_lhs import improved_levels

    return (improved_levels(rows, dim, generator) + generator.random((rows, dim))) / rows


def _improved_lhs_seconds(rows: int, dim: int) -> float:
    searched = min(1.0, dim**2 / 350 + 50 / rows)
    return 2e-5 * rows + rows**2 * (1e-8 + 3e-9 * dim) + searched * rows**3 * (1e-11 + 4e-12 * dim)


DESIGNS = {
    "lhs": Design("Latin hypercube", _latin_hypercube),
    "improved_lhs": Design(
        "Improved Latin hypercube, with evenly spaced neighbours",
        _improved_lhs,
        _improved_lhs_seconds,
        expensive=True,
        max_rows=100_000,
    ),
    "sobol": Design("Scrambled Sobol sequence", _sobol),
    "uniform": Design("Independent uniform points", lambda rows, dim, random: random.random((rows, dim))),
}


def check_design_size(name: str, rows: int) -> None:
    if rows > DESIGNS[name].max_rows:
        raise InputError(f"the design {name!r} stops at {DESIGNS[name].max_rows:,} rows, not {rows:,}")


def draw_design(name: str, rows: int, dim: int, seed: int, replicate: int = 0) -> np.ndarray:
    """Points of shape (rows, dim) in the unit cube. The resampling schemes use replicate 0 alone."""
    check_design_size(name, rows)
    return DESIGNS[name].draw(rows, dim, stream(seed, "design", dim, rows, replicate))


def to_bounds(unit: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Map points of the unit cube into bounds of shape (dim, 2)."""
    return bounds[:, 0] + unit * (bounds[:, 1] - bounds[:, 0])
