"""A block is a piece of work, and the record that it is done: features × problems × replicates of a cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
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
            left = [piece for block in left for piece in block._minus(other)]
        return left

    def _minus(self, other: "Block") -> list["Block"]:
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


Chunk = tuple[int, int, int, int, int]
"""A stored chunk: its place along function and instance, its dim, its n, and its place along replicate."""


@dataclass(frozen=True)
class Grid:
    """The problem axes of a store, and how its arrays are chunked. No block crosses a chunk's border."""

    functions: tuple[str, ...]
    instances: tuple[int, ...]
    function_step: int
    instance_step: int
    replicate_step: int

    @classmethod
    def holding(cls, problems: Iterable[Key], replicates: int) -> Self:
        """Chunks of up to 90,000 values: (24, 15, 1, 1, 250) for `munoz2021`."""
        labels, numbers = zip(*problems, strict=True)
        functions, instances = tuple(dict.fromkeys(labels)), tuple(sorted(set(numbers)))
        replicate_step = 250 if replicates > 50 else 50
        instance_step = min(len(instances), 90_000 // replicate_step)
        function_step = min(len(functions), 90_000 // replicate_step // instance_step)
        return cls(functions, instances, function_step, instance_step, replicate_step)

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[int, int]]:
        return {key: k for k, key in enumerate(self.functions)}, {
            key: k for k, key in enumerate(self.instances)
        }

    def place(self, problem: Key) -> tuple[int, int]:
        return self._places[0][problem[0]], self._places[1][problem[1]]

    def split(self, block: Block) -> Iterator[tuple[Chunk, Block]]:
        """The block's share of each chunk. Estimates go with the first replicates."""
        tiles: dict[tuple[int, int], list[Key]] = {}
        for problem in block.problems:
            function, instance = self.place(problem)
            tiles.setdefault((function // self.function_step, instance // self.instance_step), []).append(
                problem
            )
        step, groups = self.replicate_step, {tile: tuple(problems) for tile, problems in tiles.items()}
        for k in range(max(0, block.start) // step, max(0, block.stop - 1) // step + 1):
            start, stop = max(block.start, k * step if k else ESTIMATE), min(block.stop, (k + 1) * step)
            for tile, problems in groups.items():
                yield (
                    (*tile, block.dim, block.n, k),
                    replace(block, problems=problems, start=start, stop=stop),
                )
