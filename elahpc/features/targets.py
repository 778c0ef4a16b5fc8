"""What stands in y's place, and the samples that have to be made anew for each replicate and problem.

The dominance rank, the violation and the codes of categorical variables all depend on which rows are present.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.family import RANK, VIOLATION, Family
from elahpc.features.mixed_variables import with_codes
from elahpc.features.reasons import Reason
from elahpc.features.sample import Sample
from elahpc.features.shared import MAX_PAIRWISE_ROWS
from elahpc.kernels.pareto.dominance import dominance_ranks
from elahpc.sampling.seeds import stream


class Target(NamedTuple):
    of: str | int = ""
    """Empty for y; RANK; VIOLATION; or the position of an objective."""
    is_read: bool = True
    """False if the features do not describe it, so that it serves only for the codes."""
    keeps_all_rows: bool = False
    """Whether rows without a result stay."""

    @classmethod
    def for_family(cls, family: Family, objectives: tuple[str, ...]) -> "Target":
        if not family.describes_y:
            return cls(is_read=False, keeps_all_rows="objectives" not in family.needs)
        return cls(objectives.index(family.of) if family.of in objectives else family.of)


class View(NamedTuple):
    """Some replicates and problems of a batch, as a family is to see them, or why it cannot."""

    replicates: np.ndarray
    problems: np.ndarray
    batch: Batch | Reason


def is_ready(sample: Sample) -> bool:
    """Whether families of y can take the sample as it is."""
    return not sample.needs_encoding and not (sample.constraints and np.isnan(sample.y).any())


def views(batch: Batch, target: Target) -> Iterator[View]:
    """Every replicate and problem once. The problems that need no sample of their own stay together."""
    if target.of != "":
        flags = [own[target.of :] if isinstance(target.of, int) else () for own in batch.sample.maximized]
        batch = replace(batch, sample=replace(batch.sample, maximized=tuple(flags)))
    sample, everywhere = batch.sample, np.arange(len(batch.counts))
    together: dict[int, np.ndarray] = {}
    for problem in range(len(sample.y)):
        if reason := _lacking(sample, problem, target):
            yield View(everywhere, np.array([problem]), reason)
            continue
        y, objectives = sample.y[problem], sample.objectives_of(problem)
        if isinstance(target.of, int) and objectives is not None:
            y = objectives[:, target.of]
        usable = ~np.isnan(sample.y[problem]) | target.keeps_all_rows | (target.of == VIOLATION)
        if usable.all() and not sample.needs_encoding and target.of not in (RANK, VIOLATION):
            together[problem] = y
            continue
        for index in everywhere.tolist():
            yield View(np.array([index]), np.array([problem]), _own(batch, index, problem, target, y, usable))
    if together:
        problems = np.array(list(together))
        shared = replace(sample.of_problems(problems), y=np.array(list(together.values())))
        yield View(everywhere, problems, replace(batch, sample=shared))


def _lacking(sample: Sample, problem: int, target: Target) -> Reason:
    objectives = sample.objectives_of(problem)
    if target.of == VIOLATION and sample.constraints_of(problem) is None:
        return Reason.NO_CONSTRAINTS
    if target.of == RANK and objectives is None:
        return Reason.NO_OBJECTIVES
    if isinstance(target.of, int) and target.of >= (1 if objectives is None else objectives.shape[1]):
        return Reason.NO_OBJECTIVES
    return Reason.NONE


def _own(
    batch: Batch, index: int, problem: int, target: Target, y: np.ndarray, usable: np.ndarray
) -> Batch | Reason:
    """One replicate of one problem, on its own rows."""
    sample = replace(batch.sample.of_problems(np.array([problem])), y=y[None])
    rows = np.flatnonzero(usable & (batch.counts[index] > 0))
    if batch.counts[index, rows].sum() < 2:
        return Reason.TOO_FEW_ROWS
    if sample.mixed is not None and not sample.mixed.has_real:
        rows = _shuffled(sample, rows, batch.seed, batch.numbers[index])
    sample, counts = sample.of_rows(rows), batch.counts[index, rows]
    objectives, constraints, y = sample.objectives_of(0), sample.constraints_of(0), sample.y[0]
    if constraints is not None and (target.of == VIOLATION or np.isnan(y).any()):
        y = constraints.take(np.arange(len(rows)).repeat(counts)).violation()[counts.cumsum(dtype=int) - 1]
    elif objectives is not None and (target.of == RANK or not target.is_read):
        if len(rows) > MAX_PAIRWISE_ROWS:
            return Reason.TOO_MANY_ROWS
        y = dominance_ranks(objectives).astype(np.float64)
    if sample.mixed is not None:
        x = with_codes(sample.mixed, sample.x, y, counts)
        sample = replace(sample, x=x, mixed=replace(sample.mixed, is_encoded=True))
    sample = replace(sample, y=y[None]) if target.is_read else sample
    return replace(batch, sample=sample, counts=counts[None], numbers=[batch.numbers[index]])


def _shuffled(sample: Sample, rows: np.ndarray, seed: int, number: int) -> np.ndarray:
    """On a grid many distances tie, and the earlier row counts as nearer. This keeps the given order out."""
    assert sample.mixed is not None
    constraints = sample.constraints_of(0)
    parts = (sample.mixed.numbers, sample.y.T, sample.objectives_of(0), constraints and constraints.values)
    keys = np.hstack([part[rows] for part in parts if part is not None])
    in_order = rows[np.lexsort(keys.T[::-1])]
    return stream(seed, "order", sample.x.shape[1], len(rows), number).permutation(in_order)
