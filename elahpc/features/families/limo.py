"""Linear models: a plane is fitted in each cell of a grid, and the planes' slopes are compared."""

from collections.abc import Collection
from math import inf
from typing import Any, NamedTuple

import numpy as np

from elahpc.features.family import Cost, Feature, Measured
from elahpc.features.grid.cells import Grid, occupied
from elahpc.features.grid.grid_family import GridFamily, sorting_seconds
from elahpc.features.list_statistics import STATISTICS, ratio, spread
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate

_SINGULAR = 1e-7  # the least over the greatest singular value, with each variable scaled to length 1
_NOISE = 1e-11  # in a slope, of the greatest effect that a variable has in its cell
_KINDS = {"reg": "slopes", "norm": "slopes, scaled to length 1 in each cell"}


class _Fits(NamedTuple):
    cells: np.ndarray
    """The occupied cells in which a plane can be fitted."""
    weights: np.ndarray
    """(rows, dim): what each row's y adds to the slopes of its cell."""


def _fits(replicate: Replicate, points: np.ndarray, blocks: tuple[int, ...]) -> _Fits:
    """Cells of one size are decomposed together."""
    grid = replicate.shared_between_cubes(occupied, blocks)
    fitted, weights = np.zeros(len(grid.cells), dtype=bool), np.zeros(points.shape)
    for size in np.unique(grid.sizes[grid.sizes > replicate.dim]):
        cells = np.flatnonzero(grid.sizes == size)
        rows = grid.starts[cells, None] + np.arange(size)
        x = grid.points[rows] - grid.points[rows[:, :1]]
        x -= x.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        left, sizes, right = np.linalg.svd(x / np.where(lengths > 0, lengths, 1.0), full_matrices=False)
        fitted[cells] = full = sizes[:, -1] > _SINGULAR * sizes[:, 0]
        weights[rows[full]] = left[full] / sizes[full, None] @ right[full] / lengths[full]
    return _Fits(np.flatnonzero(fitted), weights)


def _among_columns(slopes: np.ndarray, kind: str, unit: float) -> Measured:
    if len(slopes) < 2:
        few = dict.fromkeys((f"cor.{kind}", f"sd_ratio.{kind}", f"sd_mean.{kind}"), Reason.ONE_VALUE)
        length = unit * np.linalg.norm(slopes[0]) if len(slopes) else Reason.EQUAL_SLOPES
        return few | {f"avg_length.{kind}": length}
    centred = slopes - (means := slopes.mean(axis=0))
    lengths = np.linalg.norm(centred, axis=0)
    lengths[lengths <= _NOISE * np.linalg.norm(slopes, axis=0)] = 0
    # The square of the sum of the standardised columns holds each correlation twice, and a 1 per column.
    varying = int(np.count_nonzero(lengths))
    summed = centred @ (1 / np.where(lengths > 0, lengths, inf))
    too_few = Reason.EQUAL_SLOPES if slopes.shape[1] > 1 else Reason.ONE_VARIABLE
    return {
        f"avg_length.{kind}": unit * np.linalg.norm(means),
        f"cor.{kind}": ratio(summed @ summed - varying, varying * (varying - 1), too_few),
        f"sd_ratio.{kind}": ratio(lengths.max(), lengths.min(), Reason.EQUAL_SLOPES),
        f"sd_mean.{kind}": unit * lengths.mean() / np.sqrt(len(slopes) - 1),
    }


def _feature(name: str, definition: str, range: tuple[float, float], **declared: Any) -> Feature:
    unsuffixed = name in ("avg_length.reg", "cor.reg")
    return Feature(
        f"limo.{name}",
        definition,
        range=(0, 1) if name == "avg_length.norm" else range,
        noise="rows",
        mixes_units=name != "cor.reg",
        from_coefficients=True,
        pflacco=f"limo.{name.removesuffix('.reg') if unsuffixed else name.replace('.', '_')}",
        differences="A cell counts only if it has more rows than variables, and they span it, as in flacco; "
        "pflacco fits the others too. What rests on a slope or a spread that is rounding noise is NaN.",
        **declared,
    )


class Limo(GridFamily):
    name = "limo"
    pflacco = "calculate_limo"
    verdict = (
        "`ratio.mean` and `ratio.sd` are worthless: over 95 % of their variance is sampling noise. Only "
        "`sd_mean.norm` proved reliable."
    )

    def features(self) -> list[Feature]:
        def of_kinds(
            name: str, definition: str, range: tuple[float, float], has_units: bool
        ) -> list[Feature]:
            return [
                _feature(
                    f"{name}.{kind}",
                    definition.format(what),
                    range,
                    units="xy" * (has_units and kind == "reg"),
                )
                for kind, what in _KINDS.items()
            ]

        def over_cells(name: str, what: str, **declared: Any) -> list[Feature]:
            return [
                _feature(
                    f"{name}.{key}", f"{STATISTICS[key]}, over the cells, of {what}", (0, inf), **declared
                )
                for key in ("mean", "sd")
            ]

        return [
            *of_kinds("avg_length", "Length of the mean of the cells' {}", (0, inf), True),
            *over_cells("length", "the length of the slopes", units="xy"),
            *of_kinds("cor", "Mean correlation between two variables' {}", (-1, 1), False),
            *over_cells("ratio", "the largest over the smallest absolute slope"),
            *of_kinds(
                "sd_ratio", "Largest over smallest standard deviation of a variable's {}", (1, inf), False
            ),
            *of_kinds("sd_mean", "Mean standard deviation of a variable's {}", (0, inf), True),
        ]

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured | Reason:
        cells, weights = replicate.shared_between_cubes(_fits, grid.blocks)
        if not len(cells):
            return Reason.SPARSE_CELLS
        if replicate.constant_y[problem]:
            return Reason.CONSTANT_Y
        y = replicate.y[problem][grid.order] / 2
        y -= y[grid.starts].repeat(grid.sizes)
        size = float(np.abs(y).max()) or 1.0  # so that no square overflows
        slopes = np.add.reduceat(weights * (y / size)[:, None], grid.starts)[cells]
        effects = np.abs(slopes) * grid.widths
        slopes[effects <= _NOISE * effects.max(axis=1, keepdims=True)] = 0
        lengths, unit = np.hypot.reduce(np.abs(slopes), axis=1), 2 * (size / replicate.scale)
        directions = slopes[lengths > 0] / lengths[lengths > 0, None]
        sizes = np.abs(directions)
        ratios = sizes.max(axis=1) / sizes.min(axis=1) if sizes.all() else np.empty(0)
        return {
            **_among_columns(slopes, "reg", unit),
            **_among_columns(directions, "norm", 1.0),
            **spread("length", lengths * unit),
            **spread("ratio", ratios, Reason.ZERO_COEFFICIENT),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        fitting = 1e-3 + rows * (3e-7 + 1e-8 * dim**2)
        return Cost(2e-4 + 6e-9 * rows * dim, 1e-4, sorting_seconds(rows, dim) + fitting, 70 * rows * dim)
