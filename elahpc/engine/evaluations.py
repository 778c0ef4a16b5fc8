"""Evaluating a user's dear function: spread over the workers, journalled, and never repeated."""

import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from elahpc.engine import journal
from elahpc.engine.block_function import Evaluated
from elahpc.engine.disk import read_json
from elahpc.engine.samples import Draw, load_design, save_y, tile_of, y_marker
from elahpc.engine.store import Store
from elahpc.errors import RunError
from elahpc.problems.custom import CustomProblem
from elahpc.sampling.designs import to_bounds
from elahpc.study.recipe import Recipe

_IDLE_SECONDS = 10.0
_GIVE_UP_AFTER = 30
_OUTSIDE_SIGNALS = (-signal.SIGTERM, -getattr(signal, "SIGHUP", signal.SIGTERM))


def _journals(store: Store, label: str) -> Path:
    return store.progress / "evaluations" / str(store.grid.functions.index(label))


def _folder(store: Store, label: str, draw: Draw) -> Path:
    return _journals(store, label) / f"{draw.cell}_{draw.number}"


def journalled(store: Store, label: str, draw: Draw) -> dict[int, journal.Entry]:
    return journal.read(_folder(store, label, draw).glob("*.jsonl"))


def stretches(store: Store, problem: CustomProblem, draw: Draw) -> list[range]:
    """The rows of each task. They do not depend on the workers, so that a resume meets the same journals."""
    rows = draw.dim * draw.n
    step = max(32 if problem.batch else 1, -(-rows // (1024 if store.resamples else 32)))
    return [range(start, min(rows, start + step)) for start in range(0, rows, step)]


class _Child:
    """A running `caller`. Between tasks it is kept for a while, since users' imports can be slow."""

    _idle: dict[tuple[str, int], tuple["_Child", threading.Timer]] = {}  # noqa: RUF012

    def __init__(self, problem: CustomProblem) -> None:
        command = [sys.executable, "-m", "elahpc.engine.caller"]
        self.process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.send(sys.path)
        self.send(cloudpickle.dumps(problem))
        if (answer := self.receive()) is not None:
            self.close()
            cause = answer if isinstance(answer, str) else self.cause_of_death()
            raise RunError(f"a worker cannot load the function {problem.name!r}: {cause}")

    @classmethod
    def take(cls, token: str, problem: CustomProblem) -> "_Child":
        child, timer = cls._idle.pop((token, threading.get_ident()), (None, None))
        if child is None or timer is None:
            return cls(problem)
        timer.cancel()
        return child

    def keep(self, token: str) -> None:
        key = (token, threading.get_ident())

        def expire() -> None:
            if entry := self._idle.pop(key, None):
                entry[0].close()

        timer = threading.Timer(_IDLE_SECONDS, expire)
        timer.daemon = True
        self._idle[key] = (self, timer)
        timer.start()

    def send(self, value: Any) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the death
            pickle.dump(value, self.process.stdin)
            self.process.stdin.flush()

    def receive(self) -> Any:
        """The next answer, or False once it has died."""
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return False

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()

    def cause_of_death(self) -> str:
        status = self.process.returncode
        return (
            f"its process died of {signal.Signals(-status).name}"
            if status < 0
            else f"its process exited with status {status}"
        )


def evaluate_rows(
    store: Store, recipe: Recipe, label: str, draw: Draw, stretch: range, rows: list[int], run: str
) -> list[journal.Entry]:
    """Call the function on those of `rows` that the stretch's journal lacks. Returns their entries."""
    if y_marker(store, draw, tile_of(store, (label, 1))).exists():
        return []
    problem, token = recipe.custom_problems[label], f"{run}{label}"
    path = _folder(store, label, draw) / f"{stretch.start}.jsonl"
    x = to_bounds(load_design(store, recipe, draw)[rows], problem.bounds_at(draw.dim))
    together, excused = problem.batch, set()
    while True:
        child, in_flight = _Child.take(token, problem), []
        child.send((path, run, dict(zip(rows, x, strict=True)), together and len(rows) > 1))
        while isinstance(answer := child.receive(), list):
            in_flight = answer
        if answer is None:
            child.keep(token)
            return list(journal.read([path]).values())
        child.close()
        if isinstance(answer, str):
            raise RunError(f"cannot save the evaluations of {label!r}: {answer}")
        if child.process.returncode in (*_OUTSIDE_SIGNALS, -9):
            time.sleep(2)  # if the whole job is being ended, this worker goes too, and blames nobody
        if child.process.returncode in _OUTSIDE_SIGNALS and tuple(in_flight) not in excused:
            excused.add(tuple(in_flight))
        elif len(in_flight) > 1:
            together = False
        elif in_flight and in_flight[0] not in journal.settled(path, run):
            journal.append(path, [{"row": in_flight[0], "message": child.cause_of_death(), "run": run}])


def collect(store: Store, recipe: Recipe, label: str, draw: Draw) -> None:
    """Move a whole sample from its journals into the store."""
    if not y_marker(store, draw, tile_of(store, (label, 1))).exists():
        unit, bounds = load_design(store, recipe, draw), recipe.custom_problems[label].bounds_at(draw.dim)
        entries, x = journalled(store, label, draw), to_bounds(unit, bounds)
        if len(entries) < len(x):
            raise RunError(f"saved evaluations of {label!r} have vanished from {store.progress}; run again")
        y = np.array([[entries[row].get("y", np.nan) for row in range(len(x))]])
        lost = [
            {"row": row, "x": x[row].tolist(), "message": entry["message"]}
            for row, entry in sorted(entries.items())
            if "message" in entry
        ]
        save_y(store, draw, [(label, 1)], Evaluated(unit, y, bounds[None]), lost)
    shutil.rmtree(_folder(store, label, draw), ignore_errors=True)


def lost_rows(store: Store, label: str, draw: Draw) -> list[dict[str, Any]] | None:
    """Each failed row of a collected sample, with its point and message; None if it is not collected."""
    return read_json(y_marker(store, draw, tile_of(store, (label, 1))), {"lost": None})["lost"]


@dataclass
class Tally:
    """One function's calls so far. It stops a run in which none succeeds."""

    store: Store
    label: str
    smallest_sample: int
    succeeded: int = 0
    failed: int = 0

    def count(self, entries: Iterable[journal.Entry]) -> None:
        cause = ""
        for entry in entries:
            self.succeeded += "y" in entry
            self.failed += "y" not in entry
            cause = entry.get("traceback") or entry.get("message", "")
        if not self.succeeded and self.failed >= min(_GIVE_UP_AFTER, self.smallest_sample):
            raise RunError(
                f"{self.label!r} failed on all of its first {self.failed} points; the last:\n{cause.rstrip()}"
            )

    def forget_if_never_successful(self) -> None:
        """So that a function that has been mended starts afresh."""
        if not self.succeeded:
            paths = list(_journals(self.store, self.label).glob("*/*.jsonl"))
            if not any("y" in entry for path in paths for entry in journal.read([path]).values()):
                for path in paths:
                    path.unlink()
