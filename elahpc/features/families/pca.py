"""Principal components of X, and of X with y."""

from collections.abc import Collection

import numpy as np

from elahpc.features.family import Cost, Family, Feature, Outcome, failed, lang2021_sets, outcome
from elahpc.features.fits import MAX_TERMS
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import standard_x, standard_y

_MEASURES = {
    "expl_var": "Share of the principal components that explain 90 % of the variance",
    "expl_var_PC1": "Share of the variance that the first principal component explains",
}
_MATRICES = {
    "cov_x": "covariances of X",
    "cor_x": "correlations of X",
    "cov_init": "covariances of X and y",
    "cor_init": "correlations of X and y",
}
_SELECTED = ("expl_var.cov_init", "expl_var_PC1.cov_init", "expl_var_PC1.cor_init")


def _shares(correlations: np.ndarray, deviations: np.ndarray) -> tuple[float, float]:
    """The share of components that explain 90 % of the variance, and the share that the first explains."""
    sizes = deviations / (deviations.max() or 1.0)
    explained = np.cumsum(np.linalg.eigvalsh(correlations * sizes * sizes[:, None])[::-1])
    if not explained[-1] > 0:
        return np.nan, np.nan
    explained /= explained[-1]
    return (1 + np.sum(explained < 0.9 - 1e-14)) / len(explained), explained[0]


class Pca(Family):
    name = "pca"

    def features(self) -> list[Feature]:
        differences = "A constant column makes only the correlations with it NaN; flacco and pflacco fail."
        return [
            Feature(
                f"pca.{measure}.{matrix}",
                f"{definition}, from the {source}",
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

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        if replicate.dim >= MAX_TERMS:
            return failed(replicate, names, Reason.MODEL_TOO_LARGE)
        x, y = replicate.shared(standard_x), replicate.shared(standard_y)
        weighted = x.z[1:] * replicate.shares
        of_x, joint = weighted @ x.z[1:].T, np.eye(replicate.dim + 1)
        joint[1:, 1:], varies = of_x, of_x.diagonal() > 0
        found: dict[str, list[tuple[float, float]]] = {
            "cov_x": [_shares(of_x, x.deviation * varies)] * replicate.problems,
            "cor_x": [_shares(of_x, np.ones(replicate.dim))] * replicate.problems,
            "cov_init": [],
            "cor_init": [],
        }
        for with_y, deviation in zip(y.z @ weighted.T, y.deviation, strict=True):
            joint[0, 1:] = joint[1:, 0] = with_y
            found["cov_init"].append(_shares(joint, np.append(deviation, x.deviation * varies)))
            found["cor_init"].append(_shares(joint, np.ones(len(joint))))
        return {
            f"pca.{measure}.{matrix}": outcome(
                values,
                (replicate.constant_y & (matrix == "cor_init"), Reason.CONSTANT_Y),
                (np.isnan(values) | (matrix.startswith("cor") and not varies.all()), Reason.CONSTANT_X),
            )
            for matrix, shares in found.items()
            for measure, values in zip(_MEASURES, np.array(shares).T, strict=True)
        }

    def cost(self, rows: int, dim: int, names: Collection[str]) -> Cost:
        dim = min(dim, MAX_TERMS)
        eigenvalues = 1e-4 + 2e-7 * dim**2 + 3e-10 * dim**3
        return Cost(
            per_y=eigenvalues + rows * (5e-9 + 1e-10 * dim),
            per_box=3e-4 + eigenvalues + rows * dim * (1e-8 + 5e-11 * dim),
            memory=40 * dim**2 + 24 * rows * dim,
        )
