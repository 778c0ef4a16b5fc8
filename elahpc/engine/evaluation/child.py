"""A worker's handle on the `caller` process that runs a user's function."""

import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, ClassVar

import cloudpickle
import psutil

from elahpc.engine.evaluation.guard import kill_family
from elahpc.errors import RunError
from elahpc.problems.custom import CustomProblem

_IDLE_SECONDS = 10.0


def _start(module: str, *arguments: str, **streams: Any) -> Any:
    """In a session of its own, so that all it starts can be ended with it."""
    command = [sys.executable, "-m", f"elahpc.engine.evaluation.{module}", *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **streams)


class Child:
    """A running `caller` and its `guard`. Between tasks it is kept for a while, since imports can be slow."""

    _idle: ClassVar[dict[tuple[str, int], tuple["Child", threading.Timer]]] = {}

    def __init__(self, problem: CustomProblem) -> None:
        self.process = _start("caller", stdout=subprocess.PIPE)
        self._leader = psutil.Process(self.process.pid)
        self._guard = _start("guard", str(self.process.pid), stdout=subprocess.DEVNULL)
        self.overdue: list[int] | None = None
        """The rows of the call for which it was killed."""
        self.send(sys.path)
        self.send(cloudpickle.dumps(problem))
        if (answer := self.receive()) is not None:
            self.close()
            cause = answer if isinstance(answer, str) else self.cause_of_death()
            raise RunError(f"a worker cannot load the function {problem.name!r}: {cause}")

    @classmethod
    def take(cls, token: str, problem: CustomProblem) -> "Child":
        child, timer = cls._idle.pop((token, threading.get_ident()), (None, None))
        if child is None or timer is None:
            return cls(problem)
        timer.cancel()
        return child

    def keep(self, token: str) -> None:
        key = (token, threading.get_ident())

        def expire() -> None:
            if record := self._idle.pop(key, None):
                record[0].close()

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

    def receive_within(self, seconds: float | None, rows: list[int]) -> Any:
        """The answer after the call for `rows`. If that takes longer, the child is killed."""
        if seconds is None:
            return self.receive()

        def give_up() -> None:
            self.overdue = rows
            self.kill()

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            return self.receive()
        finally:
            timer.cancel()

    def kill(self) -> None:
        kill_family(self._leader)

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.stdout.close()
        self._guard.stdin.close()
        self._guard.wait()  # before the child is reaped, so that the guard cannot kill a reused process id
        self.process.wait()

    def cause_of_death(self) -> str:
        status = self.process.returncode
        return (
            f"its process died of {signal.Signals(-status).name}"
            if status < 0
            else f"its process exited with status {status}"
        )
