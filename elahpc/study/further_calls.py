"""The calls that evaluating families make in a study: their number, the budget, and the functions called."""

from collections.abc import Callable, Iterable
from functools import partial
from math import inf

import numpy as np

from elahpc.errors import InputError
from elahpc.features.evaluating.function import Budget, Function
from elahpc.problems.definition import Evaluate
from elahpc.study.blocks import Block, Key
from elahpc.study.inputs import expensive_draws
from elahpc.study.recipe import Recipe

Journalled = Callable[[str, str, int], Evaluate]
"""An expensive function by its label, for the run of a family as the replicate of this number."""


def can_be_called(recipe: Recipe, label: str, dim: int) -> bool:
    variables = space.variables if (space := recipe.space(label, dim)) else ()
    is_real = not any(variable.is_discrete for variable in variables)
    return is_real and not recipe.outputs(label, dim).has_several_objectives


def calls_per_problem(recipe: Recipe, block: Block) -> int:
    """Those expected for one replicate of a problem that `can_be_called`."""
    if not recipe.selection.calls_function:
        return 0
    return recipe.selection.only(block.features).calls(block.rows, block.dim).expected


def further_calls(recipe: Recipe, block: Block, only_expensive: bool = False) -> int:
    """Those expected for a block."""
    if not (each := calls_per_problem(recipe, block)):
        return 0
    labels = [label for label, _ in block.problems if recipe.is_expensive(label) or not only_expensive]
    return each * len(block.replicates) * sum(can_be_called(recipe, label, block.dim) for label in labels)


def _calls(recipe: Recipe, cells: list[Block]) -> tuple[int, int]:
    """For the samples of expensive functions, and further ones."""
    samples = sum(draw.dim * draw.n for draws in expensive_draws(recipe, cells).values() for draw in draws)
    return samples, sum(further_calls(recipe, cell) for cell in cells)


def allowance(recipe: Recipe, cells: list[Block], budget: int | None) -> float:
    """How many times its expected calls each block may make, so that all keep within the budget."""
    if budget is None:
        return inf
    samples, further = _calls(recipe, cells)
    return (budget - samples) / further if further else inf


def check_budget(recipe: Recipe, cells: list[Block], budget: int | None) -> None:
    if budget is not None and sum(calls := _calls(recipe, cells)) > budget:
        raise InputError(
            f"the study is expected to make {sum(calls):,} calls, which is over its budget of {budget:,}: "
            f"{calls[0]:,} for the samples of your own functions, and {calls[1]:,} further ones"
        )


def block_budget(recipe: Recipe, block: Block) -> Budget:
    most = recipe.allowance * further_calls(recipe, block) if recipe.allowance < inf else inf
    return Budget(most, called=f"the share of the budget for a block at dim {block.dim} and n {block.n}")


def functions_of(
    recipe: Recipe,
    problems: Iterable[Key],
    bounds: np.ndarray,
    budget: Budget,
    journalled: Journalled | None,
) -> list[Function | None]:
    """`bounds` is (problems, dim, 2). Expensive functions are called through `journalled`."""

    def for_run(key: Key, family: str, number: int) -> Evaluate:
        if recipe.is_expensive(key[0]):
            assert journalled is not None
            return journalled(key[0], family, number)
        return recipe.problem(key, dim).evaluate

    def optimum(key: Key) -> float | None:
        known = None if key[0] in recipe.custom_problems else recipe.problem(key, dim).optimum
        is_of_y_alone = not recipe.outputs(key[0], dim).has_constraints
        return known.y if known and is_of_y_alone else None

    dim, functions = bounds.shape[1], list[Function | None]()
    for key, box in zip(problems, bounds, strict=True):
        space, maximize = recipe.space(key[0], dim), any(recipe.maximized(key[0]))
        on_unit_box = recipe.scale_x == "minmax" or space is not None
        own = Function(
            partial(for_run, key), box, budget, maximize, on_unit_box, space, partial(optimum, key)
        )
        functions.append(own if can_be_called(recipe, key[0], dim) else None)
    return functions
