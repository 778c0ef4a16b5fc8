"""The child process that calls a user's function, so that a crash takes only this process with it.

It reads pickles from its worker: the problem, then requests (journal, run, points, together). Before each
call it answers with the rows concerned, and after a request with None, or with BUSY if another process holds
the journal. If the worker is gone, that answer fails, so no other call begins. The `guard` ends one
that hangs.
"""

import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import locket
import numpy as np

from elahpc.problems.calling import Signature
from elahpc.store.completion import journal
from elahpc.store.disk import locked
from elahpc.user_code import describe

BUSY = "busy"
_LOCK_SECONDS = 3.0  # a lost worker's child is gone by then


def _records(
    function: Callable[..., Any], signature: Signature, rows: list[int], x: np.ndarray
) -> list[journal.Call]:
    """The journal's records of one call. A failed batch gives none: its rows are then called one by one."""
    try:
        values = signature.call(function, x)
    except (Exception, SystemExit) as error:
        frames = error.__traceback__.tb_next.tb_next  # type: ignore[union-attr]
        trace = "".join(traceback.format_exception(type(error), error, frames))
        return [] if len(rows) > 1 else [{"row": rows[0], "message": describe(error), "traceback": trace}]
    return [
        journal.success(row, own) if is_usable else {"row": row, "message": _unusable(signature, own)}
        for row, own, is_usable in zip(rows, values, signature.outputs.usable(values), strict=True)
    ]


def _unusable(signature: Signature, values: np.ndarray) -> str:
    column, outputs = np.flatnonzero(~np.isfinite(values))[-1], signature.outputs
    where = " at a feasible point" if outputs.has_constraints and column < len(outputs.objectives) else ""
    return f"returned {values[column]}" + f" for {outputs.names[column]}{where}" * (outputs.width > 1)


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    def answer(value: Any) -> None:
        answers.write(pickle.dumps(value))

    sys.path[:] = pickle.load(requests)
    try:
        problem = pickle.loads(pickle.load(requests))
        function = problem.code.load()
    except Exception as error:
        return answer(describe(error))
    answer(None)
    while True:
        path, run, points, together = pickle.load(requests)
        try:
            with locked(Path(path).with_suffix(".lock"), _LOCK_SECONDS):
                done = journal.settled(path, run)
                for group in [list(points)] * together + [[row] for row in points]:
                    if rows := [row for row in group if row not in done]:
                        answer(rows)
                        x, started = np.array([points[row] for row in rows]), time.perf_counter()
                        records = _records(function, problem.signature, rows, x)
                        note = {"run": run, "seconds": (time.perf_counter() - started) / len(rows)}
                        journal.append(path, [record | note for record in records])
                        done |= {record["row"]: record for record in records}
            answer(None)
        except locket.LockError:
            answer(BUSY)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The function gets its own standard streams: what it prints goes to the worker's log.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        with suppress(EOFError, BrokenPipeError):
            _serve(requests, answers)
    except OSError as error:  # the journal cannot be written
        answers.write(pickle.dumps(error))


if __name__ == "__main__":
    main()
