"""Keeps as many jobs in the queue as there is work for, and knows why they wait or fail.

Dask's own `adapt` counts workers where the queue counts jobs, does not replace a job that dies before it
connects, and is silent about the cause. This decides by whole jobs and asks the queue.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from elahpc.clusters.dask_internals import add_job_spec, apply_job_specs, cancel_job, template_job
from elahpc.clusters.queues import Queued
from elahpc.store.disk import read_json, write_json
from elahpc.store.folder import Store

logger = logging.getLogger("elahpc")

_IDLE_SECONDS = 10.0  # before a job without work is released
_EMPTY_SECONDS = 30.0  # before a job whose workers have all gone is ended
_RETRY_SECONDS = 60.0  # after a refusal, such as a limit on submitted jobs, while other jobs work
_MOST_FAILED_STARTS = 2


@dataclass
class _Seen:
    phase: str = "waiting"
    connected_at: float | None = None
    """When it last had a worker."""
    busy_at: float = 0.0


class JobWatch:
    def __init__(
        self,
        cluster: Any,
        ask_queue: Callable[[Collection[str]], Awaitable[dict[str, Queued] | None]],
        min_jobs: int,
        max_jobs: int,
        lifetime: float,
    ) -> None:
        job = template_job(cluster)
        self.min_jobs, self.max_jobs, self.lifetime = min_jobs, max_jobs, lifetime
        self.worker_memory = job.worker_memory / job.worker_processes
        self.failure = ""
        """Why no job can work. Nothing is submitted until the tasks that waited are gone."""
        self.note = ""
        """Why jobs wait."""
        self.expected_tasks = 0
        """Tasks that a run holds back until a first worker has passed its checks."""
        self._cluster, self._ask_queue, self._slots, self._job_name = (
            cluster,
            ask_queue,
            job.worker_cores,
            job.job_name,
        )
        self._seen: dict[str, _Seen] = {}
        self._failed_starts, self._refused_at, self._changed_at, self._asked_at = 0, -math.inf, 0.0, 0.0
        self._needed_at = 0.0  # when there was last work for every job
        self._store: Store | None = None
        self._recorded: list[str] = []

    @property
    def most_workers(self) -> int:
        return self.max_jobs * self._slots

    @contextmanager
    def serving(self, store: Store) -> Iterator[None]:
        """Cancel the jobs that a killed driver left for this store, and record ours in case we are killed."""
        record = store.progress / "jobs.json"
        self._cluster.sync(self._cancel_strays, read_json(record, []))
        self.failure, self._failed_starts, self._recorded, self._store = "", 0, [], store
        try:
            yield
        finally:
            self._store, self.expected_tasks = None, 0
            record.unlink(missing_ok=True)

    async def _cancel_strays(self, ids: list[str]) -> None:
        for number, queued in ((await self._ask_queue(ids) if ids else None) or {}).items():
            if queued.name == self._job_name and queued.phase != "ended":  # job ids are reused
                await cancel_job(self._cluster, number)

    async def keep_watching(self) -> None:
        while self._cluster.status.name == "running":
            try:
                await self._look()
            except OSError as error:  # the queue's commands or the store may fail for a moment
                self.note = f"cannot manage the jobs: {error}"
            await asyncio.sleep(0.5)

    async def _look(self) -> None:
        now, scheduler = time.monotonic(), self._cluster.scheduler
        workers = self._workers_by_job()
        for name in self._cluster.worker_spec:
            seen = self._seen.setdefault(name, _Seen())
            if name in workers:
                if seen.connected_at is None:
                    self._failed_starts, seen.busy_at = 0, now
                seen.connected_at = now
                if any(worker.processing or worker.has_what for worker in workers[name]):
                    seen.busy_at = now
        # The queue is shared by a whole site: ask it only about jobs without workers, and ever more rarely.
        silent = {name: job for name, job in self._cluster.workers.items() if name not in workers}
        if not silent:
            self.note = ""
        elif now - self._asked_at > min(30.0, max(1.0, (now - self._changed_at) / 10)):
            self._asked_at = now
            await self._examine(silent, bool(workers))
        tasks = max(self.expected_tasks, len(scheduler.queued) + len(scheduler.unrunnable))
        tasks += sum(len(worker.processing) for worker in scheduler.workers.values())
        if not tasks and not self.min_jobs and self._store is None:
            self.failure, self._failed_starts = "", 0
        await self._scale(
            0 if self.failure else min(self.max_jobs, max(self.min_jobs, math.ceil(tasks / self._slots)))
        )

    def _workers_by_job(self) -> dict[str, list[Any]]:
        workers: dict[str, list[Any]] = {}
        for worker in self._cluster.scheduler.workers.values():
            name = str(worker.name)
            workers.setdefault(
                name if name in self._cluster.worker_spec else name.rpartition("-")[0], []
            ).append(worker)
        return workers

    async def _examine(self, silent: dict[str, Any], others_work: bool) -> None:
        ids = [job.job_id for job in silent.values() if job.job_id]
        queue = await self._ask_queue(ids) if ids else {}
        if queue is None:
            self.note = "the queue does not answer; trying again"
            return
        now, reasons = time.monotonic(), Counter[str]()
        for name, job in silent.items():
            seen, queued = (
                self._seen.setdefault(name, _Seen()),
                queue.get(job.job_id, Queued("", "ended", "gone")),
            )
            if queued.phase != seen.phase:
                seen.phase, self._changed_at = queued.phase, now
            if job.refusal:
                self._refused_at = now
                if not others_work and all(other.refusal for other in silent.values()):
                    self._fail(f"{job.submit_command} refused the job: {job.refusal}")
            elif queued.never_starts:
                self._fail(
                    f"job {job.job_id} can never start ({queued.reason}): its walltime, cores or memory are "
                    "over the queue's limit, or the account may not use the queue"
                )
            elif queued.phase == "waiting":
                reasons[queued.reason] += 1
            elif queued.phase == "ended" and seen.connected_at is None and queued.reason != "CANCELLED":
                self._failed_starts += 1
                if self._failed_starts >= _MOST_FAILED_STARTS and not others_work:
                    self._fail(
                        f"job {job.job_id} ended ({queued.reason}) before a worker connected. "
                        f"{_log_tail(job)}"
                    )
            if queued.phase == "ended" or now - (seen.connected_at or now) > _EMPTY_SECONDS:
                self._cluster.worker_spec.pop(name, None)
        waiting = (
            f"{count} waiting in the queue ({reason})"
            for reason, count in sorted(reasons.items())
            if reason != "None"
        )
        self.note = "".join(f"jobs: {text}" for text in [", ".join(waiting)] if text)

    def _fail(self, cause: str) -> None:
        if not self.failure and self._store is None:  # else the run reports it
            logger.error("%s", cause)
        self.failure = self.failure or cause

    async def _scale(self, wanted: int) -> None:
        cluster, now, spec = self._cluster, time.monotonic(), self._cluster.worker_spec
        if cluster.status.name != "running":
            return
        for name in sorted(
            spec,
            key=lambda name: (self._seen[name].phase != "waiting") + 2 * bool(self._seen[name].connected_at),
        ):
            if len(spec) > wanted and (
                self.failure or now - max(self._seen[name].busy_at, self._needed_at) > _IDLE_SECONDS
            ):
                del spec[name]
        if len(spec) <= wanted:
            self._needed_at = now
        while len(spec) < wanted and (now - self._refused_at > _RETRY_SECONDS or not spec):
            add_job_spec(cluster)
            self._changed_at = now
        self._seen = {name: self._seen.get(name, _Seen()) for name in spec}
        if spec.keys() != cluster.workers.keys():
            await apply_job_specs(cluster)
        ids = sorted(job.job_id for job in cluster.workers.values() if job.job_id)
        if self._store is not None and ids != self._recorded:
            write_json(self._store.progress / "jobs.json", ids)
            self._recorded = ids


def _log_tail(job: Any) -> str:
    try:
        lines = job.log.read_text(errors="replace").strip().splitlines()[-12:]
    except OSError:
        return f"It left no log: the nodes may not see {job.log.parent}; set log_directory to a shared folder"
    return "\n".join([f"The end of {job.log}:", *lines])
