"""Where the best rows lie: the fitness-distance correlation, and dispersion at several levels."""

import math
from collections.abc import Collection
from math import inf

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, outcome
from elahpc.features.reasons import Reason
from elahpc.kernels.best_rows import distance_correlations, mean_distances

DISPERSION_PERCENTS = {f"dispersion_{percent:02}": percent for percent in (1, 2, 5, 7, 10, 20, 50)}


def _best_count(rows: np.ndarray | int, name: str) -> np.ndarray:
    return np.maximum(2, -(-rows * DISPERSION_PERCENTS[name] // 100))


class BestRows(BatchFamily):
    name = "best_rows"

    def features(self) -> list[Feature]:
        fdc = Feature(
            "fdc",
            "Correlation between y and the distance to the best row",
            range=(-1, 1),
            noise="rows",
            mixes_units=True,
            sets=("munoz2021",),
            in_signature=True,
            classes=(("little", 0.3), ("low", 0.5), ("moderate", 0.7), ("high", 0.9), ("very high", inf)),
            misled_by="middling ruggedness",
        )
        return [fdc] + [
            Feature(
                name,
                f"Mean of the k² distances among the best k = {percent} % of rows, over the box's diagonal",
                range=(0, 1),
                noise="rows",
                mixes_units=True,
                uses_size_of_y=False,
                sets=("munoz2021" if percent == 1 else "dispersion_levels",),
                in_signature=percent in (5, 20, 50),
                misled_by="convergence to one value" if percent == 1 else "",
            )
            for name, percent in DISPERSION_PERCENTS.items()
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        sample, results = batch.sample, {}
        x = sample.moderate_x
        if "fdc" in names:
            values = distance_correlations(x, batch.standard_y, sample.y_order, batch.counts)
            results["fdc"] = outcome(
                values, (batch.constant_y, Reason.CONSTANT_Y), (~np.isfinite(values), Reason.CONSTANT_X)
            )
        if levels := [name for name in DISPERSION_PERCENTS if name in names]:
            sizes = np.hstack([_best_count(batch.sizes, name) for name in levels])
            diagonal = math.hypot(*np.ptp(sample.bounds / sample.x_factor, axis=1))
            means = mean_distances(x, sample.y_order, batch.counts, sizes) / (diagonal or 1.0)
            for name, values in zip(levels, means, strict=True):
                results[name] = outcome(values, (diagonal == 0, Reason.CONSTANT_X))
        return results

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        best = max((int(_best_count(rows, name)) for name in names if name in DISPERSION_PERCENTS), default=0)
        fdc, pairs = rows * ("fdc" in names), best**2 / 2
        distances = (fdc * min(together, 7) + pairs) * (2e-9 + 3e-10 * dim) / together
        per_y = 4e-7 + 4e-10 * fdc + 1.5e-10 * pairs + distances + 1.5e-5 * bool(best) / together
        return Cost(per_y, per_box=(2e-4 + 3e-9 * rows * dim) / together, memory=8 * rows * dim)
