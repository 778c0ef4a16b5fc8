"""A block is a piece of work, and the record that it is done: features × problems × replicates of a cell."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

Key = tuple[str, int]
"""A problem: its function's label and its instance."""

ESTIMATE = -1
"""The sample itself counts as the replicate before the first, under the schemes that resample."""


@dataclass(frozen=True)
class Block:
    dim: int
    n: int
    features: tuple[str, ...]
    problems: tuple[Key, ...]
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.dim * self.n

    @property
    def replicates(self) -> range:
        return range(self.start, self.stop)

    @property
    def values(self) -> int:
        """How many values it holds, estimates aside."""
        return len(self.features) * len(self.problems) * (self.stop - max(0, self.start))

    def plain(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        problems = tuple((label, instance) for label, instance in plain["problems"])
        return cls(
            plain["dim"], plain["n"], tuple(plain["features"]), problems, plain["start"], plain["stop"]
        )

    def without(self, others: Iterable["Block"]) -> list["Block"]:
        """What is left of it, as disjoint blocks."""
        left = [self]
        for other in sorted(others, key=lambda block: block.start):
            left = [piece for block in left for piece in block.minus(other)]
        return left

    def minus(self, other: "Block") -> list["Block"]:
        start, stop = max(self.start, other.start), min(self.stop, other.stop)
        if (self.dim, self.n) != (other.dim, other.n) or start >= stop:
            return [self]
        shared_problems, other_problems = _divide(self.problems, other.problems)
        shared_features, other_features = _divide(self.features, other.features)
        if not shared_problems or not shared_features:
            return [self]
        pieces = (
            replace(self, stop=start),
            replace(self, start=start, stop=stop, problems=other_problems),
            replace(self, start=start, stop=stop, problems=shared_problems, features=other_features),
            replace(self, start=stop),
        )
        return [piece for piece in pieces if piece.problems and piece.features and piece.replicates]


def _divide(items: tuple, others: tuple) -> tuple[tuple, tuple]:
    known = set(others)
    return tuple(item for item in items if item in known), tuple(item for item in items if item not in known)
