"""What a block needs before it can be computed."""

from typing import NamedTuple

from elahpc.study.blocks import Block
from elahpc.study.recipe import Recipe


class Draw(NamedTuple):
    """One design: the only one of its cell under a scheme that resamples, else that of one replicate."""

    dim: int
    n: int
    number: int


def kept_designs(recipe: Recipe, cells: list[Block]) -> set[Draw]:
    """The designs that are drawn once and stored."""
    return {
        Draw(cell.dim, cell.n, number)
        for cell in cells
        if recipe.keeps_design(cell.problems)
        for number in recipe.draws(cell.replicates)
    }


def expensive_draws(recipe: Recipe, cells: list[Block]) -> dict[str, list[Draw]]:
    """The designs on which each expensive function is evaluated."""
    draws: dict[str, list[Draw]] = {}
    for cell in cells:
        for label in (label for label, _ in cell.problems if recipe.is_expensive(label)):
            draws.setdefault(label, []).extend(
                Draw(cell.dim, cell.n, k) for k in recipe.draws(cell.replicates)
            )
    return draws
