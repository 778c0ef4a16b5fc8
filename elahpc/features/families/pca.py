"""Principal components of X, and of X with y."""

from collections.abc import Collection

import numpy as np
from pydantic import Field

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, failed, lang2021_sets, outcome
from elahpc.features.fits import LINEAR, MAX_TERMS, weighted_rows
from elahpc.features.reasons import Reason
from elahpc.features.shared import Share
from elahpc.kernels.least_squares import WeightedRows, normal_equations

_MEASURES = {
    "expl_var": "Share of the principal components that explain {:g} % of the variance",
    "expl_var_PC1": "Share of the variance that the first principal component explains",
}
_MATRICES = {
    "cov_x": "covariances of X",
    "cor_x": "correlations of X",
    "cov_init": "covariances of X and y",
    "cor_init": "correlations of X and y",
}
_MATRIX_VALUES = 2**18
_SELECTED = ("expl_var.cov_init", "expl_var_PC1.cov_init", "expl_var_PC1.cor_init")


def _shares(correlations: np.ndarray, deviations: np.ndarray, wanted: float) -> np.ndarray:
    """The share of components that explain the `wanted` share of the variance, and what the first explains.

    `correlations` is (..., columns, columns), and the result (2, ...).
    """
    largest = deviations.max(axis=-1, keepdims=True)
    sizes = deviations / np.where(largest > 0, largest, 1.0)
    eigenvalues = np.linalg.eigvalsh(correlations * sizes[..., None, :] * sizes[..., None])
    explained = np.cumsum(eigenvalues[..., ::-1], axis=-1)
    explained /= np.where(explained[..., -1:] > 0, explained[..., -1:], np.nan)
    needed = (1 + np.sum(explained < wanted - 1e-14, axis=-1)) / explained.shape[-1]
    return np.array([np.where(np.isnan(explained[..., 0]), np.nan, needed), explained[..., 0]])


def _correlations(data: WeightedRows, some: slice) -> tuple[np.ndarray, np.ndarray]:
    """Among the variables (replicates, 1, dim, dim), and of y with them (replicates, problems, dim)."""
    grams, sides = normal_equations(data, LINEAR, some)
    covariances = grams[:, None, 1:, 1:] - grams[:, None, :1, 1:] * grams[:, None, 1:, :1]
    variances = covariances.diagonal(axis1=2, axis2=3)
    spreads = np.sqrt(np.where(variances > 0, variances, np.inf))
    return covariances / spreads[..., None, :] / spreads[..., None], sides[..., 1:] / spreads


class Pca(BatchFamily):
    name = "pca"
    pflacco = "calculate_pca"

    prop_cov_x: Share = Field(
        0.9, examples=[0.5], description="The share of the variance in `expl_var.cov_x`"
    )
    prop_cor_x: Share = Field(0.9, examples=[0.5], description="That in `expl_var.cor_x`")
    prop_cov_init: Share = Field(0.9, examples=[0.99], description="That in `expl_var.cov_init`")
    prop_cor_init: Share = Field(0.9, examples=[0.6], description="That in `expl_var.cor_init`")

    def features(self) -> list[Feature]:
        differences = "A constant column makes only the correlations with it NaN; flacco and pflacco fail."
        return [
            Feature(
                f"pca.{measure}.{matrix}",
                f"{definition}, from the {source}".format(100 * getattr(self, f"prop_{matrix}")),
                range=(0, 1),
                noise="rows",
                units="xy" if matrix == "cov_init" else "",
                mixes_units=matrix.startswith("cov"),
                uses_size_of_y=matrix.endswith("init"),
                sets=lang2021_sets(selected=f"{measure}.{matrix}" in _SELECTED),
                pflacco=f"pca.{measure}.{matrix}",
                differences=differences,
            )
            for measure, definition in _MEASURES.items()
            for matrix, source in _MATRICES.items()
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        if batch.dim >= MAX_TERMS:
            return failed(batch, names, Reason.MODEL_TOO_LARGE)
        (replicates, problems), columns = batch.shape, 1 + batch.dim
        data, found = weighted_rows(batch)[0], {matrix: np.empty((2, *batch.shape)) for matrix in _MATRICES}
        deviations = np.empty((*batch.shape, columns))
        deviations[..., 0] = batch.standard_y.deviation
        deviations[..., 1:] = batch.standard_x.deviation[:, None]
        # So many matrices at a time: of several replicates, or else of several problems
        together = max(1, _MATRIX_VALUES // columns**2)
        for first in range(0, replicates, step := max(1, together // problems)):
            of_x, with_y = _correlations(data, some := slice(first, first + step))
            found["cov_x"][:, some] = _shares(of_x, deviations[some, :1, 1:], self.prop_cov_x)
            found["cor_x"][:, some] = _shares(of_x, np.ones(batch.dim), self.prop_cor_x)
            for part in (slice(start, start + together) for start in range(0, problems, together)):
                joint = np.ones((*with_y[:, part].shape[:2], columns, columns))
                joint[..., 1:, 1:] = of_x
                joint[..., 0, 1:] = joint[..., 1:, 0] = with_y[:, part]
                found["cov_init"][:, some, part] = _shares(joint, deviations[some, part], self.prop_cov_init)
                found["cor_init"][:, some, part] = _shares(joint, np.ones(columns), self.prop_cor_init)
        constant_x = (batch.standard_x.deviation == 0).any(axis=1, keepdims=True)
        return {
            f"pca.{measure}.{matrix}": outcome(
                values,
                (batch.constant_y & (matrix == "cor_init"), Reason.CONSTANT_Y),
                (np.isnan(values) | (constant_x & matrix.startswith("cor")), Reason.CONSTANT_X),
            )
            for matrix, shares in found.items()
            for measure, values in zip(_MEASURES, shares, strict=True)
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        dim = min(dim, MAX_TERMS)
        eigenvalues = 5e-6 + 2e-7 * dim**2 + 3e-10 * dim**3
        for_all = 8e-4 + 1.5e-8 * rows * dim
        return Cost(
            per_y=eigenvalues + rows * (1e-9 + 8e-9 / together + 1e-10 * dim),
            per_box=for_all / together + 4e-5 + eigenvalues + rows * dim * (2e-9 + 5e-11 * dim),
            memory=1e7 + 40 * dim**2 + 24 * rows * dim,
        )
