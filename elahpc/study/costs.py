"""The forecast of a block's time and memory.

Seconds are those of one core of an AMD Zen 3. `speed` says how another processor compares.
"""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from elahpc.features.batch import batch_borders
from elahpc.features.family import Cost
from elahpc.problems import catalogue
from elahpc.sampling.designs import DESIGNS
from elahpc.sampling.schemes import replicate_rows
from elahpc.study.blocks import Block, Key
from elahpc.study.inputs import evaluated_ahead
from elahpc.study.recipe import Recipe

_IDLE_WORKER_BYTES = 4.5e8
BYTES_PER_Y = 36  # y as read and as grouped, its order, and its standard scores or a replicate's share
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


@lru_cache(maxsize=256)
def _boxes(recipe: Recipe, problems: tuple[Key, ...], dim: int) -> int:
    labels = {label for label, _ in problems}
    return len(
        {
            label if label in recipe.custom_problems else catalogue.bounds_of(label, dim).tobytes()
            for label in labels
        }
    )


@lru_cache(maxsize=1024)
def _feature_cost(recipe: Recipe, features: tuple[str, ...], rows: int, dim: int, together: int) -> Cost:
    size = replicate_rows(recipe.scheme, rows, recipe.fraction)
    return recipe.selection.only(features).cost(size, dim, together)


def batch_length(recipe: Recipe, block: Block) -> int:
    """How many of its replicates are computed together."""
    if not recipe.resamples:
        return 1
    return batch_borders(len(block.replicates), block.rows, block.dim, len(block.problems))[0][1]


def forecast(recipe: Recipe, block: Block) -> Forecast:
    rows, dim, count = block.rows, block.dim, len(block.problems)
    together = batch_length(recipe, block)
    cost = _feature_cost(recipe, block.features, rows, dim, together)
    boxes = _boxes(recipe, block.problems, dim)
    loading = 5e-8 * rows * (count + boxes * dim)
    shared, own = (
        cost.per_design + boxes * (2e-4 / together + cost.per_box) + 3e-5 + 1e-8 * rows,
        count * cost.per_y,
    )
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
        + rows * (BYTES_PER_Y * count + 8 * dim * (2 + boxes) + 2 * together)
        + results
    )
    return Forecast(0.02 + recipe.resamples * (loading + PROBLEM_SECONDS * count), shared, own, memory)
