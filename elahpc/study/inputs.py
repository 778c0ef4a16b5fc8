"""What a block needs before it can be computed.

A run turns this into tasks that save to the store, and the lazy dataset into tasks of its graph. The forecast
and the checks of a store read it too.
"""

from collections.abc import Iterable
from typing import NamedTuple

from elahpc.sampling.designs import DESIGNS
from elahpc.study.blocks import Block, Key
from elahpc.study.recipe import Recipe


class Draw(NamedTuple):
    """One design: the only one of its cell under a scheme that resamples, else that of one replicate."""

    dim: int
    n: int
    number: int


class BlockInputs(NamedTuple):
    """What earlier tasks make once for all blocks. A block draws and evaluates the rest itself."""

    designs: list[Draw]
    evaluated: tuple[Key, ...]
    """The problems that are evaluated on each of these designs."""


def inputs_of(recipe: Recipe, block: Block, for_store: bool = True) -> BlockInputs:
    evaluated = evaluated_ahead(recipe, block.problems, for_store)
    numbers = recipe.draws(block.replicates) if evaluated or DESIGNS[recipe.design].expensive else ()
    return BlockInputs([Draw(block.dim, block.n, number) for number in numbers], evaluated)


def evaluated_ahead(recipe: Recipe, problems: Iterable[Key], for_store: bool = True) -> tuple[Key, ...]:
    """All problems if replicates share one sample. A store also keeps the y of users' own problems, since it
    must open without their code."""
    return tuple(
        key for key in problems if recipe.resamples or (for_store and key[0] in recipe.custom_problems)
    )


def kept_designs(recipe: Recipe, blocks: Iterable[Block]) -> set[Draw]:
    """The designs that a store keeps for these blocks."""
    return {draw for block in blocks for draw in inputs_of(recipe, block).designs}


def expensive_draws(recipe: Recipe, cells: list[Block]) -> dict[str, list[Draw]]:
    """The designs on which each expensive function is evaluated."""
    draws: dict[str, list[Draw]] = {}
    for cell in cells:
        for label in (label for label, _ in cell.problems if recipe.is_expensive(label)):
            draws.setdefault(label, []).extend(
                Draw(cell.dim, cell.n, k) for k in recipe.draws(cell.replicates)
            )
    return draws
