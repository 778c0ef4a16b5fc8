"""Gradients in the cells of a grid: how far the slopes between nearest rows point the same way."""

from collections.abc import Collection
from math import prod

import numpy as np

from elahpc.features.family import Cost, Feature, Measured
from elahpc.features.grid.cells import Grid, occupied
from elahpc.features.grid.grid_family import GridFamily, sorting_seconds
from elahpc.features.list_statistics import STATISTICS, mean_and_sd
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.kernels.cells import nearest_in_cells

MAX_PAIRS = 10_000_000_000
_LEAST_ROWS = 3


def _steps(
    replicate: Replicate, points: np.ndarray, blocks: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest row in its cell, and the unit vector to it, in the grid's order."""
    grid, nearest = replicate.shared_between_cubes(occupied, blocks), np.empty(len(points), dtype=np.int64)
    nearest_in_cells(ordered := points[grid.order], grid.starts, grid.sizes, nearest)
    steps = ordered[nearest] - ordered
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    return nearest, steps / np.where(lengths > 0, lengths, 1.0)


class CmGrad(GridFamily):
    name = "cm_grad"
    pflacco = "calculate_cm_grad"
    warns_of_bootstrap = True
    verdict = "`mean` proved reliable; `sd` is half noise."
    limits = f"It stops where the squares of the cells' numbers of rows add up to {MAX_PAIRS:,}."

    def features(self) -> list[Feature]:
        return [
            Feature(
                f"cm_grad.{key}",
                f"{STATISTICS[key]}, over the cells of {_LEAST_ROWS} or more rows, of the length of the mean "
                "uphill unit vector between a row and its nearest row in the cell",
                range=(0, 1),
                noise="pairs",
                mixes_units=True,
                uses_size_of_y=False,
                follows_neighbours=True,
                pflacco=f"cm_grad.{key}",
            )
            for key in ("mean", "sd")
        ]

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured | Reason:
        if grid.sizes @ grid.sizes > MAX_PAIRS:
            return Reason.TOO_MANY_ROWS
        nearest, steps = replicate.shared_between_cubes(_steps, grid.blocks)
        y = replicate.y[problem][grid.order]
        sums = np.add.reduceat(steps * np.where(y[nearest] < y, -1.0, 1.0)[:, None], grid.starts)
        lengths = (np.linalg.norm(sums, axis=1) / grid.sizes)[grid.sizes >= _LEAST_ROWS]
        return dict(zip(("mean", "sd"), mean_and_sd(lengths, Reason.SPARSE_CELLS), strict=True))

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        pairs = min(MAX_PAIRS, rows**2 / prod(self.blocks_for(rows, dim)))
        searching = 2e-8 * rows * dim + pairs * (2e-9 + 6e-10 * dim)
        return Cost(5e-5 + 6e-9 * rows * dim, 1e-4, sorting_seconds(rows, dim) + searching, 60 * rows * dim)
