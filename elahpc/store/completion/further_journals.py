"""Where the calls lie that evaluating families make of an expensive function.

Each run of a family has a folder, and each batch of points a journal there, named by a hash of the points. A
run that is repeated therefore finds the y of just the points that it asks for. The journals are kept, so that
more features of the family, or a repair, need no call.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elahpc.store.completion import journal
from elahpc.store.folder import Store, cell_name

_FAILED = "failed.jsonl"


class FamilyRun(NamedTuple):
    label: str
    dim: int
    n: int
    replicate: int
    family: str

    def folder(self, store: Store) -> Path:
        function = str(store.chunking.functions.index(self.label))
        own = f"{cell_name(self.dim, self.n)}_{self.replicate}_{self.family}_calls"
        return store.progress / "further" / function / own

    def journal_of(self, store: Store, points: np.ndarray) -> Path:
        return self.folder(store) / f"{hashlib.sha256(points.astype('<f8').tobytes()).hexdigest()[:24]}.jsonl"

    def failures_path(self, store: Store) -> Path:
        """Lists the calls that ended the run, with their points, so that no journal need be searched."""
        return self.folder(store) / _FAILED


def failed_runs(store: Store) -> Iterator[tuple[FamilyRun, list[journal.Call]]]:
    for path in sorted(store.progress.glob(f"further/[0-9]*/*/{_FAILED}")):
        if match := re.fullmatch(r"dim(\d+)_n(\d+)_(-?\d+)_(.+)_calls", path.parent.name):
            label = store.chunking.functions[int(path.parents[1].name)]
            run = FamilyRun(label, int(match[1]), int(match[2]), int(match[3]), match[4])
            yield run, list(journal.read([path]).values())


def without_failures(store: Store, run: FamilyRun) -> dict[Path, list[journal.Call]]:
    """The other records of each of the run's journals that has a failed call."""
    paths = set(run.folder(store).glob("*.jsonl")) - {run.failures_path(store)}
    journals = {path: list(journal.read([path]).values()) for path in paths}
    return {
        path: kept for path, calls in journals.items() if (kept := [c for c in calls if "y" in c]) != calls
    }
