"""From the rows of a space with declared variables to the sample that features see."""

from collections.abc import Sequence

import numpy as np

from elahpc.features.constraints import Constraints
from elahpc.features.mixed_variables import Mixed
from elahpc.features.sample import Sample
from elahpc.problems.space import Space


def mixed_sample(
    space: Space,
    numbers: np.ndarray,
    y: np.ndarray,
    objectives: Sequence[np.ndarray | None] = (),
    constraints: Sequence[Constraints | None] = (),
) -> Sample:
    """A sample on the unit box. Categorical variables get their codes later, for each replicate and y."""
    mixed = Mixed(space.variables, numbers, space.active(numbers))
    box = np.full((space.dim, 2), (0.0, 1.0))
    return Sample(space.encode(numbers), y, box, None, mixed, tuple(objectives), tuple(constraints))
