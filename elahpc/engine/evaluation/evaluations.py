"""Evaluating a user's expensive function: spread over the workers, journalled, and never repeated."""

import shutil
import signal
import time
from pathlib import Path
from typing import Any

import numpy as np

from elahpc.engine.evaluation.caller import BUSY
from elahpc.engine.evaluation.child import Child
from elahpc.errors import RunError, Waiting
from elahpc.problems.custom import CustomProblem
from elahpc.store.completion import journal
from elahpc.store.completion.calls import journal_folder, journalled, y_chunk_of
from elahpc.store.designs import load_design
from elahpc.store.folder import Store
from elahpc.study.inputs import Draw
from elahpc.study.recipe import Recipe, points_of

_OUTSIDE_SIGNALS = (-signal.SIGTERM, -getattr(signal, "SIGHUP", signal.SIGTERM))

# On a worker: the run that may make calls for each store, and the store and run of each call in flight
_current_runs: dict[Path, str] = {}
_in_flight: dict[Child, tuple[Path, str]] = {}


def row_ranges(store: Store, problem: CustomProblem, draw: Draw) -> list[range]:
    """The rows of each task. They do not depend on the workers, so that a resume meets the same journals."""
    rows = draw.dim * draw.n
    step = max(32 if problem.signature.batch else 1, -(-rows // (1024 if store.resamples else 32)))
    return [range(start, min(rows, start + step)) for start in range(0, rows, step)]


def set_current_run(store: Path, run: str) -> None:
    """On a worker: end the calls that other runs are making for this store, and let them begin no more.

    Dask cannot stop a task that has begun, and the workers of a user's cluster outlive an interrupted run.
    """
    _current_runs[store] = run
    for child, (path, owner) in list(_in_flight.items()):
        if path == store and owner != run:
            child.kill()


def evaluate_rows(
    store: Store, recipe: Recipe, label: str, draw: Draw, row_range: range, rows: list[int], run: str
) -> list[journal.Call]:
    """Call the function on those of `rows` that the journal of `row_range` lacks. Returns their records."""
    if y_chunk_of(store, label, draw).marker_path.exists():
        return []
    problem = recipe.custom_problems[label]
    path = journal_folder(store, label, draw) / f"{row_range.start}.jsonl"
    x = points_of(
        load_design(store, recipe, draw)[rows], problem.bounds_at(draw.dim), problem.signature.space
    )
    return list(call_journalled(store, problem, path, dict(zip(rows, x, strict=True)), run).values())


def call_journalled(
    store: Store, problem: CustomProblem, path: Path, points: dict[int, np.ndarray], run: str
) -> dict[int, journal.Call]:
    """The records of these points, by row, once the journal at `path` has one for each."""
    together, excused, token = problem.signature.batch, set(), f"{run}{problem.name}"
    while True:
        child = Child.take(token, problem)
        request = (path, run, points, together and len(points) > 1)
        answer, called = _send_request(child, request, problem.timeout, store.path, run)
        if answer is None or answer == BUSY:
            child.keep(token)
            if answer is None:
                return {row: record for row, record in journal.read([path]).items() if row in points}
            raise Waiting(
                f"waiting for a call of {problem.name!r} that an earlier worker began: its process still "
                f"locks a journal in {path.parent}. If it hangs, end that process, "
                "`python -m elahpc.engine.evaluation.caller`"
            )
        child.close()
        if isinstance(answer, OSError):
            raise answer
        message, status = child.cause_of_death(), child.process.returncode
        if child.overdue is not None:
            message = f"timed out after {problem.timeout:g} s"
            called = called if called == child.overdue else []  # else it returned just in time
        elif status in (*_OUTSIDE_SIGNALS, -9):
            time.sleep(2)  # if the whole job is being killed, this worker dies too and records no failure
        if status in _OUTSIDE_SIGNALS and tuple(called) not in excused:
            excused.add(tuple(called))
        elif len(called) > 1:
            together = False
        elif called and called[0] not in journal.settled(path, run):
            seconds = problem.timeout if child.overdue else 0.0
            journal.append(path, [{"row": called[0], "message": message, "run": run, "seconds": seconds}])


def _send_request(
    child: Child, request: Any, timeout: float | None, store: Path, run: str
) -> tuple[Any, list[int]]:
    """The child's last answer to a request, and the rows of the last call that it began."""
    answer, called = False, list[int]()
    _in_flight[child] = (store, run)
    try:
        if _current_runs.get(store, run) == run:
            child.send(request)
            answer = child.receive()
        while isinstance(answer, list):
            answer = child.receive_within(timeout, called := answer)
    finally:
        del _in_flight[child]
    if _current_runs.get(store, run) != run:
        child.close()
        raise RunError("the run that asked for these calls has ended")
    return answer, called


def outputs_of(records: dict[int, journal.Call], rows: int, problem: CustomProblem) -> np.ndarray:
    """(rows, outputs), with NaN where a call failed."""
    if len(records) < rows:
        raise RunError(f"saved evaluations of {problem.name!r} have vanished from the store; run again")
    outputs = np.empty((rows, problem.signature.outputs.width))
    for row in range(rows):
        outputs[row] = np.array(records[row].get("y"), dtype=np.float64)  # None becomes NaN
    return outputs


def failure_records(
    records: dict[int, journal.Call], x: np.ndarray, problem: CustomProblem
) -> list[journal.Call]:
    """The row, the point and the message of each call that failed."""
    failed, space = [row for row in range(len(x)) if "message" in records[row]], problem.signature.space
    points = x[failed].tolist() if space is None else space.points(x[failed])
    return [
        {"row": row, "x": point, "message": records[row]["message"]}
        for row, point in zip(failed, points, strict=True)
    ]


def collect(store: Store, recipe: Recipe, label: str, draw: Draw) -> None:
    """Move a whole sample from its journals into the store."""
    if not (y_chunk := y_chunk_of(store, label, draw)).marker_path.exists():
        unit, problem, key = load_design(store, recipe, draw), recipe.custom_problems[label], (label, 1)
        records, bounds = journalled(store, label, draw), problem.bounds_at(draw.dim)
        outputs = outputs_of(records, len(unit), problem)
        lost = failure_records(records, points_of(unit, bounds, problem.signature.space), problem)
        y_chunk.save([key], recipe.evaluate([key], unit, {key: (outputs, bounds)}), lost)
    shutil.rmtree(journal_folder(store, label, draw), ignore_errors=True)
