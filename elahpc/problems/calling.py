"""Calling a user's function, and reading what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from elahpc.problems.outputs import Outputs
from elahpc.problems.space import Space


@dataclass(frozen=True)
class Signature:
    """What a user's function takes and returns."""

    batch: bool = False
    space: Space | None = None
    """If there is one, a point is a dict by variable, and a batch a DataFrame."""
    outputs: Outputs = field(default_factory=Outputs)

    def call(self, function: Callable[..., Any], x: np.ndarray) -> np.ndarray:
        """The outputs (rows, width) at x (rows, dim), which has one row unless the function takes batches."""
        if self.batch and 1 < len(x) == self.outputs.width:  # a square table could be transposed unnoticed
            return np.vstack([self.call(function, x[:1]), self.call(function, x[1:])])
        if self.space is None:
            returned = function(x.copy() if self.batch else x[0].copy())
        else:
            returned = function(self.space.table(x) if self.batch else self.space.points(x)[0])
        return self._table(returned, len(x))

    def _table(self, returned: Any, rows: int) -> np.ndarray:
        names, pieces = self.outputs.names, returned
        is_labelled = isinstance(returned, pd.DataFrame if self.batch else pd.Series)
        if isinstance(returned, Mapping) or (len(names) > 1 and is_labelled):
            if missing := [name for name in names if name not in returned]:
                raise TypeError(
                    f"the function returned {', '.join(map(str, dict(returned))):.80} by name, but not "
                    f"{missing[0]!r}; give their names in `objectives`, `constraints` and `equalities`"
                )
            pieces = tuple(returned[name] for name in names)
        elif len(names) == 1 or not isinstance(returned, tuple if self.batch else tuple | list):
            pieces = (returned,)
        try:
            table = np.hstack([self._columns(piece, rows) for piece in pieces])
            if table.shape[1] == len(names):
                return table
        except ValueError:
            pass
        raise TypeError(f"the function must return {self._wanted(rows)}, but returned {returned!r:.80}")

    def _columns(self, piece: Any, rows: int) -> np.ndarray:
        """(rows, columns). None stands for an objective that has no value at an infeasible point."""
        if self.space is not None and isinstance(piece, pd.Series | pd.DataFrame) and self.batch:
            # The function was given a table, and may have gone through it by groups.
            piece = piece.sort_index() if set(piece.index) == set(range(rows)) else piece
        has_constraints, values = self.outputs.has_constraints, np.asarray(piece)
        is_list = isinstance(piece, list | tuple)
        if has_constraints and is_list and any(isinstance(item, bool | np.bool_) for item in piece):
            raise ValueError  # NumPy has made a number of it
        if has_constraints and values.dtype == object:
            values = np.array(np.where(np.equal(values, None), np.nan, values).tolist())  # type: ignore[call-overload]
        # True might mean feasible or violated.
        if values.dtype.kind not in ("iuf" if has_constraints else "biuf"):
            raise ValueError
        if self.batch and self.outputs.width > 1 and values.shape[:1] != (rows,):
            raise ValueError
        return values.astype(np.float64).reshape(rows, -1)

    def _wanted(self, rows: int) -> str:
        outputs = self.outputs
        if outputs.width == 1:
            return f"{rows} numbers, one for each row" if self.batch else "one number"
        names = outputs.names if outputs.width < 7 else (*outputs.names[:4], "...", outputs.names[-1])
        table = f"a tuple of columns or an array of shape ({rows}, {outputs.width})"
        what = table if self.batch else f"{outputs.width} numbers"
        hint = " (a constraint is a number that is at most 0 where it holds, not True or False)"
        return f"{what}: {', '.join(names)}{hint * outputs.has_constraints}"
