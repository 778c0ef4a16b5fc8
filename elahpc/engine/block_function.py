"""The one pure function behind local runs, clusters and the lazy dataset."""

from collections.abc import Callable, Iterator

import numpy as np

from elahpc.features.batch import Batch, batch_borders
from elahpc.features.selection import Vectors
from elahpc.sampling.schemes import batch_counts
from elahpc.study.blocks import Block
from elahpc.study.feature_choice import for_objectives
from elahpc.study.further_calls import Journalled, block_budget, functions_of
from elahpc.study.recipe import Evaluated, Recipe
from elahpc.study.samples import Group, groups_of


def _batches(
    recipe: Recipe,
    block: Block,
    kinds: list[list[int]],
    load: Callable[[int], Evaluated],
    journalled: Journalled | None,
) -> Iterator[tuple[range, list[list[Group]]]]:
    """The replicates that are computed together, with the samples of each kind of problem."""
    budget = block_budget(recipe, block)

    def samples(draw: int) -> list[list[Group]]:
        evaluated, functions = load(draw), []
        if recipe.selection.calls_function:
            functions = functions_of(recipe, block.problems, evaluated.bounds, budget, journalled)
        return [groups_of(recipe, block.problems, evaluated, indices, functions) for indices in kinds]

    if not recipe.resamples:
        yield from ((range(number, number + 1), samples(number)) for number in block.replicates)
        return
    by_kind = samples(0)
    # A group that lacks some rows needs counts of its own.
    rows = block.rows + sum(len(g.sample.x) for groups in by_kind for g in groups if not g.valid.all())
    for start, stop in batch_borders(len(block.replicates), rows, block.dim, len(block.problems)):
        yield block.replicates[start:stop], by_kind


def compute_block(
    recipe: Recipe, block: Block, load: Callable[[int], Evaluated], journalled: Journalled | None = None
) -> Vectors:
    """Arrays (features, problems, replicates). `load(draw)` gives the block's problems on a design."""
    shape = (len(block.features), len(block.problems), len(block.replicates))
    vectors = Vectors(np.full(shape, np.nan), np.empty(shape, dtype=np.uint8), {})
    kinds: dict[tuple[str, ...], list[int]] = {}
    for index, (label, _) in enumerate(block.problems):
        kinds.setdefault(recipe.outputs(label, block.dim).objectives, []).append(index)
    selections = []
    for objectives, indices in kinds.items():
        selection, reasons = for_objectives(recipe.selection.only(block.features), objectives)
        vectors.reasons[:, indices] = reasons[:, None, None]
        selections.append(
            (selection.for_sample(block.rows, block.dim), np.flatnonzero(reasons == 0)[:, None])
        )
    settings = recipe.seed, recipe.scale_y
    for numbers, by_kind in _batches(recipe, block, list(kinds.values()), load, journalled):
        counts = batch_counts(recipe.scheme, block.rows, block.dim, recipe.seed, numbers, recipe.fraction)
        columns = slice(numbers.start - block.start, numbers.stop - block.start)
        for (selection, features), groups in zip(selections, by_kind, strict=True):
            batches = [
                Batch(sample, counts if valid.all() else counts.compress(valid, axis=1), numbers, *settings)
                for _, valid, sample in groups
            ]
            for group, found in zip(groups, selection.compute_together(batches), strict=True):
                vectors.values[features, group.indices, columns] = found.values
                vectors.reasons[features, group.indices, columns] = found.reasons
                vectors.messages.update(found.messages)
    return vectors
