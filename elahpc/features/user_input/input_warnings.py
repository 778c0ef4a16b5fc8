"""What a user must hear about declared variables, objectives and constraints, whatever is computed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from elahpc.features.families.mixed import leak
from elahpc.features.family import Feature
from elahpc.features.mixed_variables import Mixed
from elahpc.features.user_input.user_sample import UserSample

MOST_LEAK = 0.05


class Caution(NamedTuple):
    text: str
    note: str = ""
    """Its short form, for the row of each feature that it concerns."""
    concerns: Callable[[Feature], bool] = lambda feature: True
    voids_error_bars: bool = False
    """For the features that it concerns. It is shown only if one of those is computed."""


def input_warnings(given: UserSample, dropped: list[str]) -> Iterator[Caution]:
    for name in dropped:
        yield Caution(f"{name} has one value in all rows, and is left out.")
    if (made := leak(Mixed(tuple(given.variables), given.x, given.active))) > MOST_LEAK:
        yield Caution(
            f"The categorical variables have many labels for {len(given.x):,} rows. Their codes are fitted "
            f"to y, and make an R² of about {made:.2f} from noise alone, so the problem looks smoother than "
            "it is. Merge rare labels, or add rows.",
            "flattered by the codes of many labels",
            lambda feature: not (feature.design_only or feature.share_of_rows),
        )
    complete = given.results[np.isfinite(given.results).all(axis=1)]
    for name, column in zip(given.objectives, complete.T, strict=False):
        if len(column) and column.min() == column.max():
            yield Caution(
                f"The objective {name} is constant, so it plays no part in dominance. Leave it out."
            )
    if lacking := len(given.x) - len(complete):
        yield Caution(
            f"{lacking:,} of {len(given.x):,} rows are infeasible and have no result. They count for "
            "the features of the violation; the rest describe the other rows alone."
        )
