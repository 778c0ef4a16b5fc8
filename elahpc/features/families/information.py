"""The entropy of y, and how much the variables tell about it."""

import math
from collections.abc import Collection
from functools import partial
from itertools import combinations
from math import inf

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, failed, outcome
from elahpc.features.reasons import Reason
from elahpc.features.sample import Sample, box_around
from elahpc.kernels.entropy.narrow import MOST_ROWS
from elahpc.kernels.entropy.one_resample import TABLE_BYTES
from elahpc.kernels.entropy.subsets import SortedAxes, fewest_lanes, mean_entropies
from elahpc.kernels.simd.count_vectors import LANES

ENTROPY = "entropy"
_XI = "ξ(V) = (H(X_V) + H(y) − H(y, X_V)) / H(y)"


def _significances(batch: Batch, sizes: Collection[int]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """H(y), and the mean ξ(V) over all sets V of each size, both of raw y."""
    sample, distinct = batch.sample, tuple(sorted(set(sizes)))
    axes = SortedAxes(sample.x, sample.x_order, sample.y, sample.y_order)
    entropies = mean_entropies(axes, batch.counts, (0, *distinct), batch.in_a_hurry)
    of_y = entropies[:, 1:, :1]
    with np.errstate(divide="ignore", invalid="ignore"):
        means = (entropies[:, :1, 1:] + of_y - entropies[:, 1:, 1:]) / of_y
    return of_y[..., 0], dict(zip(distinct, np.moveaxis(means, 2, 0), strict=True))


def significances(x: np.ndarray, y: np.ndarray, order: int) -> dict[tuple[int, ...], float]:
    """ξ(V) of one sample for every set V of `order` variables, numbered from 0."""
    found = {}
    for subset in combinations(range(x.shape[1]), order):
        columns = np.ascontiguousarray(x[:, subset], dtype=np.float64)
        batch = Batch.whole(Sample(columns, np.array(y, dtype=np.float64, ndmin=2), box_around(columns)))
        found[subset] = _significances(batch, [order])[1][order].item()
    return found


class Information(BatchFamily):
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

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        sizes = {"xi_1": 1, "xi_2": 2, "xi_d": batch.dim}
        wanted = {name: size for name, size in sizes.items() if name in names and size <= batch.dim}
        if batch.sample.has_discrete:
            wanted = {}
        entropy, means = _significances(batch, wanted.values())
        constant, zero = (batch.constant_y, Reason.CONSTANT_Y), (entropy == 0, Reason.ZERO_ENTROPY)
        return {
            **(failed(batch, sizes, Reason.ONE_VARIABLE) if batch.dim == 1 else {}),
            **(failed(batch, sizes, Reason.DISCRETE) if batch.sample.has_discrete else {}),
            **{name: outcome(means[size], constant, zero) for name, size in wanted.items()},
            ENTROPY: outcome(entropy, constant),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        """In units of one three-axis tree. Shared by the lanes, half of its time does not depend on them."""
        units = {ENTROPY: 0.0, "xi_1": 0.8 * dim, "xi_2": dim * (dim - 1) / 2, "xi_d": 3.0 * (dim > 2)}
        trees = sum(units[name] for name in names)
        if together < fewest_lanes(rows):
            unit = 1.5e-6 + rows * (4.2e-9 if rows <= MOST_ROWS else 1.6e-8)
            table = min(TABLE_BYTES, 2 * (dim + 1) ** 2 * rows) if rows <= MOST_ROWS else 50 * rows
            ranking, memory = 2e-4 + 1.5e-9 * rows * dim**2, table + rows * (20 * dim + 100)
            return Cost((1.5 + trees) * unit, ranking + trees * unit, memory=memory)
        per_row = 1.05e-9 + 9e-10 * rows / (rows + 1e5)  # as the counts outgrow the cache
        unit = (2e-7 + per_row * rows) * (1 + LANES / (together / math.ceil(together / LANES))) / 2
        memory = rows * (2 * LANES + 16 * dim + 12 * min(dim + 1, rows.bit_length())) + 1e7
        return Cost((3 + trees) * unit, trees * unit + 3e-9 * rows, memory=memory)
