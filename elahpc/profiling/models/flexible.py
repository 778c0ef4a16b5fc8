"""Models that assume no formula: a Gaussian process for smooth functions, and boosted trees for jumps."""

from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from elahpc.profiling.models.model import Model, training_rows
from elahpc.profiling.models.points import Points
from elahpc.profiling.models.scales import Scale

_TUNED_ON, _FITTED_TO = 500, 1_500  # points; the matrices have the square of these as their size
_STEPS = 30


def gaussian_process(points: Points, y: np.ndarray, scale: Scale) -> Model:
    """With a Gaussian kernel that has a length for each variable. Its mean is kernel ridge regression."""
    target, (coded, owners) = scale(y), points.coded(points.modelled)
    lengths, nugget = _likeliest(coded[:_TUNED_ON], owners, target[:_TUNED_ON])

    def predict(centres: np.ndarray, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """As the ridge's own `predict`, whose checks of its input would take most of a descent's time."""
        kernel = np.column_stack(_with_square(points.coded(x)[0] / lengths)) @ centres
        return np.exp(kernel, out=kernel) @ weights

    fits = []
    for rows in (rows[:_FITTED_TO] for rows in training_rows(points)):
        ridge = KernelRidge(alpha=nugget, kernel="rbf", gamma=0.5).fit(coded[rows] / lengths, target[rows])
        centres, square, one = _with_square(ridge.X_fit_)
        fits.append(partial(predict, np.vstack([centres.T, one, square]), ridge.dual_coef_))
    return Model("a Gaussian process", points, scale, target, fits, points.dim + 1)


def _with_square(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns that make minus half of a squared distance one product of two matrices."""
    return x, -np.sum(x**2, axis=1) / 2, np.ones(len(x))


def _likeliest(coded: np.ndarray, owners: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """The length for each column, and the noise as a share of the kernel's height.

    scikit-learn's own search builds an array (points, points, dim) at each step. This gradient needs none.
    """
    dim = owners[-1] + 1

    def deviance(logarithms: np.ndarray, with_gradient: bool = True) -> tuple[float, np.ndarray]:
        x, nugget = coded / np.exp(logarithms[owners]), np.exp(logarithms[-1])
        kernel = rbf_kernel(x, gamma=0.5)
        factor = cho_factor(kernel + nugget * np.eye(len(x)), lower=True, check_finite=False)
        weights = cho_solve(factor, target, check_finite=False)
        height = max(target @ weights / len(x), 1e-12)
        value = np.log(height) + 2 * np.log(np.diag(factor[0])).mean()
        if not with_gradient:
            return value, logarithms
        inverse = np.tril(lapack.dpotri(factor[0], lower=True)[0])
        slopes = inverse + np.tril(inverse, -1).T - np.outer(weights, weights / height)
        by_nugget = nugget * np.trace(slopes)
        slopes *= kernel
        by_column = 2 * (slopes.sum(axis=0) @ x**2 - np.sum(x * (slopes @ x), axis=0))
        return value, np.append(np.bincount(owners, by_column), by_nugget) / len(x)

    starts = [
        np.log([*[length * np.sqrt(dim)] * dim, nugget])
        for length, nugget in ((0.04, 0.05), (0.1, 0.05), (0.2, 0.01), (0.2, 1.0), (0.5, 1e-3))
    ]
    start = min(starts, key=lambda start: deviance(start, False)[0])
    bounds = np.log([*[(0.01, 100.0)] * dim, (1e-8, 100.0)])
    found = minimize(deviance, start, jac=True, bounds=bounds, options={"maxfun": _STEPS, "ftol": 1e-4}).x
    return np.exp(found[owners]), float(np.exp(found[-1]))


def boosted_trees(points: Points, y: np.ndarray, scale: Scale, to_beat: float) -> Model | None:
    """None if, on the first fold, they leave far more of the variance than the share `to_beat`."""
    target, coded = scale(y), points.coded(points.modelled)[0]
    held, hopeless = points.folds == 0, min(1.2 * to_beat, 0.6)

    def predict(trees: HistGradientBoostingRegressor, x: np.ndarray) -> np.ndarray:
        return trees.predict(points.coded(x)[0])

    fits = []
    for rows in training_rows(points):
        trees = HistGradientBoostingRegressor(
            learning_rate=0.25, max_leaf_nodes=6, min_samples_leaf=3, early_stopping=False, random_state=0
        )
        fits.append(partial(predict, trees.fit(coded[rows], target[rows])))
        if len(fits) == 1 and np.mean((trees.predict(coded[held]) - target[held]) ** 2) > hopeless:
            return None
    return Model("boosted trees", points, scale, target, fits, 0)
