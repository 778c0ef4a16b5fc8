"""Does the curvature differ a hundredfold or more between directions, on the unit box?"""

from typing import NamedTuple

import numpy as np

from elahpc.profiling.answers.answer import Answer, more_rows, percent, unknown, unresolved
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Model
from elahpc.profiling.models.terms import Terms

ALONG_THE_AXES = "along the axes"

_ILL = 100
_DRAWS, _LEVEL = 200, 0.95
_MOST_UNEXPLAINED = 0.7
_FITS = 0.05  # a quadratic that leaves this much more of the variance than the best model is no description
_NO_CURVATURE, _NEARLY_LINEAR = 1e-6, 0.05
_SLOPES_AT, _SLOPES_OVER = 256, 0.2


class Curvature(NamedTuple):
    matrix: np.ndarray
    """Its singular values are the curvatures, in standard deviations of y."""
    error: float
    """By Weyl's inequality, none of them is off by more than the norm of the matrix's error."""
    weakest_error: float
    """That of the curvature in the weakest direction alone."""

    @property
    def values(self) -> np.ndarray:
        return np.linalg.svd(self.matrix, compute_uv=False)

    @property
    def ratios(self) -> tuple[float, float]:
        """The least and the greatest that the largest curvature over the smallest can be."""
        largest, smallest = self.values[[0, -1]]
        most = (largest + self.error) / (smallest - self.error) if smallest > self.error else np.inf
        return max(1, (largest - self.error) / (smallest + self.weakest_error)), most


def ill_conditioned(landscape: Landscape) -> Answer:
    points, smooth, quadratic = landscape.points, landscape.smooth, landscape.quadratic
    columns = [column for column in points.ordered if _can_curve(landscape, column)]
    if len(columns) < 2:
        if points.dim == 1:
            return Answer("no", "There is only 1 variable, and so one direction.")
        return unknown(
            f"Curvature shows in {len(columns)} of the variables",
            "two that are ordered, always active and have three values or more",
        )
    if not smooth.leaves_under(_MOST_UNEXPLAINED):
        return unresolved(landscape)
    found = []
    if quadratic and quadratic.unexplained < smooth.unexplained + _FITS:
        found.append(curvature := _of_quadratic(quadratic, columns))
        if curvature.values[0] < 2 * curvature.error and quadratic.unexplained < _NEARLY_LINEAR:
            explained = percent(1 - quadratic.unexplained)
            return Answer("no", f"No curvature shows: a plane predicts {explained} of the variance.")
    if smooth is not quadratic:
        found.append(_of_slopes(smooth, columns))
    for curvature in found:
        least, most = curvature.ratios
        if least >= _ILL:
            return Answer(
                "yes",
                f"{_in_words(curvature)}, {_directions(curvature, [points.names[at] for at in columns])}.",
            )
        if most < _ILL:
            return Answer("no", f"{_in_words(curvature)}.")
    return unknown(_in_words(max(found, key=lambda one: one.ratios[0])), more_rows(landscape))


def _can_curve(landscape: Landscape, column: int) -> bool:
    levels, variable = landscape.points.levels[column], landscape.points.variables[column]
    return not (variable.when or variable.conditional) and (levels is None or len(levels) > 2)


def _widths(model: Model, columns: list[int]) -> np.ndarray:
    """What turns a curvature over the range of the rows into one on the unit box."""
    widths = np.ptp(model.points.reach[columns], axis=1)
    return np.outer(widths, widths)


def _of_quadratic(model: Model, columns: list[int]) -> Curvature:
    """Its Hessian, with an error from the wild bootstrap: the residuals get random signs."""
    terms = Terms.quadratic(model.points)
    values = terms.at(model.points.modelled)
    solver = np.linalg.pinv(values.T @ values, hermitian=True, rcond=1e-11) @ values.T
    leverages = np.minimum(np.einsum("ij,ji->i", values, solver), 0.99)
    residuals = (model.target - values @ (solver @ model.target)) / np.sqrt(1 - leverages)
    signs = model.points.random("signs").choice([-1.0, 1.0], (len(residuals), _DRAWS))
    coefficients = solver @ np.column_stack([model.target, residuals[:, None] * signs])
    hessians = np.zeros((1 + _DRAWS, model.points.dim, model.points.dim))
    for term, degree, own in zip(terms.terms, terms.degrees, coefficients, strict=True):
        if degree == 2:  # of 2x - 1: Legendre's square has the second derivative 12, and a product 4
            first, last = term[0].variable, term[-1].variable
            hessians[:, first, last] = hessians[:, last, first] = own * (12 if first == last else 4)
    hessians = hessians[:, columns][:, :, columns] / _widths(model, columns)
    error = np.quantile(np.linalg.norm(hessians[1:], 2, axis=(1, 2)), _LEVEL)
    weakest = np.linalg.svd(hessians[0])[2][-1]
    return Curvature(
        hessians[0], *np.maximum([error, 2 * np.std(hessians[1:] @ weakest @ weakest)], _NO_CURVATURE)
    )


def _of_slopes(model: Model, columns: list[int]) -> Curvature:
    """From how much the slopes vary over the box, which for a quadratic gives its Hessian too."""
    points = model.points
    centres = points.modelled[:_SLOPES_AT].copy()
    others = np.setdiff1d(range(points.dim), columns)
    centres[:, others] = points.modelled[np.argmin(model.target), others]
    gaps = [0 if (levels := points.levels[column]) is None else np.diff(levels).max() for column in columns]
    moves = np.eye(points.dim)[columns] * np.maximum(_SLOPES_OVER / 2, gaps)[:, None]
    above, below = points.snapped(centres[:, None] + moves), points.snapped(centres[:, None] - moves)
    slopes = (model(above) - model(below)) / np.sum(above - below, axis=2)
    widths = np.ptp(points.reach[columns], axis=1)
    _, values, directions = np.linalg.svd((slopes - slopes.mean(axis=0)) / widths, full_matrices=False)
    factor = np.sqrt(12 / len(centres))  # a uniform variable has the variance 1/12
    # Twice the error on unseen rows, as the slopes also reach into corners that have none
    error = 2 * np.sqrt(12) * model.error / _SLOPES_OVER / widths.min()
    return Curvature(directions.T * values * factor @ directions, error, error)


def _in_words(curvature: Curvature) -> str:
    least, most = curvature.ratios
    if np.isinf(most) and least < 2:
        return "The weakest curvature is smaller than a model's error"
    if most < 1.2 * least:
        factor = _factor(np.sqrt(least * most))
    else:
        factor = f"at least {_factor(least)}" if np.isinf(most) else f"{_factor(least)} to {_factor(most)}"
    return f"The curvature differs between directions by a factor of {factor}"


def _factor(ratio: float) -> str:
    return f"{ratio:.2g}" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}"


def _directions(curvature: Curvature, names: list[str]) -> str:
    """They lie along the axes if scaling the variables would take nearly all of the difference away."""
    matrix = curvature.matrix
    diagonal = np.abs(np.diag(matrix))
    sizes = np.sqrt(diagonal + 10 * curvature.error)
    coupling = np.linalg.norm((matrix - np.diag(np.diag(matrix))) / np.outer(sizes, sizes), 2)
    if coupling < 0.5 and diagonal.max() > _ILL / 2 * diagonal.min():
        return (
            f"{ALONG_THE_AXES}: most in {names[np.argmax(diagonal)]}, least in {names[np.argmin(diagonal)]}"
        )
    return "and they are rotated against the axes"
