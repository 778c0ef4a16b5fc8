"""Some features of some families, and computing them on a batch."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elahpc.features.batch import Batch
from elahpc.features.custom import CustomFeature
from elahpc.features.evaluating.evaluating_family import Calls, EvaluatingFamily
from elahpc.features.family import (
    RANK,
    VIOLATION,
    BatchFamily,
    Cost,
    Family,
    Feature,
    Outcome,
    ReplicateFamily,
)
from elahpc.features.reasons import Reason
from elahpc.features.targets import Target, is_ready, views

_OWN_SAMPLE_SECONDS = 3e-4, 4e-8  # to make one: for each, and for each value of X


class Vectors(NamedTuple):
    """Values and their `Reason` codes, features first, and what users' features raised, by name."""

    values: np.ndarray
    reasons: np.ndarray
    messages: dict[str, str]


@dataclass(frozen=True)
class Selection:
    """Features by the names that results give them, with their family's `ending`."""

    names: tuple[str, ...] = ()
    families: tuple[Family, ...] = ()
    """The family of each name."""
    objectives: tuple[str, ...] = ()
    """The names of the objectives, in the order of their columns."""

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels with every task, so it leaves its caches behind."""
        return Selection, (self.names, self.families, self.objectives)

    @cached_property
    def family_of(self) -> dict[str, Family]:
        return dict(zip(self.names, self.families, strict=True))

    @cached_property
    def features(self) -> dict[str, Feature]:
        declared = {
            feature.name + family.ending: feature
            for family, rows in self._work
            for feature in family.features()
            if feature.name in rows
        }
        return {name: declared[name] for name in self.names}

    @cached_property
    def _work(self) -> list[tuple[Family, dict[str, int]]]:
        """Each family once, with the row in `Vectors` of each feature that is wanted from it."""
        work: list[tuple[Family, dict[str, int]]] = []
        for row, (name, family) in enumerate(self.family_of.items()):
            # Compared, not hashed: a user's callable may have no hash.
            rows = next((rows for other, rows in work if other is family or other == family), None)
            if rows is None:
                work.append((family, rows := {}))
            rows[name.removesuffix(family.ending)] = row
        return work

    def is_built_in(self, name: str) -> bool:
        return not isinstance(self.family_of[name], CustomFeature)

    def only(self, names: Sequence[str]) -> "Selection":
        return Selection(tuple(names), tuple(self.family_of[name] for name in names), self.objectives)

    def for_sample(self, rows: int, dim: int, with_result: int | None = None) -> "Selection":
        """See `Family.for_sample`. Features of y see only the rows `with_result`, by default all."""
        fixed = {
            row: settled
            for family, own in self._work
            for settled in [family.for_sample(rows if family.of == VIOLATION else with_result or rows, dim)]
            for row in own.values()
        }
        return replace(self, families=tuple(fixed[row] for row in range(len(self.names))))

    def by_family(self) -> list["Selection"]:
        return [self.only([self.names[row] for row in rows.values()]) for _, rows in self._work]

    def calls(self, rows: int, dim: int) -> Calls:
        """Of the function, for one vector."""
        own = [f.planned_calls(rows, dim) for f, _ in self._work if isinstance(f, EvaluatingFamily)]
        return Calls(sum(calls.least for calls in own), sum(calls.expected for calls in own))

    @cached_property
    def calls_function(self) -> bool:
        return any(isinstance(family, EvaluatingFamily) for family, _ in self._work)

    def cost(self, rows: int, dim: int, together: int = 1, by_replicate: bool = False) -> Cost:
        """For each replicate of `rows`, in a batch of `together`.

        `by_replicate` says that the sample `needs_encoding`, so that no work is shared.
        """
        costs = []
        for family, names in self._work:
            if by_replicate or family.of in (RANK, VIOLATION):
                alone = family.cost(rows, dim, names, 1)
                making = _OWN_SAMPLE_SECONDS[0] + _OWN_SAMPLE_SECONDS[1] * rows * dim
                costs.append(Cost(sum(alone[:3]) + making, memory=alone.memory))
            else:
                costs.append(family.cost(rows, dim, names, together))
        return Cost(*np.sum(costs, axis=0).tolist())

    def compute(self, batch: Batch, advance: Callable[[int], None] = lambda replicates: None) -> Vectors:
        """Arrays of shape (features, problems, replicates). `advance` is told of the progress."""
        return self.compute_together([batch], advance)[0]

    def compute_together(
        self, batches: Sequence[Batch], advance: Callable[[int], None] = lambda replicates: None
    ) -> list[Vectors]:
        """The same replicates of several samples. Those with one and the same `unit` share the work on it."""
        if all(is_ready(batch.sample) for batch in batches) and not any(f.of for f, _ in self._work):
            return self.as_they_are(batches, advance)
        results = [self._through_views(batch) for batch in batches]
        advance(len(batches[0].counts))
        return results

    @cached_property
    def _by_target(self) -> dict[Target, tuple[list[int], "Selection"]]:
        """The rows in `Vectors` of each target's features, and their selection."""
        found: dict[Target, list[int]] = defaultdict(list)
        for family, rows in self._work:
            found[Target.for_family(family, self.objectives)] += rows.values()
        return {key: (rows, self.only([self.names[row] for row in rows])) for key, rows in found.items()}

    def _through_views(self, batch: Batch) -> Vectors:
        shape = (len(self.names), *batch.shape[::-1])
        vectors = Vectors(np.full(shape, np.nan), np.zeros(shape, dtype=np.uint8), {})
        for target, (rows, part) in self._by_target.items():
            for view in views(batch, target):
                at = np.ix_(np.array(rows), view.problems, view.replicates)
                if isinstance(view.batch, Reason):
                    vectors.reasons[at] = view.batch
                    continue
                vectors.values[at], vectors.reasons[at], messages = part.as_they_are([view.batch])[0]
                vectors.messages.update(messages)
        return vectors

    def as_they_are(
        self, batches: Sequence[Batch], advance: Callable[[int], None] = lambda replicates: None
    ) -> list[Vectors]:
        """`compute_together` for samples that are `is_ready`, with their y whatever a family is `of`."""
        results = [self._in_batches(batch) for batch in batches]
        singly = [(family, rows) for family, rows in self._work if isinstance(family, ReplicateFamily)]
        between_replicates: dict[int, dict[Hashable, Any]] = defaultdict(dict)
        for index in range(len(batches[0].counts)):
            between_cubes: dict[int, dict[Hashable, Any]] = defaultdict(dict)
            for batch, vectors in zip(batches, results, strict=True) if singly else ():
                design = id(batch.sample if batch.sample.unit is None else batch.sample.unit)
                replicate = replace(
                    batch.replicate(index),
                    between_cubes=between_cubes[design],
                    between_replicates=between_replicates[design],
                )
                for family, rows in singly if replicate.size >= 2 else ():
                    self._note(vectors, family.compute(replicate, rows), rows, (index,))
            advance(1)
        for batch, vectors in zip(batches, results, strict=True):
            if len(batch.sample.x) and len(problems := batch.sample.overflowing_y):
                uses_y = [
                    self.is_built_in(name) and self.features[name].uses_size_of_y for name in self.names
                ]
                at = np.ix_(np.flatnonzero(uses_y), np.flatnonzero(batch.sizes >= 2), problems)
                vectors.values[at], vectors.reasons[at] = np.nan, Reason.OVERFLOW
        return [Vectors(values.mT, reasons.mT, messages) for values, reasons, messages in results]

    def _in_batches(self, batch: Batch) -> Vectors:
        """Arrays of shape (features, replicates, problems), with the features of every `BatchFamily`."""
        shape = (len(self.names), *batch.shape)
        vectors = Vectors(np.full(shape, np.nan), np.full(shape, Reason.TOO_FEW_ROWS, dtype=np.uint8), {})
        usable = np.flatnonzero(batch.sizes >= 2)
        # A copy, so that its caches end with this call
        batch = replace(batch) if len(usable) == len(batch.counts) else batch.only(usable)
        work = [
            (family, rows) for family, rows in self._work if isinstance(family, BatchFamily) and len(usable)
        ]
        for family, rows in work:
            self._note(vectors, family.compute(batch, rows), rows, (usable,))
        for index, problems, stray in batch.strays():
            for family, rows in work:
                self._note(vectors, family.compute(stray, rows), rows, np.ix_(usable[[index]], problems))
        return vectors

    def _note(
        self, vectors: Vectors, outcomes: Mapping[str, Outcome], rows: dict[str, int], at: tuple
    ) -> None:
        for name, row in rows.items():
            vectors.values[row][at], vectors.reasons[row][at], message = outcomes[name]
            if message:
                vectors.messages[self.names[row]] = message
