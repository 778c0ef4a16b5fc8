"""An expensive function as evaluating families call it: through a journal, so that no call is repeated."""

from functools import partial

import numpy as np

from elahpc.engine.evaluation.evaluations import call_journalled, failure_records, outputs_of
from elahpc.problems.custom import CustomProblem
from elahpc.problems.definition import Evaluate
from elahpc.store.completion import journal
from elahpc.store.completion.further_journals import FamilyRun
from elahpc.store.folder import Store
from elahpc.study.blocks import Block
from elahpc.study.recipe import Recipe


def journalled_function(
    store: Store, recipe: Recipe, block: Block, run: str, label: str, family: str, number: int
) -> Evaluate:
    family_run = FamilyRun(label, block.dim, block.n, number, family)
    return partial(_evaluate, store, recipe.custom_problems[label], family_run, run)


def _evaluate(
    store: Store, problem: CustomProblem, family_run: FamilyRun, run: str, x: np.ndarray
) -> np.ndarray:
    records = journal.read([path := family_run.journal_of(store, x)])
    if points := {row: point for row, point in enumerate(x) if row not in records}:
        records |= call_journalled(store, problem, path, points, run)
    outputs = outputs_of(records, len(x), problem)
    if failures := failure_records(records, x, problem):
        journal.rewrite(family_run.failures_path(store), failures)
    return outputs
