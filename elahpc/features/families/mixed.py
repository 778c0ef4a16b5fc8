"""What kinds of variables a sample has, and how much their encoding can flatter a model."""

from collections.abc import Collection
from functools import partial
from math import inf

import numpy as np

from elahpc.features.family import Cost, Feature, Outcome, ReplicateFamily, outcomes
from elahpc.features.mixed_variables import Mixed
from elahpc.features.sample import Replicate

_NAMES = ("mixed.discrete", "mixed.active", "mixed.leak")


def leak(mixed: Mixed) -> float:
    """About the R² that the codes of the categorical variables make from noise."""
    spare = sum(len(np.unique(mixed.numbers[:, column])) - 1 for column in mixed.categorical)
    return spare / max(1, len(mixed.numbers) - 1)


class MixedVariables(ReplicateFamily):
    name = "mixed"
    describes_y = False

    def features(self) -> list[Feature]:
        feature = partial(Feature, range=(0, 1), noise="rows", uses_size_of_y=False, design_only=True)
        return [
            feature("mixed.discrete", "Share of the variables that are not real"),
            feature("mixed.active", "Share of the cells of X that are active"),
            feature(
                "mixed.leak",
                "Σ(L − 1)/(n − 1) over the categorical variables, with L levels each: about the R² that "
                "their codes make from noise",
                range=(0, inf),
            ),
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        values = [0.0, 1.0, 0.0]
        if replicate.sample.mixed is not None:
            mixed = replicate.sample.mixed.take(replicate.rows)
            values = [len(mixed.discrete) / replicate.dim, float(mixed.active.mean()), leak(mixed)]
        return outcomes(_NAMES, np.repeat(np.array(values)[:, None], replicate.problems, axis=1))

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        return Cost(per_y=1e-7, per_box=5e-5 + 1e-8 * rows * dim)
