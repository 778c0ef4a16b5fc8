"""What one evaluation of a problem gives: its objectives, then its inequalities, then its equalities."""

from dataclasses import dataclass

import numpy as np

TOLERANCE = 1e-4


def numbered(letter: str, count: int) -> tuple[str, ...]:
    return tuple(f"{letter}{number}" for number in range(1, count + 1))


@dataclass(frozen=True)
class Outputs:
    """The names of the columns of an evaluation. The first is y."""

    objectives: tuple[str, ...] = ("y",)
    inequalities: tuple[str, ...] = ()
    """Each holds where it is at most 0."""
    equalities: tuple[str, ...] = ()
    """Each holds where it is within `tolerance` of 0."""
    tolerance: float = TOLERANCE

    @property
    def names(self) -> tuple[str, ...]:
        return self.objectives + self.inequalities + self.equalities

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def has_several_objectives(self) -> bool:
        return len(self.objectives) > 1

    @property
    def has_constraints(self) -> bool:
        return bool(self.inequalities or self.equalities)

    def usable(self, values: np.ndarray) -> np.ndarray:
        """Which rows of `values` (rows, width) count. Objectives may be missing only where infeasible."""
        borders = np.cumsum([len(self.objectives), len(self.inequalities)])
        objectives, inequalities, equalities = np.split(values, borders, axis=1)
        infeasible = (inequalities > 0).any(axis=1) | (np.abs(equalities) > self.tolerance).any(axis=1)
        has_constraints = np.isfinite(values[:, borders[0] :]).all(axis=1)
        return has_constraints & (infeasible | np.isfinite(objectives).all(axis=1))
