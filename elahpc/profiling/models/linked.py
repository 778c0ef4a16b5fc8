"""An increasing function of a linear model, for y that was bent or cut off before noise was added to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import ridge_regression

from elahpc.profiling.models.linear import Expansion
from elahpc.profiling.models.model import Model, training_rows
from elahpc.profiling.models.points import Points
from elahpc.profiling.models.scales import Scale
from elahpc.profiling.models.terms import Terms

_ROUNDS = 8
_POINTS_PER_KNOT, _MOST_KNOTS = 15, 14
_DAMPING = 1e-3
_LEAST_SLOPE = 1e-3  # keeps the order of the points where the link is flat


@dataclass(frozen=True, eq=False)
class Link:
    """Straight between its knots, and beyond them."""

    knots: np.ndarray
    slopes: np.ndarray
    start: float

    @classmethod
    def fitted(cls, index: np.ndarray, target: np.ndarray) -> "Link":
        count = int(np.clip(len(index) // _POINTS_PER_KNOT, 3, _MOST_KNOTS))
        # Closer together at the ends, where y often changes most
        knots = np.quantile(index, (1 - np.cos(np.linspace(0, np.pi, count + 3)[2:-2])) / 2)
        ramps = _ramps(index, knots)
        slopes = nnls(ramps - ramps.mean(axis=0), target - target.mean(), maxiter=1_000)[0] + _LEAST_SLOPE
        return cls(knots, slopes, np.mean(target - ramps @ slopes))

    def __call__(self, index: np.ndarray) -> np.ndarray:
        return self.start + _ramps(index, self.knots) @ self.slopes


def _ramps(index: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.clip(index[:, None], np.r_[-np.inf, knots], np.r_[knots, np.inf])


@dataclass(frozen=True, eq=False)
class Linked:
    index: Expansion
    link: Link

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.link(self.index(x))


def linked(name: str, points: Points, terms: Sequence[Terms], y: np.ndarray, raw: Scale) -> Model:
    """With `terms` for each fit. The link and the coefficients are improved in turn, by Gauss and Newton."""
    target, fits = raw(y), []
    for own, rows in zip(terms, training_rows(points), strict=True):
        values, wanted = own.at(points.modelled[rows]), target[rows]
        coefficients = ridge_regression(values, ndtri(rankdata(wanted) / (len(rows) + 1)), _DAMPING)
        link = Link.fitted(index := values @ coefficients, wanted)
        for _ in range(_ROUNDS):
            slopes, residuals = link.slopes[np.searchsorted(link.knots, index)], wanted - link(index)
            step = ridge_regression(values * slopes[:, None], residuals, _DAMPING * len(rows) ** 0.5)
            trials = [coefficients + length * step for length in (0, 0.3, 1)]
            coefficients = min(trials, key=lambda trial: np.sum((wanted - link(values @ trial)) ** 2))
            link = Link.fitted(index := values @ coefficients, wanted)
        fits.append(Linked(Expansion(own, coefficients), link))
    return Model(f"an increasing function of {name}", points, raw, target, fits, 0)
