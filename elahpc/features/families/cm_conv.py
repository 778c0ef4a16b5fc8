"""Convexity on a grid: whether the middle one of three cells in a line is low or high."""

from collections.abc import Collection, Iterator
from itertools import product
from math import prod

import numpy as np
from pydantic import Field, StrictBool

from elahpc.features.family import Cost, Feature, Measured
from elahpc.features.grid.cells import (
    MAX_CELLS,
    MAX_CELLS_TIMES_ROWS,
    Grid,
    has_prototypes,
    prototype_seconds,
    prototypes,
)
from elahpc.features.grid.grid_family import GridFamily, sorting_seconds
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate

_MEASURES = {
    "convex.hard": "under both of the others",
    "concave.hard": "over both of the others",
    "convex.soft": "under the mean of the others",
    "concave.soft": "over the mean of the others",
}
_LOW, _MIDDLE, _HIGH, _ALL = slice(None, -2), slice(1, -1), slice(2, None), slice(None)
_ALONG = {0: (_ALL, _ALL, _ALL), 1: (_LOW, _MIDDLE, _HIGH), -1: (_HIGH, _MIDDLE, _LOW)}


class CmConv(GridFamily):
    name = "cm_conv"
    pflacco = "calculate_cm_conv"
    verdict = (
        "They tell functions apart, but a sixth of their variance is sampling noise. The two soft ones add "
        "up to 1 unless y has ties."
    )
    least_default_blocks = 3
    limits = (
        f"It needs 3 blocks on every axis, and takes every cell. It stops at {MAX_CELLS:,} cells, which is "
        f"10 variables, and at {MAX_CELLS_TIMES_ROWS:,} cells times rows."
    )

    diag: StrictBool = Field(False, examples=[True], description="Whether diagonal lines count too")

    def features(self) -> list[Feature]:
        return [
            Feature(
                f"cm_conv.{name}",
                f"Share of the lines of three cells whose middle is {what}; by each cell's nearest row's y",
                range=(0, 1),
                noise="cells",
                mixes_units=True,
                uses_size_of_y=name.endswith("soft"),
                follows_neighbours=True,
                pflacco=f"cm_conv.{name}",
                differences="In flacco and pflacco, some lines wrap round the edge of the box.",
            )
            for name, what in _MEASURES.items()
        ]

    def _directions(self, dim: int) -> Iterator[tuple[int, ...]]:
        """Of two opposite ones, only one."""
        if self.diag:
            return (step for step in product((-1, 0, 1), repeat=dim) if step > (0,) * dim)
        return map(tuple, np.eye(dim, dtype=int).tolist())

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured | Reason:
        if min(grid.blocks) < 3:
            return Reason.COARSE_GRID
        if not has_prototypes(grid.total, replicate.size):
            return Reason.TOO_MANY_CELLS
        rows = replicate.shared_between_cubes(prototypes, grid.blocks)
        halves, counts, lines = (replicate.y[problem] / 2)[rows].reshape(grid.blocks[::-1]), np.zeros(4), 0
        for direction in self._directions(replicate.dim):
            first, middle, last = (halves[at] for at in zip(*map(_ALONG.get, direction), strict=True))  # type: ignore[misc]
            under, over = middle < np.minimum(first, last), middle > np.maximum(first, last)
            bend = first + last - 2 * middle
            counts += list(map(np.count_nonzero, (under, over, bend > 0, bend < 0)))
            lines += middle.size
        return dict(zip(_MEASURES, counts / lines, strict=True))

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        cells, sorting = prod(self.blocks_for(rows, dim)), sorting_seconds(rows, dim)
        if not has_prototypes(cells, rows):
            return Cost(1e-6, per_design=sorting, memory=30 * rows * dim)
        directions = 3 ** min(dim, 10) // 2 if self.diag else dim
        per_y = 2e-9 * rows + directions * 2e-5 + dim * 5e-9 * cells
        return Cost(per_y, 1e-4, sorting + prototype_seconds(rows, cells), 1e7 + 30 * rows * dim)
