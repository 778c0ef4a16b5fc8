"""The distribution of y: its skewness, its kurtosis and the peaks of its density."""

from collections.abc import Collection
from functools import partial
from math import inf

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, lang2021_sets, outcome
from elahpc.features.reasons import Reason
from elahpc.features.shared import ranked
from elahpc.kernels.density import count_peaks

_PEAKS = "ela_distr.number_of_peaks"


class ElaDistr(BatchFamily):
    name = "ela_distr"

    def features(self) -> list[Feature]:
        feature = partial(Feature, noise="rows", sets=lang2021_sets(selected=True))
        return [
            feature(
                "ela_distr.skewness",
                "Third central moment of y over the cube of its standard deviation",
                range=(-inf, inf),
                pflacco="ela_distr.skewness",
            ),
            feature(
                "ela_distr.kurtosis",
                "Fourth central moment of y over its squared variance, minus 3",
                range=(-2.4375, inf),  # -2 but for the divisor n - 1
                pflacco="ela_distr.kurtosis",
            ),
            feature(
                _PEAKS,
                "Modes that hold over 1 % of a Gaussian kernel density of y, with the Sheather-Jones "
                "bandwidth",
                range=(1, inf),
                pflacco=_PEAKS,
                differences="pflacco computes another quantity, with Scott's bandwidth and another "
                "threshold. On heavy tails the count can be one or two off flacco's, which solves for the "
                "bandwidth only roughly and finds valleys in rounding noise; here an empty interval is one "
                "valley. As in flacco, the bandwidth's bins start at y = 0, so an offset can change the "
                "count by chance.",
            ),
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        standard, shrink = batch.standard_y, 1 - 1 / batch.sizes
        constant = (batch.constant_y, Reason.CONSTANT_Y)
        results = {
            "ela_distr.skewness": outcome(
                standard.third * shrink**1.5, constant, (batch.sizes < 3, Reason.TOO_FEW_ROWS)
            ),
            "ela_distr.kurtosis": outcome(
                standard.fourth * shrink**2 - 3, constant, (batch.sizes < 4, Reason.TOO_FEW_ROWS)
            ),
        }
        if _PEAKS in names:
            peaks = np.empty(batch.shape)
            for index, row in enumerate(peaks):
                replicate = batch.replicate(index)
                row[:] = [count_peaks(ranked(replicate, problem)[1]) for problem in range(len(row))]
            results[_PEAKS] = outcome(peaks, constant, (np.isnan(peaks), Reason.TIED_Y))
        return results

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        peaks = (_PEAKS in names) * (4.3e-4 + 2e-8 * rows)
        return Cost(per_y=peaks + rows * (3e-10 + 8e-9 / together), per_box=1e-9 * rows + 2e-4 / together)
