"""Angles in the cells of a grid: where the best and the worst row lie, as seen from the centre."""

from collections.abc import Collection
from math import inf

import numpy as np

from elahpc.features.family import Cost, Feature, Measured
from elahpc.features.grid.cells import Grid
from elahpc.features.grid.grid_family import GridFamily, sorting_seconds
from elahpc.features.list_statistics import STATISTICS, spread
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate

_MEASURES = {
    "dist_ctr2best": ("the distance from the centre to the best row", inf),
    "dist_ctr2worst": ("the distance from the centre to the worst row", inf),
    "angle": ("the angle between those two, in degrees", 180),
    "y_ratio_best2worst": ("the cell's range of y over the sample's", 1),
}


def _first_least(y: np.ndarray, grid: Grid) -> np.ndarray:
    """In each cell, the position of the first row with its least y."""
    rows = np.flatnonzero(y == np.minimum.reduceat(y, grid.starts).repeat(grid.sizes))
    return rows[np.searchsorted(rows, grid.starts)]


class CmAngle(GridFamily):
    name = "cm_angle"
    pflacco = "calculate_cm_angle"
    verdict = (
        "None proved reliable. The distances mostly measure the size of a cell, and the angles are noisy."
    )

    def features(self) -> list[Feature]:
        return [
            Feature(
                f"cm_angle.{name}.{key}",
                f"{STATISTICS[key]}, over the occupied cells, of {what}",
                range=(0, most),
                noise="cells",
                units="x" if name.startswith("dist") else "",
                mixes_units=not name.startswith("y"),
                uses_size_of_y=name.startswith("y"),
                pflacco=f"cm_angle.{name}_{key}",
                differences="After an empty cell flacco 1.8 takes the wrong centres; these are pflacco's "
                "values.",
            )
            for name, (what, most) in _MEASURES.items()
            for key in ("mean", "sd")
        ]

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured:
        y = replicate.y[problem][grid.order] / 2  # so that no difference overflows
        best, worst = _first_least(y, grid), _first_least(-y, grid)
        rays = grid.points[[best, worst]] - grid.centres
        lengths = np.linalg.norm(rays, axis=2)
        to_best, to_worst = rays / np.where(lengths > 0, lengths, 1.0)[..., None]
        # Unlike the arc cosine, this keeps its digits near 0° and 180°.
        halves = np.arctan2(*np.linalg.norm([to_best - to_worst, to_best + to_worst], axis=2))
        shares = np.empty(0) if replicate.constant_y[problem] else (y[worst] - y[best]) / np.ptp(y)
        return {
            **spread("dist_ctr2best", lengths[0] * replicate.scale),
            **spread("dist_ctr2worst", lengths[1] * replicate.scale),
            **spread("angle", np.degrees(2 * halves) * lengths.all(axis=0)),
            **spread("y_ratio_best2worst", shares, Reason.CONSTANT_Y),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        return Cost(1.6e-4 + 2e-8 * rows, 1e-4, sorting_seconds(rows, dim), 50 * rows * dim)
