"""How long this processor takes over a study's work, beside the one that the forecasts were made for.

Wider vectors speed up some steps and not others, so each step that matters to the study is timed by itself,
on a small piece of the cell where it takes longest.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from elahpc.errors import InputError
from elahpc.features.batch import Batch
from elahpc.features.constraints import Constraints
from elahpc.features.sample import Sample
from elahpc.features.selection import Selection
from elahpc.problems.catalogue import check_installed
from elahpc.problems.outputs import Outputs
from elahpc.sampling.designs import DESIGNS
from elahpc.sampling.schemes import batch_counts, replicate_rows
from elahpc.study.blocks import Block
from elahpc.study.costs import PROBLEM_SECONDS, batch_length, evaluation_seconds
from elahpc.study.feature_choice import applies
from elahpc.study.recipe import Recipe

_PROBE_SECONDS = 0.4
_LEAST_SHARE = 0.02  # of the study's time, for a step to be timed
_FEWEST_PER_DIM = 60  # rows; with fewer, fits are badly conditioned and take another path
_MOST_DIM_TO_EVALUATE = 100  # with more, merely making a rotated problem is slow


class _Step(NamedTuple):
    seconds: float
    """The forecast for all cells."""
    probe: Callable[[], float]
    """Gives the time taken over the forecast."""


def _timed(work: Callable[[], object]) -> float:
    work()  # it may compile
    started = time.process_time()
    work()
    return max(time.process_time() - started, 1e-6)


def _landscapes(x: np.ndarray, count: int) -> np.ndarray:
    """In turn smooth, rugged and heavy-tailed, since the depth of a tree depends on y."""
    turned = (x - 1) @ np.random.default_rng(0).normal(size=(x.shape[1], 4)) / np.sqrt(x.shape[1])
    bowl = np.mean((x - 1) ** 2, axis=1)
    kinds = np.array([bowl, bowl + np.sin(9 * turned).sum(axis=1), np.sum(turned**2, axis=1)])
    return kinds[np.arange(count) % 3]


def _family_seconds(recipe: Recipe, family: Selection, cell: Block) -> float:
    """For one batch of the cell's replicates."""
    rows = replicate_rows(recipe.scheme, cell.rows, recipe.fraction)
    cost = family.cost(rows, cell.dim, together := batch_length(recipe, cell))
    return together * (cost.per_y * len(cell.problems) + cost.per_box + cost.per_design)


def _smaller(cell: Block) -> Iterator[Block]:
    """Halves one thing at a time. First comes what changes the nature of the work least."""
    for rows, problems, replicates in ((20_000, 24, inf), (4_000, 6, inf), (0, 3, 128), (0, 1, 64)):
        while cell.rows > rows and cell.n >= 2 * _FEWEST_PER_DIM:
            yield (cell := replace(cell, n=cell.n // 2))
        while len(cell.problems) > problems:
            yield (cell := replace(cell, problems=cell.problems[: max(problems, len(cell.problems) // 2)]))
        while cell.stop > replicates:
            yield (cell := replace(cell, stop=cell.stop // 2))
    while cell.dim > 20:
        yield (cell := replace(cell, dim=cell.dim // 2))


def _made_up_sample(cell: Block, outputs: Outputs) -> Sample:
    """Each of its problems has these outputs. Objectives pull apart, and constraints are half-spaces."""
    generator, count = np.random.default_rng(0), len(cell.problems)
    x = generator.uniform(-5, 5, (cell.rows, cell.dim))
    y, slopes = _landscapes(x, count), x @ generator.normal(size=(cell.dim, outputs.width - 1))
    others, limits = np.split(slopes, [len(outputs.objectives) - 1], axis=1)
    objectives = tuple(np.column_stack([own, others]) for own in y) if outputs.has_several_objectives else ()
    constraints = (Constraints(limits),) * count if outputs.has_constraints else ()
    return Sample(x, y, np.full((cell.dim, 2), (-5.0, 5.0)), objectives=objectives, constraints=constraints)


def _probe_family(recipe: Recipe, family: Selection, whole: Block) -> float:
    kinds = (recipe.outputs(label, whole.dim) for label, _ in whole.problems)
    if not (having := [outputs for outputs in kinds if applies(family.families[0], outputs)]):
        return 1.0
    outputs = sorted(having, key=lambda own: own.width)[len(having) // 2]
    family = replace(family, objectives=outputs.objectives)
    whole = replace(whole, start=0, stop=batch_length(recipe, whole))
    for cell in chain([whole], _smaller(whole)):
        if _family_seconds(recipe, family, cell) <= _PROBE_SECONDS:
            break
    sample = _made_up_sample(cell, outputs)
    counts = batch_counts(recipe.scheme, cell.rows, cell.dim, recipe.seed, cell.replicates, recipe.fraction)
    taken = _timed(lambda: family.compute(Batch(sample, counts, cell.replicates)))
    return taken / _family_seconds(recipe, family, cell)


def _probe_design(recipe: Recipe, cell: Block) -> float:
    design = DESIGNS[recipe.design]
    while design.seconds(cell.rows, cell.dim) > _PROBE_SECONDS and cell.n > 1:
        cell = replace(cell, n=cell.n // 2)
    return _timed(lambda: recipe.draw(cell.dim, cell.n, 0)) / design.seconds(cell.rows, cell.dim)


def _probe_evaluation(recipe: Recipe, cell: Block) -> float:
    problems = tuple(key for key in cell.problems if key[0] not in recipe.custom_problems)
    problems = problems[:: 1 + len(problems) // 60]
    if not (per_row := evaluation_seconds(recipe, problems, cell.dim)) or cell.dim > _MOST_DIM_TO_EVALUATE:
        return 1.0
    try:
        for label, _ in problems:
            check_installed(label, recipe.data.get(label))
    except InputError:  # a suite that only the workers have
        return 1.0
    rows = min(cell.rows, 1 + int(_PROBE_SECONDS / per_row))
    unit = np.random.default_rng(0).random((rows, cell.dim))
    return _timed(lambda: recipe.evaluate(problems, unit)) / (
        per_row * rows + PROBLEM_SECONDS * len(problems)
    )


def _steps(recipe: Recipe, cells: Sequence[Block]) -> Iterator[_Step]:
    def step(seconds: Callable[[Block], float], probe: Callable[[Block], float]) -> _Step:
        return _Step(sum(map(seconds, cells)), partial(probe, max(cells, key=seconds)))

    def draws(cell: Block) -> int:
        return len(recipe.draws(cell.replicates))

    def in_all_batches(family: Selection, cell: Block) -> float:
        return _family_seconds(recipe, family, cell) * len(cell.replicates) / batch_length(recipe, cell)

    design = DESIGNS[recipe.design]
    yield step(lambda cell: draws(cell) * design.seconds(cell.rows, cell.dim), partial(_probe_design, recipe))
    yield step(
        lambda cell: draws(cell) * cell.rows * evaluation_seconds(recipe, cell.problems, cell.dim),
        partial(_probe_evaluation, recipe),
    )
    for family in recipe.selection.by_family():
        # A user's own feature has been timed here already, and an evaluating family would need calls.
        can_be_timed = family.is_built_in(family.names[0]) and not family.calls_function
        probe = partial(_probe_family, recipe, family) if can_be_timed else (lambda cell: 1.0)
        yield step(partial(in_all_batches, family), probe)


def slowness(recipe: Recipe, cells: Sequence[Block]) -> float:
    """The factor on the forecast of time. It takes a few seconds, and calls no problem of the user's."""
    steps = list(_steps(recipe, cells))
    steps = [step for step in steps if step.seconds >= _LEAST_SHARE * sum(step.seconds for step in steps)]
    with threadpool_limits(1), np.errstate(all="ignore"):
        return float(np.average([step.probe() for step in steps], weights=[step.seconds for step in steps]))
