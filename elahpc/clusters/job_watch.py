"""Keeps as many jobs in the queue as there is work for, and knows why they wait or fail.

Dask's own `adapt` counts workers where the queue counts jobs, does not replace a job that dies before it
connects, and is silent about the cause. This decides by whole jobs and asks the queue.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from elahpc.clusters.dask_internals import add_job_spec, apply_job_specs, template_job
from elahpc.clusters.job_reports import Pace, Seen, log_tail, obstacle, refusal_text, waiting_note
from elahpc.clusters.queues import Queued
from elahpc.store.disk import read_json, write_json
from elahpc.store.folder import Store

logger = logging.getLogger("elahpc")

_IDLE_SECONDS = 10.0  # before a job without work is released
_EMPTY_SECONDS = 30.0  # before a running job whose workers have all gone is ended
_RETRY_SECONDS = 60.0  # after a refusal, such as a limit on submitted jobs, while other jobs work
_BUSY_SECONDS = 600.0  # for which a scheduler may be too busy to take any job
_MOST_FAILED_STARTS = 2
_SUBMITTED_AT_ONCE = 8
_NOT_ITS_FAULT = ("CANCELLED", "PREEMPTED", "NODE_FAIL")


class JobWatch:
    def __init__(self, cluster: Any, min_jobs: int, max_jobs: int, lifetime: float) -> None:
        job = template_job(cluster)
        self.min_jobs, self.max_jobs, self.lifetime = min_jobs, max_jobs, lifetime
        self.worker_memory = job.worker_memory / job.worker_processes
        self.failure = ""
        """Why no job can work. Nothing is submitted until the tasks that waited are gone."""
        self.note = ""
        """Why jobs wait."""
        self.expected_tasks = 0
        """Tasks that a run holds back until a first worker has passed its checks."""
        self._cluster, self._queue, self._slots, self._job_name = (
            cluster,
            job.queue,
            job.worker_cores,
            job.job_name,
        )
        self._seen: dict[str, Seen] = defaultdict(Seen)
        self._pace = Pace()
        self._unconfirmed: set[str] = set()  # the scripts of submissions that timed out
        self._failed_starts, self._submit_at, self._busy_since = 0, 0.0, math.inf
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
        self._forget_failure()
        self._recorded, self._store = [], store
        try:
            yield
        finally:
            self._store, self.expected_tasks = None, 0
            record.unlink(missing_ok=True)

    async def keep_watching(self) -> None:
        while self._cluster.status.name == "running":
            try:
                await self._look()
            except OSError as error:  # the queue's commands or the store may fail for a moment
                self.note = f"cannot manage the jobs: {error}"
            await asyncio.sleep(0.5)

    async def cancel_all(self) -> None:
        self._cluster.worker_spec.clear()
        await self._apply()
        if self._unconfirmed:
            await self._ask()

    async def _cancel_strays(self, ids: list[str]) -> None:
        queue = await self._queue.jobs(ids) if ids else {}
        left = [one for one in ids if one in queue and queue[one].phase != "ended"]
        if ours := [one for one in left if queue[one].name == self._job_name]:  # job ids are reused
            await self._queue.cancel(ours)

    def _forget_failure(self) -> None:
        self.failure, self._failed_starts, self._submit_at, self._busy_since = "", 0, 0.0, math.inf

    async def _look(self) -> None:
        now, scheduler = time.monotonic(), self._cluster.scheduler
        workers = self._workers_by_job()
        for name in self._cluster.worker_spec:
            seen = self._seen[name]
            if name in workers:
                if seen.connected_at is None:
                    self._failed_starts, seen.busy_at = 0, now
                seen.connected_at = now
                if any(worker.processing or worker.has_what for worker in workers[name]):
                    seen.busy_at = now
            elif seen.has_workers:
                self._pace.changed(now)
            seen.has_workers = name in workers
        # A job with workers is known to run, so the queue is asked only while others have none.
        silent = {name: job for name, job in self._cluster.workers.items() if name not in workers}
        if not silent:
            self.note = ""
            self._pace.rest()
        elif self._pace.take_turn(now):
            await self._examine(silent, bool(workers))
        tasks = max(self.expected_tasks, len(scheduler.queued) + len(scheduler.unrunnable))
        tasks += sum(len(worker.processing) for worker in scheduler.workers.values())
        if not tasks and not self.min_jobs and self._store is None:
            self._forget_failure()
        wanted = min(self.max_jobs, max(self.min_jobs, math.ceil(tasks / self._slots)))
        if self._cluster.status.name == "running":
            await self._scale(0 if self.failure else wanted)

    def _workers_by_job(self) -> dict[str, list[Any]]:
        workers = defaultdict(list)
        for worker in self._cluster.scheduler.workers.values():
            name = str(worker.name)
            workers[name if name in self._cluster.worker_spec else name.rpartition("-")[0]].append(worker)
        return workers

    async def _ask(self) -> dict[str, Queued]:
        """A submission that timed out may have arrived. It has been replaced, so it is cancelled."""
        queue = await self._queue.jobs([job.job_id for job in self._cluster.workers.values() if job.job_id])
        if arrived := {one: job.script for one, job in queue.items() if job.script in self._unconfirmed}:
            await self._queue.cancel(arrived)
            self._unconfirmed -= set(arrived.values())
        return queue

    async def _examine(self, silent: dict[str, Any], others_work: bool) -> None:
        queue, now = await self._ask(), time.monotonic()
        answered = {name: job for name, job in silent.items() if job.job_id in queue}
        for name, job in silent.items():
            seen = self._seen[name]
            if name in answered:
                seen.hear(queue[job.job_id], now)
            elif job.refusal:
                self._refused(job, alone=not any(other.job_id for other in self._cluster.workers.values()))
            has_ended = name in answered and seen.queued.phase == "ended"
            if has_ended and seen.connected_at is None and seen.queued.reason not in _NOT_ITS_FAULT:
                self._failed_starts += 1
                if self._failed_starts >= _MOST_FAILED_STARTS and not others_work:
                    cause = f"job {job.job_id} ended ({seen.queued.reason}) before a worker connected"
                    self._fail(f"{cause}. {log_tail(job)}")
            is_empty = not seen.has_workers and now - (seen.connected_at or now) > _EMPTY_SECONDS
            if has_ended or is_empty or job.refusal:
                self._cluster.worker_spec.pop(name, None)
        obstacles = [obstacle(job, self._seen[name], now) for name, job in answered.items()]
        if not others_work and len(answered) == len(silent) and all(obstacles):
            self._fail(obstacles[0])
        is_mute = any(job.job_id and name not in answered for name, job in silent.items())
        if answered or is_mute:
            waiting = waiting_note(self._seen[name] for name in answered)
            self.note = "the queue does not answer; trying again" if is_mute else waiting

    def _refused(self, job: Any, alone: bool) -> None:
        now, text = time.monotonic(), refusal_text(job)
        if job.refusal.is_busy:
            self._busy_since = min(self._busy_since, now)
            self._submit_at = now + min(_RETRY_SECONDS, now - self._busy_since)
            self.note = f"{job.submit_command} failed, and is tried again: {text}"
        else:
            self._submit_at = now + _RETRY_SECONDS
        if alone and (not job.refusal.is_busy or now - self._busy_since > _BUSY_SECONDS):
            self._fail(f"{job.submit_command} refused the job: {text}")

    def _fail(self, cause: str) -> None:
        if not self.failure and self._store is None:  # else the run reports it
            logger.error("%s", cause)
        self.failure = self.failure or cause

    async def _scale(self, wanted: int) -> None:
        cluster, now, spec = self._cluster, time.monotonic(), self._cluster.worker_spec

        def progress(name: str) -> tuple[bool, bool]:
            return bool(self._seen[name].connected_at), self._seen[name].queued.phase != "waiting"

        for name in sorted(spec, key=progress):
            is_idle = now - max(self._seen[name].busy_at, self._needed_at) > _IDLE_SECONDS
            if len(spec) > wanted and (self.failure or is_idle or not self.max_jobs):
                del spec[name]
        if len(spec) <= wanted:
            self._needed_at = now
        refused = any(job.refusal for job in cluster.workers.values())
        if now >= self._submit_at and not refused:
            for _ in range(min(wanted - len(spec), _SUBMITTED_AT_ONCE)):
                add_job_spec(cluster)
                self._pace.changed(now)
        await self._apply()

    async def _apply(self) -> None:
        """Submit and cancel until the jobs are those of the cluster's spec, and record them."""
        cluster, spec = self._cluster, self._cluster.worker_spec
        if spec.keys() != cluster.workers.keys():
            coming = spec.keys() - cluster.workers.keys()
            for name in cluster.workers.keys() - spec.keys():
                self._seen.pop(name, None)
            await apply_job_specs(cluster)
            for job in (cluster.workers[name] for name in coming & cluster.workers.keys()):
                if job.job_id:
                    self._busy_since = math.inf
                elif job.refusal.is_busy:
                    self._unconfirmed.add(job.script)
        ids = sorted(job.job_id for job in cluster.workers.values() if job.job_id)
        if self._store is not None and ids != self._recorded:
            write_json(self._store.progress / "jobs.json", ids)
            self._recorded = ids
