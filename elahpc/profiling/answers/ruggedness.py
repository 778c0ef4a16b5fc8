"""Does much of y vary below the spacing of the rows?"""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.stats import sem

from elahpc.profiling.answers.answer import Answer, more_rows, percent, repeats_or_rows, unknown
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Model

_RUGGED, _SMOOTH = 0.2, 0.12  # shares of the variance
_POINTS_PER_VARIABLE = 10  # with fewer, a model also fails on a smooth function
_LINES, _ALONG = 4, 200
_SMOOTH_DEGREE = 6


def rugged(landscape: Landscape) -> Answer:
    """What nothing predicts, less the noise, plus the short waves that a model has found."""
    model, points = landscape.best, landscape.points
    z = model.scale(landscape.y)
    by_neighbours = (z[: len(points.nearest)] - z[points.nearest]) ** 2 / 2
    errors = min(model.squared_errors(model.scale), by_neighbours, key=np.mean)
    of_a_row, noise = landscape.noise(model.scale)
    missed = float(np.clip(errors.mean() - noise, 0, 1))
    margin = 2 * np.sqrt(errors.var() / len(errors) + 2 * noise**2 / max(landscape.repeats, 1))
    per_axis = len(z) ** (1 / points.dim)
    surely, perhaps = (
        _short_waves(landscape.smooth, cycles) for cycles in (max(5, per_axis / 2), max(3.5, per_axis / 4))
    )
    found = (
        f"{percent(missed + perhaps).capitalize()} of the variance of y lies below the spacing of the rows"
    )
    noisy = f", beside noise of {percent(of_a_row)} at the repeated points" if of_a_row else ""
    if missed + perhaps + margin / 2 < _SMOOTH:
        return Answer("no", f"{found}{noisy}.")
    if surely > _RUGGED:
        return Answer("yes", f"{found}, of which {percent(perhaps / (missed + perhaps))} is in short waves.")
    if missed + surely - margin > _RUGGED and len(z) >= _POINTS_PER_VARIABLE * points.dim:
        if _surely_not_smooth(model, z) - noise + surely < _SMOOTH:
            found = f"No model predicts {percent(missed)} of the variance of y{noisy}"
            return unknown(
                f"{found}, but rows so far apart would also miss smooth turns", more_rows(landscape)
            )
        if landscape.is_repeated:
            return Answer("yes", f"{found}{noisy or ', and repeated points show no noise'}.")
        return Answer(
            "yes", f"{found}; if y is noisy, running 50 of the points again would tell how much is noise."
        )
    return unknown(f"{found}{noisy}, give or take {percent(margin)}", repeats_or_rows(landscape))


def _surely_not_smooth(model: Model, z: np.ndarray) -> float:
    """What the model misses of z at all points, less the most that smooth terms could account for.

    Those make neighbours err alike. But in many variables the nearest row is hardly nearer than any other,
    and a polynomial of degree k keeps only the k-th power of the correlation between their coordinates.
    """
    points, nearest = model.points, model.points.nearest
    is_modelled, predicted = nearest < len(model.held_out), np.empty(len(nearest))
    predicted[is_modelled] = model.held_out[nearest[is_modelled]]
    predicted[~is_modelled] = model(points.x[nearest[~is_modelled]])
    residuals = (model.target - model.held_out)[: len(nearest)]
    products = residuals * (z[nearest] - predicted)
    own, beside = points.coded(points.x[: len(nearest)])[0], points.coded(points.x[nearest])[0]
    correlation = max(0.1, 1 - np.mean((own - beside) ** 2) / 2 / own.var(axis=0).mean())
    return np.mean(residuals**2) - max(0, products.mean() + 2 * sem(products)) / correlation**_SMOOTH_DEGREE


def _short_waves(model: Model, cycles: float) -> float:
    """The model's variance in waves that fit more than `cycles` times into the range of a variable.

    A sum of one-variable terms resolves those, though no two rows are that close.
    """
    points, degree = model.points, int(np.pi * cycles)
    if degree > _ALONG / 3:
        return 0.0
    along = np.linspace(0, 1, _ALONG)
    slow, share = np.linalg.qr(legvander(2 * along - 1, degree))[0], 0.0
    for column in points.real:
        lines = np.repeat(points.modelled[:_LINES, None], _ALONG, axis=1)
        lines[..., column] = along
        values = model(lines)
        share += np.mean((values - values @ slow @ slow.T) ** 2)
    return share
