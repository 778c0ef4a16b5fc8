"""Each private name of Dask and dask-jobqueue still does what elahpc needs of it."""

import asyncio
import time

import dask
import pytest
from dask_jobqueue import SLURMCluster
from distributed import Client, LocalCluster, Scheduler, Worker
from distributed.deploy import SpecCluster
from distributed.scheduler import SchedulerState

from elahpc.clusters.dask_internals import (
    ManyWorkersScheduler,
    NoResubmission,
    add_job_spec,
    apply_job_specs,
    root_task,
    template_job,
)
from elahpc.clusters.workers import SCHEDULER_SETTINGS
from tests.engine.studies import wait_until

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


class Unsubmitted(SLURMCluster.job_cls):
    async def start(self):
        self.status = type(self.status).running

    async def close(self):
        self.status = type(self.status).closed


class Unwatched(NoResubmission, SLURMCluster):
    job_cls = Unsubmitted


@pytest.fixture
def jobs():
    with Unwatched(cores=4, processes=1, memory="3GB", scheduler_options=LOOPBACK) as cluster:
        yield cluster


def test_root_tasks_wait_in_the_schedulers_queue_even_if_each_has_another_name():
    options = {"processes": False, "protocol": "tcp", "worker_dashboard_address": "127.0.0.1:0", **LOOPBACK}
    with (
        dask.config.set(SCHEDULER_SETTINGS),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        graph = {key: root_task(key, time.sleep, 0.5) for key in ("a-1", "b-1", "c-1")}
        futures = client.get(graph, list(graph), sync=False)
        wait_until(lambda: cluster.scheduler.queued or all(future.done() for future in futures))
        assert cluster.scheduler.queued


@pytest.mark.parametrize(("kind", "is_plain"), [(Scheduler, True), (ManyWorkersScheduler, False)])
def test_the_scheduler_skips_the_steps_that_grow_with_the_workers(kind, is_plain, monkeypatch):
    searches, search = [], SchedulerState.decide_worker_rootish_queuing_enabled
    monkeypatch.setattr(SchedulerState, search.__name__, lambda self: searches.append(1) or search(self))

    async def steps():
        async with (
            kind(**LOOPBACK) as scheduler,
            Worker(scheduler.address, nthreads=1, **LOOPBACK) as staying,
            Worker(scheduler.address, nthreads=1, **LOOPBACK) as leaving,
            Client(scheduler.address, asynchronous=True, set_as_default=False) as client,
        ):
            first, second = scheduler.workers.values()
            assert (first.versions is not second.versions) == is_plain
            assert await client.get({"a": root_task("a", abs, -1)}, "a", sync=False) == 1
            assert bool(searches) == is_plain
            told = []
            staying.stream_handlers["remove-worker"] = lambda **message: told.append(message)
            await scheduler.remove_worker(leaving.address, stimulus_id="test")
            await client.submit(int, workers=[staying.address])  # it comes after any notice
            assert bool(told) == is_plain

    asyncio.run(steps())


def test_the_template_has_a_jobs_settings(jobs):
    job = template_job(jobs)
    assert (job.worker_cores, job.worker_processes, job.worker_memory) == (4, 1, 3e9)


def test_jobs_follow_the_specs_and_no_name_is_used_twice(jobs):
    names = []
    for _ in range(2):
        jobs.worker_spec.clear()
        add_job_spec(jobs)
        jobs.sync(apply_job_specs, jobs)
        names += jobs.workers
    assert len(names) == len(set(names)) == 2


def test_a_lost_worker_leaves_its_job_alone(jobs):
    assert "_update_worker_status" in vars(SpecCluster)  # what the mixin passes over
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "0s"}):
        add_job_spec(jobs)
        jobs.sync(apply_job_specs, jobs)
        (name,) = jobs.workers
        jobs.scheduler_info["workers"]["tcp://lost"] = {"name": name}
        jobs.loop.add_callback(jobs._update_worker_status, "remove", "tcp://lost")
        wait_until(lambda: not jobs.scheduler_info["workers"], 10)
        time.sleep(0.2)
    assert name in jobs.workers
