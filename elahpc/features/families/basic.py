"""flacco's basic set: the sizes of the sample, its box and its grid."""

from collections.abc import Collection
from math import inf
from typing import Any

from elahpc.features.family import Cost, Feature, Measured
from elahpc.features.grid.cells import Grid
from elahpc.features.grid.grid_family import GridFamily, sorting_seconds
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate

_ENDS = {"min": "Least", "max": "Greatest"}


def _of_design(name: str, definition: str, range: tuple[float, float] = (1, inf), **declared: Any) -> Feature:
    declared |= {"noise": "pairs", "uses_size_of_y": False, "design_only": True}
    return Feature(f"basic.{name}", definition, range=range, **declared)


class Basic(GridFamily):
    name = "basic"
    verdict = (
        "Only the two `objective` features depend on the function, and they follow its offset. The rest are "
        "settings."
    )

    def features(self) -> list[Feature]:
        return [
            _of_design("dim", "Number of variables"),
            _of_design("observations", "Number of rows"),
            *(
                _of_design(f"{side}_{end}", f"{word} {side} bound", (-inf, inf), units="x", mixes_units=True)
                for side in ("lower", "upper")
                for end, word in _ENDS.items()
            ),
            *(
                Feature(
                    f"basic.objective_{end}",
                    f"{word} y as given, neither scaled nor negated",
                    range=(-inf, inf),
                    noise="cells",
                    units="y",
                    takes_raw_y=True,
                )
                for end, word in _ENDS.items()
            ),
            *(
                _of_design(f"blocks_{end}", f"{word} number of blocks on an axis")
                for end, word in _ENDS.items()
            ),
            _of_design("cells_total", "Number of cells"),
            _of_design("cells_filled", "Number of cells that hold a row"),
            _of_design("minimize_fun", "1 if lower y is better, else 0", (0, 1)),
        ]

    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured:
        sample, maximized = replicate.sample, replicate.sample.is_maximized(problem)
        y = sample.y[problem, replicate.rows] * (-1 if maximized else 1)
        lists = {"lower": sample.bounds[:, 0], "upper": sample.bounds[:, 1], "objective": y}
        return {
            "dim": replicate.dim,
            "observations": replicate.size,
            **{f"{name}_min": values.min() for name, values in lists.items()},
            **{f"{name}_max": values.max() for name, values in lists.items()},
            "blocks_min": min(grid.blocks),
            "blocks_max": max(grid.blocks),
            "cells_total": grid.total if grid.total < inf else Reason.TOO_MANY_CELLS,
            "cells_filled": len(grid.cells),
            "minimize_fun": float(not maximized),
        }

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        return Cost(3e-5 + 3e-9 * rows, 1e-4, sorting_seconds(rows, dim), 30 * rows * dim)
