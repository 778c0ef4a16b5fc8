"""What a family of features declares, and what it returns."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate


@dataclass(frozen=True)
class Feature:
    """A feature is declared once. Docs, store attributes and `elahpc list` come from this."""

    name: str
    definition: str
    units: str = ""
    """What changes its value: "x" (one factor on all of X), "y" (a positive factor or an offset), "xy"."""
    pflacco: str = ""
    """pflacco's name for it, if pflacco has it."""
    differences: str = ""
    """Where it differs from flacco and pflacco."""
    mixes_units: bool = False
    """Whether the unit of a single variable changes it, as it does a distance."""
    uses_size_of_y: bool = True
    """False if y counts by its order alone, or not at all."""


class Outcome(NamedTuple):
    """One feature for each y of a replicate: float64 values, and the uint8 `Reason` for each NaN."""

    values: np.ndarray
    reasons: np.ndarray
    message: str = ""
    """What a user's own feature raised, if it did."""


def outcome(values: np.ndarray, *failures: tuple[np.ndarray | bool, np.ndarray | Reason]) -> Outcome:
    """`values`, made NaN wherever a failure's condition holds. The first that holds gives the reason."""
    reasons = np.isnan(values).astype(np.uint8) * np.uint8(Reason.UNDEFINED)
    for condition, reason in reversed(failures):
        np.copyto(reasons, reason, casting="unsafe", where=condition)
    return Outcome(np.where(reasons, np.nan, values), reasons)


def failed(replicate: Replicate, names: Collection[str], reason: Reason) -> dict[str, Outcome]:
    """NaN for every y in all of `names`."""
    return dict.fromkeys(names, outcome(np.zeros(replicate.problems), (True, reason)))


class Cost(NamedTuple):
    """The forecast for one replicate on one core."""

    per_y: float
    """Seconds for each y."""
    per_box: float = 0.0
    """Seconds for each set of problems that have the same bounds."""
    per_design: float = 0.0
    """Seconds for work shared through `Replicate.shared_between_cubes`."""
    memory: float = 0.0
    """Peak bytes, besides a few copies of X and y."""


@dataclass(frozen=True)
class Family:
    """Features that share their work.

    `compute(replicate, names)` returns at least `names`, which are among the family's own. The replicate has
    at least two rows, and X and y are finite. `cost(rows, dim, names)` is its forecast. Raise `revision` when
    a correction changes its values, so that no store mixes the old with the new.
    """

    name: str
    features: tuple[Feature, ...]
    compute: Callable[[Replicate, Collection[str]], Mapping[str, Outcome]]
    cost: Callable[[int, int, Collection[str]], Cost]
    revision: int = 1
