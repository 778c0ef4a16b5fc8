"""The one pure function behind local runs, clusters and the lazy dataset."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from elahpc.features.sample import Replicate, Sample
from elahpc.features.selection import Vectors
from elahpc.sampling.designs import to_bounds
from elahpc.sampling.schemes import replicate_counts
from elahpc.study.blocks import ESTIMATE, Block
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
    groups = []
    for indices in alike.values():
        valid, bounds = finite[indices[0]], evaluated.bounds[indices[0]]
        unit = evaluated.unit if valid.all() else evaluated.unit[valid]
        y = evaluated.y[indices] if valid.all() else evaluated.y[indices].compress(valid, axis=1)
        y *= signs[indices, None]
        is_cube = np.ptp(bounds[:, 1] - bounds[:, 0]) == 0
        groups.append(
            _Group(indices, valid, Sample(to_bounds(unit, bounds), y, bounds, unit if is_cube else None))
        )
    return groups


def compute_block(recipe: Recipe, block: Block, load: Callable[[int], Evaluated]) -> Vectors:
    """Arrays (features, problems, replicates). `load(draw)` gives the block's problems on a design."""
    selection = recipe.selection.only(block.features)
    shape = (len(block.features), len(block.problems), len(block.replicates))
    vectors = Vectors(np.empty(shape), np.empty(shape, dtype=np.uint8), {})
    signs = np.array([recipe.sign(label) for label, _ in block.problems])
    groups: list[_Group] = []
    for column, number in enumerate(block.replicates):
        if not (groups and recipe.resamples):
            groups = _groups(load(0 if recipe.resamples else number), signs)
        if number == ESTIMATE:
            counts = np.ones(block.rows, dtype=np.int64)
        else:
            counts = replicate_counts(
                recipe.scheme, block.rows, block.dim, recipe.seed, number, recipe.fraction
            )
        between_cubes: dict[bytes, dict[Hashable, Any]] = {}
        for indices, valid, sample in groups:
            shared = {} if sample.unit is None else between_cubes.setdefault(valid.tobytes(), {})
            found = selection.compute(
                Replicate(sample, counts[valid], recipe.seed, number, recipe.scale_y, shared)
            )
            vectors.values[:, indices, column], vectors.reasons[:, indices, column] = (
                found.values,
                found.reasons,
            )
            vectors.messages.update(found.messages)
    return vectors
