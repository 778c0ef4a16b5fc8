"""A problem's function as families call it: on many points at once, in the units that they see."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from elahpc.errors import RunError
from elahpc.problems.definition import Evaluate
from elahpc.problems.space import Space
from elahpc.sampling.designs import to_bounds


@dataclass
class Budget:
    """The calls that some runs may make together."""

    most: float = inf
    spent: int = 0
    called: str = "the budget"

    def spend(self, calls: int, family: str) -> None:
        if self.spent + calls > self.most:
            raise RunError(
                f"{family!r} was stopped, as its next calls would go over {self.called}, which is "
                f"{int(self.most):,} calls. Raise `budget`, or give the family fewer searches"
            )
        self.spent += calls


@dataclass(frozen=True, eq=False)
class Function:
    for_run: Callable[[str, int], Evaluate]
    """For a family's name and a replicate's number, the problem in its own units. y is its first output."""
    bounds: np.ndarray
    """The problem's own."""
    budget: Budget
    maximize: bool = False
    on_unit_box: bool = False
    """Whether families see the unit box in place of the bounds."""
    space: Space | None = None
    """What decodes that box, if the variables are declared."""
    optimum: Callable[[], float | None] = lambda: None
    """Gives the best y, if that is known."""

    def own_points(self, x: np.ndarray) -> np.ndarray:
        """From those that a family sees. Rounding cannot put one outside the bounds."""
        if self.on_unit_box:
            x = to_bounds(x, self.bounds) if self.space is None else self.space.decode(x)
        return np.minimum(np.maximum(x, self.bounds[:, 0]), self.bounds[:, 1], order="C")
