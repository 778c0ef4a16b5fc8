"""Handing tasks to Dask as they become ready.

Tasks pass everything through the store, so Dask sees no dependencies and holds no results: a lost worker
costs only what it was running, and an idle one can be released at once.
"""

import time
import uuid
from collections import defaultdict
from concurrent.futures import CancelledError
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count
from queue import Empty, SimpleQueue

from dask import task_spec
from distributed import Client, Future, KilledWorker
from distributed.comm import get_address_host

from elahpc.engine.job_watch import JobWatch
from elahpc.engine.store import Store
from elahpc.engine.work import Task
from elahpc.engine.workers import check_workers, order, perform
from elahpc.errors import InputError, RunError
from elahpc.progress import Progress
from elahpc.user_code import describe

_LOOK_SECONDS = 2.0


def check_memory(tasks: list[Task], limit: float | None) -> None:
    largest = max(tasks, key=lambda task: task.memory)
    if limit and largest.memory > limit:
        raise InputError(
            f"a block of {largest.name} needs about {largest.memory / 1e9:.2f} GB of memory, and a worker "
            f"has {limit / 1e9:.2f} GB; give each worker more memory, or use fewer workers on each node"
        )


class Dispatcher:
    def __init__(self, client: Client, store: Store, tasks: list[Task], watch: JobWatch | None) -> None:
        self._client, self._store, self._tasks, self._watch = client, store, tasks, watch
        self._waits = {task: len(task.after) for task in tasks}
        self._followers: dict[Task, list[Task]] = defaultdict(list)
        for task in tasks:
            for earlier in task.after:
                self._followers[earlier].append(task)
        self._ready: list[tuple[int, int, Task]] = []
        self._arrivals, self._most_running = count(), max(1000, 2 * watch.most_workers if watch else 0)
        self._running: dict[Future, Task] = {}
        self._finished: SimpleQueue[Future] = SimpleQueue()
        self._checked: set[str] = set()
        self._names = (f"{token}{number:x}" for token in [uuid.uuid4().hex[:12]] for number in count())
        self._last_note = ""

    def run(self, progress: Progress) -> None:
        try:
            self._look_at_workers(progress)
            self._submit([task for task in self._tasks if not task.after])
            looked = time.monotonic()
            while self._running:
                self._submit(
                    [task for future in self._take_finished() for task in self._finish(future, progress)]
                )
                progress.advance()
                if time.monotonic() - looked > _LOOK_SECONDS:
                    self._look_at_workers(progress)
                    looked = time.monotonic()
        finally:
            for future in self._running:
                future.release()

    def _submit(self, tasks: list[Task]) -> None:
        """Tasks that others wait for go at once. Blocks wait here until the scheduler runs low on them."""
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
                key, ordered = f"{task.name}-0{next(self._names)}", order(task.function, task.arguments)
                # The scheduler keeps a producer until a thread is free. Others it deals out at once, blindly.
                graph[key] = task_spec.Task(key, perform, ordered, _data_producer=True)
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
        task = self._running[future]
        if future.status in ("error", "cancelled") or task.on_result:
            try:
                result = future.result(timeout=10)
            except TimeoutError:  # it went with its worker; run again, the task returns at once
                future.add_done_callback(self._finished.put)
                return []
            except (Exception, CancelledError) as error:
                self._look_at_workers(progress)
                raise _explained(task, error, self._store) from error
            if task.on_result:
                task.on_result(result)
        del self._running[future]
        future.release()
        progress.advance(task.seconds)
        for follower in self._followers[task]:
            self._waits[follower] -= 1
        return [follower for follower in self._followers.pop(task) if not self._waits[follower]]

    def _look_at_workers(self, progress: Progress) -> None:
        if self._watch is not None and self._watch.failure:
            raise RunError(self._watch.failure)
        try:
            threads = self._client.nthreads()
        except Exception as error:
            raise RunError(
                f"lost the connection to the Dask scheduler ({describe(error)}); run again"
            ) from error
        self._most_running = max(self._most_running, 2 * sum(threads.values()))
        # One worker speaks for its host here; every task checks its own.
        by_host = {get_address_host(address): address for address in threads}
        if new := [address for host, address in by_host.items() if host not in self._checked]:
            check_workers(self._client, self._store, new)
            if not self._checked:
                progress.restart_clock()
                known = self._client.scheduler_info(n_workers=-1)["workers"].values()
                check_memory(
                    self._tasks, max((worker["memory_limit"] or 1e18 for worker in known), default=None)
                )
            self._checked.update(by_host)
        note = "" if threads else "waiting for workers to connect"
        if self._watch is not None:
            note = self._watch.note
        if note and note != self._last_note:
            progress.say(note)
        self._last_note = note


def _explained(task: Task, error: BaseException, store: Store) -> Exception:
    if isinstance(error, (InputError, RunError)):
        return type(error)(str(error))
    if isinstance(error, KilledWorker):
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
