"""Sobol's shares of a model's variance, by quasi-Monte Carlo over the box."""

from itertools import combinations

import numpy as np
from scipy.stats import qmc

from elahpc.profiling.models.model import Predict
from elahpc.profiling.models.points import Points

_UNEVEN = 2.0  # Kolmogorov's distance times the root of the points; 0.07 % of uniform variables exceed it


def draws(points: Points, count: int, replicate: int = 0) -> np.ndarray:
    """(2, count, dim): two sets of points with independent variables. `count` is a power of 2."""
    unit = qmc.Sobol(2 * points.dim, rng=points.random("draws", replicate)).random(count)
    columns = [_spread_like(points, column % points.dim, values) for column, values in enumerate(unit.T)]
    return np.array(np.split(np.column_stack(columns), 2, axis=1))


def _spread_like(points: Points, column: int, unit: np.ndarray) -> np.ndarray:
    """Evenly over a variable's range or levels if its rows are, and otherwise as they are."""
    own, levels = np.sort(points.x[:, column]), points.levels[column]
    even = own if levels is None else (np.searchsorted(levels, own) + 1) / len(levels)
    if np.abs(np.searchsorted(own, own, "right") / len(own) - even).max() > _UNEVEN / np.sqrt(len(own)):
        return own[(unit * len(own)).astype(np.intp)]
    return unit if levels is None else levels[(unit * len(levels)).astype(np.intp)]


def _swapped(first: np.ndarray, second: np.ndarray, columns: list[int]) -> np.ndarray:
    mixed = first.copy()
    mixed[:, columns] = second[:, columns]
    return mixed


def shares(model: Predict, drawn: np.ndarray) -> np.ndarray:
    """(2, dim): the main shares and the total ones.

    One variable is changed alike at two points. The product of the two changes in y gives the main share, and
    their squares the total (Jansen's), so that the two are equal for a sum.
    """
    first, second = drawn
    at_first, at_second = model(first), model(second)
    variance = max(np.var([at_first, at_second]), 1e-300)
    found = []
    for column in range(first.shape[1]):
        here = model(_swapped(first, second, [column])) - at_first
        there = at_second - model(_swapped(second, first, [column]))
        found.append([np.mean(here * there) / 2, np.mean(here**2 + there**2) / 4])
    return np.clip(np.transpose(found) / variance, 0, 1)


def pair_shares(model: Predict, drawn: np.ndarray, columns: list[int]) -> dict[tuple[int, int], float]:
    """For each pair of the `columns`, the share of all interactions that hold both (Liu and Owen's)."""
    first, second = drawn
    at_first = model(first)
    single = {column: model(_swapped(first, second, [column])) for column in columns}
    found = {}
    for one, other in combinations(columns, 2):
        mixed = model(_swapped(first, second, [one, other])) - single[one] - single[other] + at_first
        found[one, other] = float(np.mean(mixed**2) / 4 / max(at_first.var(), 1e-300))
    return found
