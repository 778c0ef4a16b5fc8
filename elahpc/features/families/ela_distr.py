"""The distribution of y: its skewness, its kurtosis and the peaks of its density."""

from collections.abc import Collection
from functools import partial
from math import inf
from typing import Literal

import numpy as np
from pydantic import Field

from elahpc.features.batch import Batch
from elahpc.features.family import BatchFamily, Cost, Feature, Outcome, lang2021_sets, outcome
from elahpc.features.reasons import Reason
from elahpc.features.shared import ranked
from elahpc.kernels.density import count_peaks, count_peaks_as_pflacco

_PEAKS = "ela_distr.number_of_peaks"
_TYPES = (
    "Of Joanes and Gill (1998): 1 has the divisor n throughout, 2 is unbiased for normal y, 3 is as defined"
)


class ElaDistr(BatchFamily):
    name = "ela_distr"
    pflacco = "calculate_ela_distribution"

    skewness_type: Literal[1, 2, 3] = Field(3, examples=[1, 2], description=_TYPES)
    kurtosis_type: Literal[1, 2, 3] = Field(3, examples=[1, 2], description="The same for the kurtosis")
    peaks: Literal["flacco", "pflacco"] = Field(
        "flacco",
        examples=["pflacco"],
        description="Whose `number_of_peaks` it is. pflacco's depends on the unit of y.",
    )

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
                range=({1: -2, 2: -6, 3: -2.4375}[self.kurtosis_type], inf),  # at 4 rows
                pflacco="ela_distr.kurtosis",
            ),
            feature(
                _PEAKS,
                "Modes that hold over 1 % of a Gaussian kernel density of y, with the Sheather-Jones "
                "bandwidth",
                range=(1, inf),
                units="y" if self.peaks == "pflacco" else "",
                pflacco=_PEAKS,
                differences="pflacco computes another quantity, with Scott's bandwidth and another "
                "threshold. On heavy tails the count can be one or two off flacco's, which solves for the "
                "bandwidth only roughly and finds valleys in rounding noise; here an empty interval is one "
                "valley. As in flacco, the bandwidth's bins start at y = 0, so an offset can change the "
                "count by chance.",
            ),
        ]

    def compute(self, batch: Batch, names: Collection[str]) -> dict[str, Outcome]:
        standard, n, shrink = batch.standard_y, batch.sizes, 1 - 1 / batch.sizes
        skewness, kurtosis = standard.third, standard.fourth - 3
        if self.skewness_type > 1:
            unbiased = np.sqrt(n * (n - 1)) / np.maximum(1, n - 2)
            skewness = skewness * (unbiased if self.skewness_type == 2 else shrink**1.5)
        if self.kurtosis_type == 2:
            kurtosis = ((n + 1) * kurtosis + 6) * (n - 1) / np.maximum(1, (n - 2) * (n - 3))
        elif self.kurtosis_type == 3:
            kurtosis = standard.fourth * shrink**2 - 3
        constant = (batch.constant_y, Reason.CONSTANT_Y)
        results = {
            "ela_distr.skewness": outcome(skewness, constant, (n < 3, Reason.TOO_FEW_ROWS)),
            "ela_distr.kurtosis": outcome(kurtosis, constant, (n < 4, Reason.TOO_FEW_ROWS)),
        }
        if _PEAKS in names:
            peaks = np.empty(batch.shape)
            count = count_peaks if self.peaks == "flacco" else count_peaks_as_pflacco
            for index, row in enumerate(peaks):
                replicate = batch.replicate(index)
                row[:] = [count(ranked(replicate, problem)[1]) for problem in range(len(row))]
            results[_PEAKS] = outcome(peaks, constant, (np.isnan(peaks), Reason.TIED_Y))
        return results

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        peaks = (_PEAKS in names) * (4.3e-4 + (2e-8 if self.peaks == "flacco" else 4e-6) * rows)
        return Cost(per_y=peaks + rows * (3e-10 + 8e-9 / together), per_box=1e-9 * rows + 2e-4 / together)
