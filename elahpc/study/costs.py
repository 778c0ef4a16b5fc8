"""The forecast of a block's time and memory.

Seconds are those of one core of an AMD Zen 3. `speed` says how another processor compares.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from elahpc.features.batch import batch_borders
from elahpc.features.family import VIOLATION, Cost
from elahpc.problems import catalogue
from elahpc.problems.outputs import Outputs
from elahpc.sampling.designs import DESIGNS
from elahpc.sampling.schemes import replicate_rows
from elahpc.study.blocks import Block, Key
from elahpc.study.feature_choice import applies
from elahpc.study.further_calls import calls_per_problem
from elahpc.study.inputs import evaluated_ahead
from elahpc.study.recipe import Recipe

_IDLE_WORKER_BYTES = 4.5e8
_BYTES_PER_Y = 36  # y as read and as grouped, its order, and its standard scores or a replicate's share
_BYTES_PER_OUTPUT = 16  # as read and as grouped
_CONSTRAINT_SECONDS, _BYTES_PER_CONSTRAINT = 3e-8, 48  # for each value, to find one replicate's violation
PROBLEM_SECONDS = 3e-4  # to make one, or to find its y
Y_CHUNK_SECONDS, PACK_SECONDS = 0.02, 0.015  # to store one chunk of y, and one of a feature
_FACTORY_SECONDS_PER_POINT = 1e-5


@dataclass(frozen=True)
class Forecast:
    once: float
    """Seconds to read and sort the samples."""
    shared: float
    """Seconds of each replicate that all problems share. Splitting the problems repeats them."""
    own: float
    """The other seconds of each replicate."""
    memory: float

    def seconds(self, block: Block) -> float:
        return self.once + len(block.replicates) * (self.shared + self.own)


@lru_cache(maxsize=256)
def evaluation_seconds(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> float:
    """For one point on all of the problems. Expensive functions are left out: nothing is known of them."""
    return sum(
        count
        * (
            _FACTORY_SECONDS_PER_POINT
            if label in recipe.custom_problems
            else catalogue.seconds_per_point(label, dim)
        )
        for label, count in Counter(label for label, _ in problems).items()
        if not recipe.is_expensive(label)
    )


class _Kind(NamedTuple):
    """What decides the cost of a problem's features."""

    outputs: Outputs
    by_replicate: bool
    """Whether its sample is encoded anew for each replicate."""


@lru_cache(maxsize=256)
def _kinds(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> dict[_Kind, int]:
    """With the number of problems of each."""
    kinds = Counter[_Kind]()
    for label, count in Counter(label for label, _ in problems).items():
        variables = space.variables if (space := recipe.space(label, dim)) else ()
        is_grid = bool(variables) and all(variable.is_discrete for variable in variables)
        by_replicate = is_grid or any(variable.is_categorical for variable in variables)
        kinds[_Kind(recipe.outputs(label, dim), by_replicate)] += count
    return kinds


def further_outputs(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> int:
    """How many columns these problems have besides their y."""
    widths = ((kind.outputs.width, count) for kind, count in _kinds(recipe, problems, dim).items())
    return sum(width * count for width, count in widths if width > 1)


def bytes_of_y(recipe: Recipe, block: Block) -> int:
    """The part of its memory that grows with its problems."""
    further = further_outputs(recipe, block.problems, block.dim)
    return block.rows * (_BYTES_PER_Y * len(block.problems) + _BYTES_PER_OUTPUT * further)


@lru_cache(maxsize=256)
def _boxes(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> int:
    def box(label: str) -> Hashable:
        if (space := recipe.space(label, dim)) or recipe.scale_x != "none":
            return space
        return label if label in recipe.custom_problems else catalogue.bounds_of(label, dim).tobytes()

    return len(set(map(box, {label for label, _ in problems})))


@lru_cache(maxsize=1024)
def _feature_cost(
    recipe: Recipe, features: tuple[str, ...], rows: int, dim: int, together: int, kind: _Kind
) -> Cost:
    size, outputs = replicate_rows(recipe.scheme, rows, recipe.fraction), kind.outputs
    if not (names := [name for name in features if applies(recipe.selection.family_of[name], outputs)]):
        return Cost(0.0)
    selection = recipe.selection.only(names)
    cost = selection.cost(size, dim, together, kind.by_replicate)
    if any("constraints" in family.needs or family.of == VIOLATION for family in selection.families):
        per_y = cost.per_y + _CONSTRAINT_SECONDS * size * outputs.width
        return cost._replace(per_y=per_y, memory=cost.memory + _BYTES_PER_CONSTRAINT * size * outputs.width)
    return cost


def _block_cost(recipe: Recipe, block: Block, together: int) -> Cost:
    """`per_y` is that of all its problems together."""
    kinds = _kinds(recipe, block.problems, block.dim)
    costs = [_feature_cost(recipe, block.features, block.rows, block.dim, together, kind) for kind in kinds]
    per_y = sum(cost.per_y * count for cost, count in zip(costs, kinds.values(), strict=True))
    return Cost(*map(max, zip(*costs, strict=True)))._replace(per_y=per_y)


def batch_length(recipe: Recipe, block: Block) -> int:
    """How many of its replicates are computed together."""
    if not recipe.resamples:
        return 1
    return batch_borders(len(block.replicates), block.rows, block.dim, len(block.problems))[0][1]


def forecast(recipe: Recipe, block: Block) -> Forecast:
    rows, dim, count = block.rows, block.dim, len(block.problems)
    together = batch_length(recipe, block)
    cost, further = _block_cost(recipe, block, together), further_outputs(recipe, block.problems, dim)
    boxes = _boxes(recipe, block.problems, dim)
    loading = 5e-8 * rows * (count + boxes * dim) + 2e-8 * rows * further
    shared, own = (
        cost.per_design + boxes * (2e-4 / together + cost.per_box) + 3e-5 + 1e-8 * rows,
        cost.per_y,
    )
    if calls := calls_per_problem(recipe, block):
        own += calls * evaluation_seconds(recipe, block.problems, dim)
    if not recipe.resamples:
        design, ahead = DESIGNS[recipe.design], set(evaluated_ahead(recipe, block.problems))
        fresh = tuple(key for key in block.problems if key not in ahead)
        shared += 0 if design.expensive else design.seconds(rows, dim)
        own += loading + PROBLEM_SECONDS * count + rows * evaluation_seconds(recipe, fresh, dim)
    results = (
        30 * len(block.features) * min(90_000, count * len(block.replicates)) + 50 * together * count * dim
    )
    memory = (
        _IDLE_WORKER_BYTES
        + cost.memory
        + bytes_of_y(recipe, block)
        + rows * (8 * dim * (2 + boxes) + 2 * together)
        + results
    )
    return Forecast(0.02 + recipe.resamples * (loading + PROBLEM_SECONDS * count), shared, own, memory)
