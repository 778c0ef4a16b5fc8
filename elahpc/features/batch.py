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

_FEWEST, _MOST = LANES // 4, 2 * LANES  # replicates in a batch
_COUNTS, _COEFFICIENTS = 60_000_000, 4_000_000  # that a batch may hold


def even_borders(length: int, pieces: int) -> list[tuple[int, int]]:
    """The start and the stop of this many pieces of about equal length."""
    return list(pairwise(np.linspace(0, length, pieces + 1).round().astype(int).tolist()))


def batch_borders(replicates: int, rows: int, dim: int, problems: int) -> list[tuple[int, int]]:
    """Of as few batches as memory allows."""
    longest = min(_MOST, max(_FEWEST, _COUNTS // rows), max(1, _COEFFICIENTS // (dim * problems)))
    return even_borders(replicates, -(-replicates // longest))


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
        """After `scale_y`. Its centre is the median, which replicates without the outliers are near too."""
        y, medians = self.sample.y, None
        if not self.has_every_row:
            medians = y[np.arange(len(y)), self.sample.y_order[:, y.shape[1] // 2]]
        scores, varies = standard_scores(y, self.counts, medians), ~self.constant_y
        low, high = self.y_extremes
        centre, shift, deviation = np.where(varies, scores.centre, low), scores.shift, scores.deviation
        if self.scale_y == "minmax":
            half = np.where(varies, high / 2 - low / 2, np.inf)  # of the range, which may overflow
            centre, shift, deviation = (centre / 2 - low / 2) / half, shift / 2 / half, deviation / 2 / half
        return scores._replace(
            centre=centre,
            shift=shift * varies,
            deviation=deviation * varies,
            spread=scores.spread * varies,
            off_centre=scores.off_centre & varies,
        )

    def replicate(self, index: int) -> Replicate:
        counts, number = self.counts[index].astype(np.int64), self.numbers[index]
        return Replicate(self.sample, counts, self.seed, number, self.scale_y, together=len(self.counts))

    def only(self, indices: np.ndarray) -> Self:
        return replace(self, counts=self.counts[indices], numbers=[self.numbers[index] for index in indices])

    def strays(self) -> Iterator[tuple[int, np.ndarray, Self]]:
        """The replicates for which the standard scores that were used have lost digits, as when one lacks
        the only row that differs. Each comes as its index, the problems concerned, and a batch of those
        problems on its own rows alone."""
        if self.has_every_row:
            return
        astray = np.zeros(self.shape, dtype=bool)
        if "standard_y" in vars(self):
            astray |= self.standard_y.off_centre
        if "standard_x" in vars(self):
            astray |= self.standard_x.off_centre.any(axis=1, keepdims=True)
        for index in np.flatnonzero(astray.any(axis=1)).tolist():
            problems, rows = np.flatnonzero(astray[index]), np.flatnonzero(self.counts[index])
            sample = self.sample.of_problems(problems).of_rows(rows)
            counts, numbers = self.counts[index].take(rows)[None], self.numbers[index : index + 1]
            yield index, problems, replace(self, sample=sample, counts=counts, numbers=numbers)
