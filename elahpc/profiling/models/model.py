"""A fitted model, with its predictions for rows that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import rankdata

from elahpc.profiling.models.points import Points
from elahpc.profiling.models.scales import Scale

Predict = Callable[[np.ndarray], np.ndarray]

_AT_ONCE = 1_024
_LUCK = 30  # over the points
_ROUNDING = 1e-12  # the least share of the variance that counts as unexplained


@dataclass(frozen=True, eq=False)
class Model:
    """Its values are on its `scale`, where y has a standard deviation of 1."""

    name: str
    points: Points
    scale: Scale
    target: np.ndarray
    """y at the modelled points."""
    fits: Sequence[Predict]
    """One without each fold, and last the one to all points."""
    settings: int
    """How many numbers were tuned on all folds."""

    def __call__(self, x: np.ndarray, fit: int = -1) -> np.ndarray:
        """At points (..., dim), which are first snapped into the box."""
        flat = self.points.snapped(x).reshape(-1, x.shape[-1])
        parts = [self.fits[fit](flat[start : start + _AT_ONCE]) for start in range(0, len(flat), _AT_ONCE)]
        return np.concatenate([np.empty(0), *parts]).reshape(x.shape[:-1])

    @cached_property
    def held_out(self) -> np.ndarray:
        """At each modelled point, by the fit that has not seen it."""
        predicted = np.empty(len(self.target))
        for fold in range(len(self.fits) - 1):
            predicted[self.points.folds == fold] = self(self.points.modelled[self.points.folds == fold], fold)
        return predicted

    def on(self, scale: Scale, values: np.ndarray) -> np.ndarray:
        """Its `values` on another scale."""
        return values if scale is self.scale else scale(self.scale.inverse(values))

    def squared_errors(self, scale: Scale) -> np.ndarray:
        """As shares of the variance on a `scale`, and enlarged for its settings by Akaike's factor."""
        target, count = self.on(scale, self.target), len(self.target)
        settings = min(self.settings + int(np.count_nonzero(self.scale.weights)) - 1, count // 3)
        errors = (target - self.on(scale, self.held_out)) ** 2 / target.var()
        return errors * (count + settings) / (count - settings)

    @cached_property
    def unexplained(self) -> float:
        """The share of the variance that it does not predict.

        A scale can hide errors among the best rows by squeezing them, so those count on y itself too.
        """
        y, predicted = self.scale.inverse(self.target), self.scale.inverse(self.held_out)
        middle = np.median(y)
        among_the_best = np.mean((np.minimum(y, middle) - np.minimum(predicted, middle)) ** 2) / y.var()
        return float(max(self.squared_errors(self.scale).mean(), among_the_best, _ROUNDING))

    def leaves_under(self, share: float) -> bool:
        """Of the variance; and less than the best of several models leaves of pure noise by luck."""
        return self.unexplained < min(share, max(0.3, 1 - _LUCK / len(self.target)))

    def rank_errors(self) -> np.ndarray:
        """Squared, as shares of the variance of the ranks. No increasing function of y changes them."""
        ranks = rankdata(self.target)
        values, first = np.unique(self.target, return_index=True)
        return (ranks - np.interp(self.held_out, values, ranks[first])) ** 2 / ranks.var()

    @property
    def error(self) -> float:
        """Of a prediction, as a root mean square."""
        return self.unexplained**0.5

    def jackknife(self, statistic: Callable[[Predict], Any]) -> np.ndarray:
        """The standard error of a statistic of the model, from its values without each fold."""
        folds = len(self.fits) - 1
        values = [statistic(lambda x, fold=fold: self(x, fold)) for fold in range(folds)]  # type: ignore[misc]
        return np.sqrt((folds - 1) * np.var(values, axis=0))


def training_rows(points: Points) -> list[np.ndarray]:
    """The indices for each of a model's `fits`."""
    return [np.flatnonzero(points.folds != fold) for fold in range(points.folds.max() + 2)]
