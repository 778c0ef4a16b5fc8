"""Some features of some families, and computing them on a replicate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elahpc.features.custom import CustomFeature
from elahpc.features.family import Cost, Family, Feature
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate


class Vectors(NamedTuple):
    """Values and their `Reason` codes, features first, and what users' features raised, by name."""

    values: np.ndarray
    reasons: np.ndarray
    messages: dict[str, str]


@dataclass(frozen=True)
class Selection:
    """Features by the names that results give them, which end in their family's suffix."""

    names: tuple[str, ...] = ()
    families: tuple[Family, ...] = ()
    """The family of each name."""

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels with every task, so it leaves its caches behind."""
        return Selection, (self.names, self.families)

    @cached_property
    def family_of(self) -> dict[str, Family]:
        return dict(zip(self.names, self.families, strict=True))

    @cached_property
    def features(self) -> dict[str, Feature]:
        declared = {
            feature.name + family.suffix: feature
            for family, rows in self._work
            for feature in family.features()
            if feature.name in rows
        }
        return {name: declared[name] for name in self.names}

    @cached_property
    def _work(self) -> list[tuple[Family, dict[str, int]]]:
        """Each family once, with the row in `Vectors` of each feature that is wanted from it."""
        work: list[tuple[Family, dict[str, int]]] = []
        for row, (name, family) in enumerate(self.family_of.items()):
            # Compared, not hashed: a user's callable may have no hash.
            rows = next((rows for other, rows in work if other == family), None)
            if rows is None:
                work.append((family, rows := {}))
            rows[name.removesuffix(family.suffix)] = row
        return work

    def is_built_in(self, name: str) -> bool:
        return not isinstance(self.family_of[name], CustomFeature)

    def only(self, names: Sequence[str]) -> "Selection":
        return Selection(tuple(names), tuple(self.family_of[name] for name in names))

    def cost(self, rows: int, dim: int) -> Cost:
        costs = np.array([family.cost(rows, dim, names) for family, names in self._work])
        return Cost(*costs.sum(axis=0).tolist())

    def compute(self, replicate: Replicate) -> Vectors:
        """Arrays of shape (features, problems)."""
        shape = (len(self.names), replicate.problems)
        vectors = Vectors(np.full(shape, np.nan), np.full(shape, Reason.TOO_FEW_ROWS, dtype=np.uint8), {})
        if replicate.size < 2:
            return vectors
        for family, rows in self._work:
            outcomes = family.compute(replicate, rows)
            for name, row in rows.items():
                vectors.values[row], vectors.reasons[row], message = outcomes[name]
                if message:
                    vectors.messages[self.names[row]] = message
        if len(problems := replicate.sample.overflowing_y):
            uses_y = [self.is_built_in(name) and self.features[name].uses_size_of_y for name in self.names]
            at = np.ix_(np.flatnonzero(uses_y), problems)
            vectors.values[at], vectors.reasons[at] = np.nan, Reason.OVERFLOW
        return vectors
