"""How a store's arrays are cut into chunks, which bounds the blocks that work is cut into."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from elahpc.study.blocks import ESTIMATE, Block, Key

Chunk = tuple[int, int, int, int, int]
"""A stored chunk: its index along function and instance, its dim, its n, and its index along replicate."""

_USUAL_FUNCTIONS, _USUAL_INSTANCES = 24, 15
_RESULT_VALUES = 90_000


@dataclass(frozen=True)
class Chunking:
    """The problem axes of a store, and how its arrays are chunked. No block crosses a chunk's border."""

    functions: tuple[str, ...]
    instances: tuple[int, ...]
    function_step: int
    instance_step: int
    replicate_step: int
    y_instances: int = _USUAL_INSTANCES
    y_values: int | None = 2**19
    """With `y_instances`, the most that a chunk of y holds. One task evaluates a chunk, and blocks wait."""

    @classmethod
    def holding(cls, problems: Iterable[Key], replicates: int) -> Self:
        """Chunks of up to 90,000 values: (24, 15, 1, 1, 250) for `munoz2021`.

        Room that the problems leave is kept for those that may be added, which could else share no work.
        """
        labels, numbers = zip(*problems, strict=True)
        functions, instances = tuple(dict.fromkeys(labels)), tuple(sorted(set(numbers)))
        replicate_step = 250 if replicates > 50 else 50
        room = _RESULT_VALUES // replicate_step
        instance_step = min(room, max(len(instances), min(_USUAL_INSTANCES, room // len(functions))))
        function_step = min(room // instance_step, max(len(functions), _USUAL_FUNCTIONS))
        return cls(functions, instances, function_step, instance_step, replicate_step)

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[int, int]]:
        return {key: k for k, key in enumerate(self.functions)}, {
            key: k for k, key in enumerate(self.instances)
        }

    def position(self, problem: Key) -> tuple[int, int]:
        return self._positions[0][problem[0]], self._positions[1][problem[1]]

    def y_step(self, rows: int) -> int:
        """The instances in a chunk of y."""
        return max(1, min(self.y_instances, self.y_values // rows)) if self.y_values else self.y_instances

    def y_chunk(self, problem: Key, rows: int) -> tuple[int, int]:
        """The chunk of y that holds a problem."""
        function, instance = self.position(problem)
        return function, instance // self.y_step(rows)

    def by_y_chunk(self, problems: Iterable[Key], rows: int) -> dict[tuple[int, int], list[Key]]:
        found: dict[tuple[int, int], list[Key]] = {}
        for problem in problems:
            found.setdefault(self.y_chunk(problem, rows), []).append(problem)
        return found

    def split(self, block: Block) -> Iterator[tuple[Chunk, Block]]:
        """The block's share of each chunk. Estimates go with the first replicates."""
        by_corner: dict[tuple[int, int], list[Key]] = {}
        for problem in block.problems:
            function, instance = self.position(problem)
            by_corner.setdefault((function // self.function_step, instance // self.instance_step), []).append(
                problem
            )
        step, groups = (
            self.replicate_step,
            {corner: tuple(problems) for corner, problems in by_corner.items()},
        )
        for k in range(max(0, block.start) // step, max(0, block.stop - 1) // step + 1):
            start, stop = max(block.start, k * step if k else ESTIMATE), min(block.stop, (k + 1) * step)
            for corner, problems in groups.items():
                yield (
                    (*corner, block.dim, block.n, k),
                    replace(block, problems=problems, start=start, stop=stop),
                )
