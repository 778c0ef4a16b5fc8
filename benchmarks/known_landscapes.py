"""Families of functions on the unit box whose answers are known by construction.

None of them played a part in choosing the models or the rules of `explain`. One that does so must leave this
file for the tests. Each returns a random member and its answers; a question is left out where its answer is
a matter of degree.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.stats import qmc

Function = Callable[[np.ndarray], np.ndarray]


class Known(NamedTuple):
    function: Function
    yes: str
    no: str
    pairs: frozenset[tuple[int, int]] | None = None
    """All that interact, if they are few."""
    along_the_axes: bool | None = None
    bounds: frozenset[tuple[int, str]] = frozenset()
    """All at which the best point lies."""

    @property
    def answers(self) -> dict[str, str]:
        return dict.fromkeys(self.yes.split(), "yes") | dict.fromkeys(self.no.split(), "no")


def _centre(dim: int, random: Generator) -> np.ndarray:
    return random.uniform(0.38, 0.62, dim)


def _rotation(dim: int, random: Generator) -> np.ndarray:
    """No new axis lies within 30 degrees of an old one."""
    while np.abs(turn := np.linalg.qr(random.normal(size=(dim, dim)))[0]).max() > 0.866:
        pass
    return turn


def _quantile(function: Function, share: float, dim: int, random: Generator) -> float:
    return float(np.quantile(function(random.random((4000, dim))), share))


def _sides(slopes: np.ndarray) -> frozenset[tuple[int, str]]:
    return frozenset((at, "lower" if slope > 0 else "upper") for at, slope in enumerate(slopes))


def _slopes(dim: int, random: Generator) -> np.ndarray:
    return random.uniform(0.4, 1.6, dim) * random.choice([-1, 1], dim)


def log_cosh(dim: int, random: Generator) -> Known:
    centre, weights = _centre(dim, random), random.uniform(1, 3, dim)
    return Known(
        lambda u: np.log(np.cosh(2.5 * (u - centre))) @ weights,
        "separable",
        "rugged multimodal ill_conditioned plateaus best_at_bound",
    )


def springs(dim: int, random: Generator) -> Known:
    """Each variable is tied to the next. The curvatures are within a factor of 17."""
    centre, pull = _centre(dim, random), random.uniform(2, 4)
    return Known(
        lambda u: np.sum((u - centre) ** 2, axis=1) + pull * np.sum(np.diff(u - centre) ** 2, axis=1),
        "",
        "separable rugged multimodal ill_conditioned plateaus best_at_bound",
        frozenset((at, at + 1) for at in range(dim - 1)),
    )


def stiff_axes(dim: int, random: Generator) -> Known:
    centre, weights = _centre(dim, random), np.resize([1, 10 ** random.uniform(-5, -2.7)], dim)
    return Known(
        lambda u: np.log1p(3 * (u - centre) ** 2 @ weights),
        "separable ill_conditioned",
        "rugged multimodal plateaus best_at_bound",
        along_the_axes=True,
    )


def stiff_valley(dim: int, random: Generator) -> Known:
    centre, turn = _centre(dim, random), _rotation(dim, random)
    weights = np.resize([1, 10 ** random.uniform(-5, -2.7)], dim)
    return Known(
        lambda u: (((u - centre) @ turn) ** 2 @ weights) ** 0.8,
        "ill_conditioned",
        "separable rugged multimodal plateaus best_at_bound",
        along_the_axes=False,
    )


def power_law(dim: int, random: Generator) -> Known:
    powers = _slopes(dim, random) * 2 / np.sqrt(dim)
    return Known(
        lambda u: np.prod((1 + u) ** powers, axis=1),
        "separable best_at_bound",
        "rugged multimodal plateaus",
        bounds=_sides(powers),
    )


def tilted_springs(dim: int, random: Generator) -> Known:
    """The tilt pulls the first variable to a bound, and the others only part of the way."""
    chain, sign = springs(dim, random), random.choice([-1, 1])
    return Known(
        lambda u: chain.function(u) + 11 * sign * u[:, 0],
        "best_at_bound",
        "rugged multimodal ill_conditioned plateaus",
        bounds=_sides([sign]),
    )


def quartic_bowl(dim: int, random: Generator) -> Known:
    """Convex and rotated, with much of its variance beyond any quadratic."""
    centre, turn = _centre(dim, random), _rotation(dim, random)
    return Known(
        lambda u: np.sum((z := (u - centre) @ turn) ** 2 + 10 * z**4, axis=1),
        "",
        "rugged multimodal ill_conditioned plateaus best_at_bound",
    )


def bent_valleys(dim: int, random: Generator) -> Known:
    """Every second variable is best on a parabola of the one before, which stays inside the box."""
    centre, steepness = _centre((dim + 1) // 2, random), random.uniform(3, 6)

    def function(u: np.ndarray) -> np.ndarray:
        along = (u[:, ::2] - centre) ** 2
        across = (u[:, 1::2] - 0.3 - 1.5 * along[:, : dim // 2]) ** 2
        return along.sum(axis=1) + steepness * across.sum(axis=1)

    pairs = frozenset((at - 1, at) for at in range(1, dim, 2))
    return Known(function, "", "separable rugged multimodal plateaus best_at_bound", pairs)


def double_wells(dim: int, random: Generator) -> Known:
    tilts, reach = random.uniform(-0.3, 0.3, dim), random.uniform(1.45, 1.7)
    return Known(
        lambda u: np.sum(((z := reach * (2 * u - 1)) ** 2 - 1) ** 2 + tilts * z, axis=1),
        "separable multimodal",
        "rugged plateaus best_at_bound",
    )


def pits(dim: int, random: Generator) -> Known:
    """Two of them on a diagonal of the first two variables, and a shallow bowl in the rest."""
    centre, near, depth = _centre(dim, random)[2:], random.uniform(0.2, 0.3, 2), random.uniform(0.7, 1)

    def function(u: np.ndarray) -> np.ndarray:
        first, second = (np.sum((u[:, :2] - at) ** 2, axis=1) for at in (near, 1 - near))
        bowl = np.sum((u[:, 2:] - centre) ** 2, axis=1) / np.sqrt(dim)
        return bowl - 1 / (1 + 25 * first) - depth / (1 + 25 * second)

    return Known(function, "multimodal", "separable rugged plateaus best_at_bound", frozenset({(0, 1)}))


def saw_teeth(dim: int, random: Generator) -> Known:
    """Too fine for any of the samples, and with 40 to 70 % of the variance."""
    centre, teeth, height = _centre(dim, random), random.uniform(70, 130, dim), random.uniform(0.5, 0.9)
    return Known(
        lambda u: np.sum((u - centre) ** 2 + height * np.abs(teeth * u % 1 - 0.5), axis=1),
        "rugged separable",
        "plateaus",
    )


def gravel_slope(dim: int, random: Generator) -> Known:
    slopes, waves = _slopes(dim, random), random.normal(0, 300, (dim, 30))
    size = random.uniform(0.8, 1.3) * np.sqrt(slopes @ slopes / 12 / 15)
    return Known(lambda u: u @ slopes + size * np.sin(u @ waves).sum(axis=1), "rugged", "plateaus")


def dead_zone(dim: int, random: Generator) -> Known:
    centre = _centre(dim, random)

    def distance(u: np.ndarray) -> np.ndarray:
        return np.sum(np.abs(u - centre) ** 1.5, axis=1)

    edge = _quantile(distance, random.uniform(0.25, 0.5), dim, random)
    return Known(lambda u: np.maximum(distance(u), edge), "plateaus", "rugged multimodal")


def saturation(dim: int, random: Generator) -> Known:
    slopes = _slopes(dim, random)
    ends = [
        _quantile(lambda u: u @ slopes, share, dim, random) for share in (0.05, random.uniform(0.5, 0.75))
    ]
    return Known(lambda u: np.clip(u @ slopes, *ends), "plateaus", "rugged multimodal")


def terraces(dim: int, random: Generator) -> Known:
    """Three flat steps along each of the first two variables; the others do nothing."""
    edges, heights = random.uniform([0.25, 0.6], [0.4, 0.75], (2, 2)), random.uniform(1, 2, 2)
    return Known(
        lambda u: np.sum(u[:, :2, None] > edges, axis=2) @ heights, "plateaus separable", "multimodal"
    )


FAMILIES = {
    family.__name__: family
    for family in (
        *(log_cosh, springs, stiff_axes, stiff_valley, power_law, tilted_springs, quartic_bowl),
        *(bent_valleys, double_wells, pits, saw_teeth, gravel_slope, dead_zone, saturation, terraces),
    )
}


def total_shares(function: Function, dim: int) -> np.ndarray:
    """Sobol's total indices, from 65,536 points on the function itself."""
    first, second = np.split(qmc.Sobol(2 * dim, rng=0).random(2**16), 2, axis=1)
    y = function(first)
    changed = [function(np.where(np.arange(dim) == column, second, first)) for column in range(dim)]
    return np.minimum(np.mean((changed - y) ** 2, axis=1) / 2 / y.var(), 1)


def design(rows: int, dim: int, random: Generator, stratified: bool) -> np.ndarray:
    return qmc.LatinHypercube(dim, rng=random).random(rows) if stratified else random.random((rows, dim))


def in_other_units(values: np.ndarray, random: Generator) -> np.ndarray:
    """Each column with a factor from a millionth to a million, and an offset."""
    shape = values.shape[1:]
    return (values + values.std(axis=0) * random.normal(0, 20, shape)) * 10 ** random.uniform(-6, 6, shape)
