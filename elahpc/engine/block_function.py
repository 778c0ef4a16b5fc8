"""The one pure function behind local runs, clusters and the lazy dataset."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from elahpc.features.batch import Batch, batch_borders
from elahpc.features.sample import Sample
from elahpc.features.selection import Vectors
from elahpc.sampling.designs import to_bounds
from elahpc.sampling.schemes import batch_counts
from elahpc.study.blocks import Block
from elahpc.study.recipe import Evaluated, Recipe


class _Group(NamedTuple):
    """Problems that have the same bounds and the same valid rows, and so share all work on X."""

    indices: list[int]
    valid: np.ndarray
    sample: Sample


def _groups(evaluated: Evaluated, signs: np.ndarray) -> list[_Group]:
    finite = np.isfinite(evaluated.y)
    alike: dict[tuple[bytes, bytes], list[int]] = {}
    for index, bounds in enumerate(evaluated.bounds):
        alike.setdefault((bounds.tobytes(), finite[index].tobytes()), []).append(index)
    groups, units = [], dict[bytes, np.ndarray]()
    for (_, same_rows), indices in alike.items():
        valid, bounds = finite[indices[0]], evaluated.bounds[indices[0]]
        unit = units.setdefault(same_rows, evaluated.unit if valid.all() else evaluated.unit[valid])
        y = evaluated.y[indices] if valid.all() else evaluated.y[indices].compress(valid, axis=1)
        y *= signs[indices, None]
        is_cube = np.ptp(bounds[:, 1] - bounds[:, 0]) == 0
        groups.append(
            _Group(indices, valid, Sample(to_bounds(unit, bounds), y, bounds, unit if is_cube else None))
        )
    return groups


def _batches(
    recipe: Recipe, block: Block, groups_of: Callable[[int], list[_Group]]
) -> Iterator[tuple[range, list[_Group]]]:
    """The replicates that are computed together, with the samples that they are taken from."""
    if not recipe.resamples:
        yield from ((range(number, number + 1), groups_of(number)) for number in block.replicates)
        return
    groups = groups_of(0)
    # A group that lacks some rows needs counts of its own.
    rows = block.rows + sum(len(sample.x) for _, valid, sample in groups if not valid.all())
    for start, stop in batch_borders(len(block.replicates), rows, block.dim, len(block.problems)):
        yield block.replicates[start:stop], groups


def compute_block(recipe: Recipe, block: Block, load: Callable[[int], Evaluated]) -> Vectors:
    """Arrays (features, problems, replicates). `load(draw)` gives the block's problems on a design."""
    selection = recipe.selection.only(block.features)
    shape = (len(block.features), len(block.problems), len(block.replicates))
    vectors = Vectors(np.empty(shape), np.empty(shape, dtype=np.uint8), {})
    signs = np.array([recipe.sign(label) for label, _ in block.problems])
    settings = recipe.seed, recipe.scale_y
    for numbers, groups in _batches(recipe, block, lambda draw: _groups(load(draw), signs)):
        counts = batch_counts(recipe.scheme, block.rows, block.dim, recipe.seed, numbers, recipe.fraction)
        batches = [
            Batch(sample, counts if valid.all() else counts.compress(valid, axis=1), numbers, *settings)
            for _, valid, sample in groups
        ]
        columns = slice(numbers.start - block.start, numbers.stop - block.start)
        for group, found in zip(groups, selection.compute_together(batches), strict=True):
            vectors.values[:, group.indices, columns] = found.values
            vectors.reasons[:, group.indices, columns] = found.reasons
            vectors.messages.update(found.messages)
    return vectors
