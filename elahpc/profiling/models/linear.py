"""Least squares on all of some terms, or on the few among thousands that matching pursuit picks."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge, orthogonal_mp_gram

from elahpc.profiling.models.model import Model, training_rows
from elahpc.profiling.models.points import Points
from elahpc.profiling.models.scales import Scale
from elahpc.profiling.models.terms import Terms

_MOST_PICKS = 300
_HANDICAP = 0.1  # a term is divided by this power of its degree, so that simple ones are picked first


@dataclass(frozen=True, eq=False)
class Expansion:
    terms: Terms
    coefficients: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.terms.at(x) @ self.coefficients


def least_squares(name: str, points: Points, terms: Terms, y: np.ndarray, scale: Scale) -> Model:
    values, target = terms.at(points.modelled), scale(y)
    ridge = Ridge(alpha=1e-9, fit_intercept=False)  # just enough for labels, which add up to the constant
    fits = [Expansion(terms, ridge.fit(values[rows], target[rows]).coef_) for rows in training_rows(points)]
    return Model(name, points, scale, target, fits, 0)


def pursuit(name: str, points: Points, terms: Terms, y: np.ndarray, scales: Sequence[Scale]) -> list[Model]:
    """A model on each scale. Each fold picks its own terms; their number is the one that predicts best."""
    values = terms.at(points.modelled)
    sizes = np.maximum(np.linalg.norm(values, axis=0), 1e-3) * np.maximum(terms.degrees, 1) ** _HANDICAP
    values /= sizes
    targets, gram = [scale(y) for scale in scales], values.T @ values
    most = min(_MOST_PICKS, len(y) // 2, len(terms.terms))
    paths: list[list[np.ndarray]] = [[] for _ in scales]
    errors = np.zeros((len(scales), most))
    for fold, rows in enumerate(training_rows(points)):
        held = values[points.folds == fold]
        own_gram = gram - held.T @ held
        for index, target in enumerate(targets):
            path = _path(own_gram, target[rows] @ values[rows], most)
            errors[index] += np.sum((held @ path - target[points.folds == fold, None]) ** 2, axis=0)
            paths[index].append(path)
    models = []
    for scale, target, own_paths, own_errors in zip(scales, targets, paths, errors, strict=True):
        step = np.argmax(own_errors <= 1.02 * own_errors.min() + 1e-14 * len(y))
        coefficients = [path[:, step] / sizes for path in own_paths]
        fits = [Expansion(terms.only(np.flatnonzero(one)), one[one != 0]) for one in coefficients]
        models.append(Model(name, points, scale, target, fits, 1))
    return models


def _path(gram: np.ndarray, products: np.ndarray, steps: int) -> np.ndarray:
    """(terms, steps): the coefficients after each pick. They stay as they are once the fit is exact."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended prematurely")
        path = orthogonal_mp_gram(gram, products, n_nonzero_coefs=steps, return_path=True)
    path = np.column_stack([np.zeros(len(gram)), path.reshape(len(gram), -1)])
    return path[:, np.minimum(np.arange(1, steps + 1), np.flatnonzero(path.any(axis=0)).max(initial=0))]
