"""What a family is given: one X, many y, many vectors of counts, and caches for shared work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from elahpc.features.sample import Replicate, Sample
from elahpc.kernels.order_statistics import present_extremes
from elahpc.kernels.simd.count_vectors import LANES
from elahpc.kernels.standard_scores import Scores, standard_scores

_COUNT_BYTES = 6e7


def batch_length(rows: int) -> int:
    """The most replicates of a batch: enough to fill the lanes twice, unless the sample is large."""
    return max(LANES // 4, min(2 * LANES, int(_COUNT_BYTES / rows)))


def batch_borders(replicates: int, rows: int) -> list[tuple[int, int]]:
    """The start and the stop of as few batches as will do, of about equal length."""
    count = -(-replicates // batch_length(rows))
    return list(pairwise(np.linspace(0, replicates, count + 1).round().astype(int).tolist()))


@dataclass(frozen=True, eq=False)
class Batch:
    """Replicates of one sample. Arrays by replicate are columns, so they broadcast over the problems."""

    sample: Sample
    counts: np.ndarray
    """(replicates, rows), in C-contiguous bytes: how often each replicate has each row."""
    numbers: Sequence[int]
    """Their indices along the replicate axis; -1 for the sample itself."""
    seed: int = 0
    scale_y: str = "none"
    in_a_hurry: bool = False
    """Whether someone waits for this result alone, so that the time of compiling counts."""

    @classmethod
    def whole(cls, sample: Sample, seed: int = 0, scale_y: str = "none") -> Self:
        """The sample itself, as a batch of one."""
        return cls(sample, np.ones((1, len(sample.x)), dtype=np.uint8), (-1,), seed, scale_y)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an outcome: (replicates, problems)."""
        return len(self.counts), len(self.sample.y)

    @property
    def dim(self) -> int:
        return self.sample.x.shape[1]

    @cached_property
    def sizes(self) -> np.ndarray:
        """(replicates, 1): the number of rows, repeats included."""
        return self.counts.sum(axis=1, keepdims=True, dtype=np.int64)

    @cached_property
    def has_every_row(self) -> bool:
        return bool(self.counts.all())

    @cached_property
    def y_extremes(self) -> np.ndarray:
        """(2, replicates, problems): the least and the greatest raw y."""
        y = self.sample.y
        if self.has_every_row:  # this spares the sorting
            return np.array([[y.min(axis=1)], [y.max(axis=1)]]).repeat(len(self.counts), axis=1)
        return present_extremes(y, self.sample.y_order, self.counts)

    @cached_property
    def constant_y(self) -> np.ndarray:
        return self.y_extremes[0] == self.y_extremes[1]

    @cached_property
    def standard_x(self) -> Scores:
        return standard_scores(self.sample.x.T, self.counts)

    @cached_property
    def standard_y(self) -> Scores:
        """After `scale_y`. It is centred on the median, which a replicate without the outliers is near too."""
        y, medians = self.sample.y, None
        if not self.has_every_row:
            medians = y[np.arange(len(y)), self.sample.y_order[:, y.shape[1] // 2]]
        scores, varies = standard_scores(y, self.counts, medians), ~self.constant_y
        low, high = self.y_extremes
        centre, shift, deviation = np.where(varies, scores.centre, low), scores.shift, scores.deviation
        if self.scale_y == "minmax":
            half_span = np.where(varies, high / 2 - low / 2, np.inf)  # halved, so that it cannot overflow
            centre, shift, deviation = (
                part / half_span for part in (centre / 2 - low / 2, shift / 2, deviation / 2)
            )
        zeroed = {
            "shift": shift,
            "deviation": deviation,
            "spread": scores.spread,
            "off_centre": scores.off_centre,
        }
        return scores._replace(centre=centre, **{name: part * varies for name, part in zeroed.items()})

    def replicate(self, index: int) -> Replicate:
        counts, number = self.counts[index].astype(np.int64), self.numbers[index]
        return Replicate(self.sample, counts, self.seed, number, self.scale_y, together=len(self.counts))

    def only(self, indices: np.ndarray) -> Self:
        return replace(self, counts=self.counts[indices], numbers=[self.numbers[index] for index in indices])

    def strays(self) -> Iterator[tuple[int, np.ndarray, Self]]:
        """The replicates for which the standard scores in use have lost digits, as when one lacks the only row
        that differs: the index, the problems concerned, and a batch with those and with its own rows alone."""
        in_use = [vars(self)[name] for name in ("standard_x", "standard_y") if name in vars(self)]
        if self.has_every_row or not in_use:
            return
        astray = np.zeros(self.shape, dtype=bool)
        for scores in in_use:
            is_y = scores is vars(self).get("standard_y")
            astray |= scores.off_centre if is_y else scores.off_centre.any(axis=1, keepdims=True)
        for index in np.flatnonzero(astray.any(axis=1)).tolist():
            problems, rows = np.flatnonzero(astray[index]), np.flatnonzero(self.counts[index])
            sample = Sample(self.sample.x[rows], self.sample.y[np.ix_(problems, rows)], self.sample.bounds)
            counts, numbers = self.counts[index].take(rows)[None], self.numbers[index : index + 1]
            yield index, problems, replace(self, sample=sample, counts=counts, numbers=numbers)
