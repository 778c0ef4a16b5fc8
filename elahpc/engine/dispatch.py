"""Handing tasks to Dask as they become ready.

Tasks pass everything through the store, so Dask sees no dependencies and holds no results: a lost worker
costs only what it was running, and an idle one can be released at once.
"""

import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import CancelledError
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count
from queue import Empty, SimpleQueue

from distributed import Client, Future, KilledWorker

from elahpc.clusters.dask_internals import root_task
from elahpc.engine.readiness import Readiness
from elahpc.engine.work import Task
from elahpc.engine.worker_checks import COMPILING_TOPIC, run_task, serialise_task
from elahpc.errors import InputError, RunError, Waiting
from elahpc.kernels.jit import COMPILING
from elahpc.progress import Progress, say
from elahpc.store.disk import is_transient
from elahpc.store.folder import Store
from elahpc.store.records import Damaged
from elahpc.user_code import describe

_LOOK_SECONDS = 2.0
_RETRY_SECONDS = (1.0, 3.0, 9.0)  # the pauses before a task is tried again after a transient error


class Dispatcher:
    def __init__(self, client: Client, store: Store, tasks: list[Task], readiness: Readiness) -> None:
        self._client, self._store, self._tasks, self._readiness = client, store, tasks, readiness
        self._waits = {task: len(task.after) for task in tasks}
        self._followers: dict[Task, list[Task]] = defaultdict(list)
        for task in tasks:
            for earlier in task.after:
                self._followers[earlier].append(task)
        self._ready: list[tuple[int, int, Task]] = []
        self._arrivals, self._most_running = count(), max(1000, 2 * readiness.most_workers)
        self._running: dict[Future, Task] = {}
        self._finished: SimpleQueue[Future] = SimpleQueue()
        self._paused: dict[Task, float] = {}  # until when
        self._retries: Counter[Task] = Counter()
        self._names = (f"{token}{number:x}" for token in [uuid.uuid4().hex[:12]] for number in count())
        self._said: set[str] = set()

    def run(self, progress: Progress) -> None:
        self._client.subscribe_topic(COMPILING_TOPIC, lambda _: self._say_once(COMPILING, progress))
        try:
            self._submit([task for task in self._tasks if not task.after])
            looked = time.monotonic()
            while self._running or self._paused:
                ready = [task for future in self._take_finished() for task in self._finish(future, progress)]
                now = time.monotonic()
                due = [task for task, until in self._paused.items() if until <= now]
                self._paused = {task: until for task, until in self._paused.items() if until > now}
                self._submit(ready + due)
                progress.advance()
                if now - looked > _LOOK_SECONDS:
                    self._most_running = max(self._most_running, 2 * self._readiness.look())
                    looked = time.monotonic()
        finally:
            for future in self._running:
                future.release()
            with suppress(Exception):  # the scheduler may be gone
                self._client.unsubscribe_topic(COMPILING_TOPIC)

    def _submit(self, tasks: list[Task]) -> None:
        """Submit urgent tasks at once. Blocks are held back until the scheduler runs low on them."""
        by_priority = defaultdict(list)
        for task in tasks:
            if task.is_urgent:
                by_priority[task.priority].append(task)
            else:
                heappush(self._ready, (-task.priority, next(self._arrivals), task))
        if len(self._running) < 0.9 * self._most_running:
            for _ in range(min(len(self._ready), self._most_running - len(self._running))):
                *_, task = heappop(self._ready)
                by_priority[task.priority].append(task)
        for priority, group in sorted(by_priority.items(), reverse=True):
            graph = {}
            for task in group:
                key, serialised = (
                    f"{task.name}-0{next(self._names)}",
                    serialise_task(task.function, task.arguments),
                )
                graph[key] = root_task(key, run_task, serialised)
            futures = self._client.get(graph, list(graph), sync=False, priority=priority)
            for future, task in zip(futures, group, strict=True):
                self._running[future] = task
                future.add_done_callback(self._finished.put)

    def _take_finished(self) -> list[Future]:
        futures = []
        with suppress(Empty):
            futures.append(self._finished.get(timeout=0.25))
            while True:
                futures.append(self._finished.get_nowait())
        return futures

    def _finish(self, future: Future, progress: Progress) -> list[Task]:
        """Returns the tasks that are ready now."""
        task = self._running.pop(future)
        try:
            # If the result was lost with its worker, this times out and the task is retried.
            result = (
                future.result(timeout=10)
                if future.status in ("error", "cancelled") or task.on_result
                else None
            )
        except (Exception, CancelledError) as error:
            self._try_again_later(task, error, progress)
            return []
        finally:
            future.release()
        if task.on_result:
            task.on_result(result)
        progress.advance(task.seconds)
        for follower in self._followers[task]:
            self._waits[follower] -= 1
        return [follower for follower in self._followers.pop(task) if not self._waits[follower]]

    def _try_again_later(self, task: Task, error: BaseException, progress: Progress) -> None:
        """Schedule a retry, or raise if a retry cannot help."""
        if isinstance(error, Waiting):
            note, pause = str(error), _RETRY_SECONDS[0]
        elif is_transient(error) and self._retries[task] < len(_RETRY_SECONDS):
            note, pause = (
                f"trying {task.name} again after {describe(error)}",
                _RETRY_SECONDS[self._retries[task]],
            )
            self._retries[task] += 1
        else:
            self._readiness.look()  # a lost scheduler or a failed job is the better explanation
            raise _explained(task, error, self._store, self._retries[task]) from error
        self._paused[task] = time.monotonic() + pause
        self._say_once(note, progress)

    def _say_once(self, note: str, progress: Progress) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note, progress.enabled)


def _explained(task: Task, error: BaseException, store: Store, retries: int) -> Exception:
    if isinstance(error, Damaged):
        return RunError(str(error))
    if is_transient(error):
        cause = f"{task.name} failed {retries + 1} times, the last with {describe(error)}"
    elif isinstance(error, (InputError, RunError)):
        return type(error)(str(error))
    elif isinstance(error, KilledWorker):
        cause = (
            f"workers died again and again in {task.name}: it may need more memory or walltime than they have"
        )
    elif isinstance(error, MemoryError):
        cause = f"{task.name} ran out of memory; give each worker more"
    elif isinstance(error, OSError):
        cause = f"cannot use the store {store.path}: {error.strerror or error}"
    else:
        cause = f"{task.name} failed with {describe(error)}"
    return RunError(f"{cause}. What is finished is kept, and running again resumes")
