"""The entropy of y, and how much the variables tell about it."""

import math
from collections.abc import Collection
from functools import partial
from itertools import combinations
from math import inf

import numpy as np

from elahpc.features.family import Cost, Family, Feature, Outcome, failed, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate, Sample
from elahpc.kernels.entropy.narrow import MOST_ROWS
from elahpc.kernels.entropy.subsets import TABLE_BYTES, Subset, subset_entropies

ENTROPY = "entropy"
_XI = "ξ(V) = (H(X_V) + H(y) − H(y, X_V)) / H(y)"


def _subsets(name: str, dim: int) -> list[Subset]:
    size = {ENTROPY: 0, "xi_1": 1, "xi_2": 2, "xi_d": dim}[name]
    return list(combinations(range(dim), size))


def _significances(replicate: Replicate, subsets: list[Subset]) -> tuple[np.ndarray, np.ndarray]:
    """H(y) of shape (problems,) and ξ(V) of shape (problems, subsets), both of raw y."""
    sample = replicate.sample
    entropies = subset_entropies(
        sample.x, sample.x_order, sample.y, sample.y_order, replicate.counts, ((), *subsets)
    )
    of_y = entropies[1:, :1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return of_y[:, 0], (entropies[0, 1:] + of_y - entropies[1:, 1:]) / of_y


def significances(x: np.ndarray, y: np.ndarray, order: int) -> dict[Subset, float]:
    """ξ(V) of one sample for every set V of `order` variables, numbered from 0."""
    x = np.ascontiguousarray(x, dtype=np.float64)
    sample = Sample(x, np.array(y, dtype=np.float64, ndmin=2), np.column_stack([x.min(0), x.max(0)]))
    subsets = list(combinations(range(x.shape[1]), order))
    _, values = _significances(Replicate(sample, np.ones(len(x), dtype=np.int64)), subsets)
    return dict(zip(subsets, values[0].tolist(), strict=True))


class Information(Family):
    name = "information"

    def features(self) -> list[Feature]:
        feature = partial(
            Feature,
            range=(-inf, inf),
            noise="rows",
            units="y",
            takes_raw_y=True,
            sets=("munoz2021",),
            in_signature=True,
        )
        # A leaf of tied rows has no volume and adds nothing, so the units of X then do not cancel.
        xi = partial(
            feature, units_with_ties="x", nearly_unit_free=True, divided_by_entropy=True, misled_by="shifts"
        )
        return [
            feature(ENTROPY, "Differential entropy H(y) in nats, by k-d partitioning", log_base=math.e),
            xi("xi_1", f"Mean over single variables of the information significance {_XI}"),
            xi("xi_2", "Mean of ξ(V) over all pairs of variables"),
            xi("xi_d", "ξ(V) of all variables together"),
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        wanted = {name: _subsets(name, replicate.dim) for name in names if name != ENTROPY}
        indices = {subset: 0 for subsets in wanted.values() for subset in subsets}
        indices = {subset: index for index, subset in enumerate(indices)}
        entropy, values = _significances(replicate, list(indices))
        constant = (replicate.constant_y, Reason.CONSTANT_Y)
        results = {ENTROPY: outcome(entropy, constant)}
        for name, subsets in wanted.items():
            if subsets:
                with np.errstate(invalid="ignore"):
                    mean = values[:, [indices[subset] for subset in subsets]].mean(axis=1)
                results[name] = outcome(mean, constant, (entropy == 0, Reason.ZERO_ENTROPY))
            else:
                results |= failed(replicate, [name], Reason.ONE_VARIABLE)
        return results

    def cost(self, rows: int, dim: int, names: Collection[str]) -> Cost:
        """In units of one three-axis entropy."""
        units = {ENTROPY: 0.0, "xi_1": 0.9 * dim, "xi_2": dim * (dim - 1) / 2, "xi_d": 4.0 * (dim > 2)}
        unit = 1.5e-6 + rows * (4.5e-9 if rows <= MOST_ROWS else 2.0e-8)
        per_y = (1.5 + sum(units[name] for name in names)) * unit
        table = min(TABLE_BYTES, 2 * (dim + 1) ** 2 * rows) if rows <= MOST_ROWS else 50 * rows
        return Cost(per_y, 2e-4 + per_y + 1.5e-9 * rows * dim**2, memory=table + rows * (20 * dim + 100))
