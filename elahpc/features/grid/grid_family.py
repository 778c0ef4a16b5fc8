"""The option `blocks`, and the grid that is taken without it."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field

from elahpc.errors import InputError
from elahpc.features.family import Measured, Outcome, ReplicateFamily, by_problem, failed
from elahpc.features.grid.cells import Grid, occupied
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.settings import Whole, listed, within

MAX_BLOCKS = 10_000
_ROWS_PER_TERM = 4  # of a linear model, so that a cell of half the sample still has twice the rows it needs
_MOST_DEFAULT_CELLS = 2_500

Blocks = Annotated[tuple[Annotated[Whole, within(1, MAX_BLOCKS)], ...], BeforeValidator(listed)]


def default_blocks(rows: int, dim: int, least: int = 1) -> tuple[int, ...]:
    """As many on every axis as leave a cell 4(D + 1) rows. If two are too many, only some axes are halved."""
    cells = max(1, min(_MOST_DEFAULT_CELLS, rows // (_ROWS_PER_TERM * (dim + 1))))
    if (count := max(least, int(cells ** (1 / dim) + 1e-9))) > 1:
        return (count,) * dim
    halved = cells.bit_length() - 1
    return (2,) * halved + (1,) * (dim - halved)


def sorting_seconds(rows: int, dim: int) -> float:
    """To find the occupied cells."""
    return 1e-4 + 4e-8 * rows * dim


class GridFamily(ReplicateFamily):
    least_default_blocks: ClassVar[int] = 1

    blocks: Blocks | None = Field(
        None,
        examples=[4],
        description="Into how many parts each axis is cut: one number, or one for each variable. By default "
        "it suits the rows and the variables.",
    )

    def blocks_for(self, rows: int, dim: int) -> tuple[int, ...]:
        if self.blocks is None:
            return default_blocks(rows, dim, self.least_default_blocks)
        if len(self.blocks) not in (1, dim):
            raise InputError(
                f"the family {self.name!r} has blocks for {len(self.blocks)} variables, and the sample has "
                f"{dim}; give one number, or one for each variable"
            )
        return self.blocks * (dim // len(self.blocks))

    def for_sample(self, rows: int, dim: int) -> Self:
        return self.model_copy(update={"blocks": self.blocks_for(rows, dim)})

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        if not replicate.sample.is_within_bounds:
            return failed(replicate, names, Reason.OUTSIDE_BOUNDS)
        grid = replicate.shared_between_cubes(occupied, self.blocks_for(replicate.size, replicate.dim))
        return by_problem(
            replicate, names, lambda _, problem, keys: self.measure(replicate, grid, problem, keys)
        )

    @abstractmethod
    def measure(self, replicate: Replicate, grid: Grid, problem: int, names: list[str]) -> Measured | Reason:
        """One problem's features, as `by_problem` wants them."""
