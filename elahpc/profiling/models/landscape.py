"""One result over the points of a sample, with the models of it, which are fitted when first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from elahpc.profiling.models.descent import Minima, minima
from elahpc.profiling.models.flexible import boosted_trees, gaussian_process
from elahpc.profiling.models.linear import Expansion, least_squares, pursuit
from elahpc.profiling.models.linked import linked
from elahpc.profiling.models.model import Model, Predict
from elahpc.profiling.models.points import MODELLED, Points
from elahpc.profiling.models.scales import Scale
from elahpc.profiling.models.terms import Terms

_FEWEST_REPEATS = 5
_GOOD_ENOUGH = 1e-4  # unexplained; no further kind of model is tried below it
_TREES_FROM = 0.01
_RIVAL = 3  # a model that leaves up to this many times the variance is heard as well
_WORTH_A_SCALE = 0.7  # of the error on y itself
_FEWEST_VALUES = 10  # of y, for a scale
_MOST_QUADRATIC_TERMS = 1_000
_POINTS_PER_TERM = 1.5


@dataclass(frozen=True, eq=False)
class Landscape:
    points: Points
    rows: np.ndarray
    """y in each row, where lower is better."""
    unit: float
    """What y was divided by, so that no square overflows."""

    @classmethod
    def of(cls, points: Points, y: np.ndarray) -> Self:
        unit = 2.0 ** (np.frexp(np.abs(y).max())[1] - 1)
        return cls(points, y / unit, float(unit))

    @cached_property
    def y(self) -> np.ndarray:
        """At each point, as the mean over its rows."""
        return self.points.means(self.rows)

    @property
    def modelled(self) -> np.ndarray:
        return self.y[:MODELLED]

    @property
    def varies(self) -> bool:
        """If not, there are no models."""
        return bool(np.ptp(self.modelled))

    @cached_property
    def raw(self) -> Scale:
        return Scale.raw(self.modelled)

    @property
    def repeats(self) -> int:
        """The rows that repeat an earlier point."""
        return len(self.rows) - len(self.y)

    @property
    def is_repeated(self) -> bool:
        return self.repeats >= _FEWEST_REPEATS

    def noise(self, scale: Scale) -> tuple[float, float]:
        """The share of the variance that is noise, by the repeated points: of one row, and of their means.

        Both are 0 if too few points are repeated.
        """
        if not self.is_repeated:
            return 0.0, 0.0
        values, of_row = scale(self.rows), self.points.of_row
        variance = np.sum((values - self.points.means(values)[of_row]) ** 2) / self.repeats
        return float(variance / values.var()), float(variance * np.mean(1 / np.bincount(of_row)))

    def _scale_for(self, terms: Terms) -> list[Scale]:
        """The best one for these terms, unless the points or the values of y are too few to find it."""
        if len(self.raw.values) < _FEWEST_VALUES or _POINTS_PER_TERM * len(terms.terms) > len(self.modelled):
            return []
        return [self.raw.best_for(self.modelled, terms.at(self.points.modelled))]

    @cached_property
    def sums(self) -> list[Model]:
        """Sums of terms of one variable each, on several scales and under a link."""
        name, points, y = "a sum of one-variable terms", self.points, self.modelled
        terms, simple = Terms.single(points), Terms.single(points, 2, waves=False)
        models = pursuit(name, points, terms, y, [self.raw, *self._scale_for(simple)])
        if (first := min(models, key=_unexplained)).unexplained > _GOOD_ENOUGH:
            picked = [simple.joined(fit.terms) for fit in first.fits if isinstance(fit, Expansion)]
            if scales := self._scale_for(picked[-1]):
                models += pursuit(name, points, terms, y, scales)
                models.append(linked(name, points, picked, y, self.raw))
        return models

    @cached_property
    def additive(self) -> Model:
        return _best(self.sums)

    @cached_property
    def quadratic(self) -> Model | None:
        """None if it has too many terms for the points."""
        terms = Terms.quadratic(self.points)
        if len(terms.terms) > min(_MOST_QUADRATIC_TERMS, len(self.modelled) / _POINTS_PER_TERM):
            return None
        scales = [self.raw, *self._scale_for(terms)]
        return _best([least_squares("a quadratic", self.points, terms, self.modelled, one) for one in scales])

    @cached_property
    def smooth_models(self) -> list[Model]:
        points, y = self.points, self.modelled
        models = [*self.sums, *filter(None, [self.quadratic])]
        scales = list(dict.fromkeys([self.raw, min(models, key=_unexplained).scale]))
        if self.quadratic and _best(models).unexplained > _GOOD_ENOUGH:
            quadratics = [Terms.quadratic(points)] * len(self.quadratic.fits)
            models.append(linked("a quadratic", points, quadratics, y, self.raw))
        if _best(models).unexplained > _GOOD_ENOUGH and points.dim > 1:
            terms = Terms.single(points).with_products(points)
            models += pursuit("a sparse polynomial", points, terms, y, scales)
        if _best(models).unexplained > _GOOD_ENOUGH:
            models += [gaussian_process(points, y, scale) for scale in scales]
        return models

    @cached_property
    def smooth(self) -> Model:
        """The best of the models that have slopes."""
        return _best(self.smooth_models)

    @cached_property
    def models(self) -> list[Model]:
        if self.smooth.unexplained < _TREES_FROM:
            return self.smooth_models
        trees = boosted_trees(self.points, self.modelled, self.smooth.scale, self.smooth.unexplained)
        return [*self.smooth_models, *filter(None, [trees])]

    @cached_property
    def best(self) -> Model:
        return _best(self.models)

    def uncertainty(self, statistic: Callable[[Predict], Any]) -> np.ndarray:
        """Of a statistic of the smooth model: between its folds, and against the best of another kind.

        In a corner without rows, all folds of one kind can be wrong alike.
        """
        model = self.smooth
        error = model.jackknife(statistic)
        others = [other for other in self.smooth_models if other.scale is model.scale and other is not model]
        if others and (rival := _best(others)).unexplained < _RIVAL * model.unexplained:
            gap = statistic(model) - statistic(rival)
            error = np.hypot(error, gap / 2)
        return error

    @cached_property
    def minima(self) -> Minima:
        """Of the smooth model."""
        return minima(self.smooth, self.points)


def _unexplained(model: Model) -> float:
    return model.unexplained


def _best(models: list[Model]) -> Model:
    """A model of y itself is preferred, and the earlier of two that are exact."""
    return min(
        models,
        key=lambda model: (
            max(model.unexplained, _GOOD_ENOUGH / 10) * (_WORTH_A_SCALE if model.scale.is_raw else 1)
        ),
    )
