"""How many cores one driver keeps busy on the whole of a study: a projection.

    python -m benchmarks.scheduler [--study munoz2021_large] [--cores 5000] [--scatter 0 0.15]

The driver and its scheduler are real, in this process, with TLS. So are the Dask workers, one for each core
that they stand for, which share a few other processes. A task arrives whole, and then sleeps for its forecast
time instead of computing and writing. Busy is the share of the cores' time spent in tasks. Useful leaves out
the work that is repeated because blocks are cut shorter for this many cores.
"""

import argparse
import asyncio
import logging
import multiprocessing
import pickle
import resource
import tempfile
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import dask
import numpy as np
from distributed import Client, Security, SpecCluster, Worker

import elahpc
from elahpc.clusters.dask_internals import ManyWorkersScheduler
from elahpc.clusters.tls import ClusterSecurity
from elahpc.clusters.workers import SCHEDULER_SETTINGS, WORKER_SETTINGS, allow_open_files
from elahpc.engine import dispatch
from elahpc.engine.readiness import Readiness
from elahpc.engine.work import Work
from elahpc.progress import Progress
from elahpc.store.folder import read_attributes
from elahpc.store.format.attributes import grown_attributes
from elahpc.store.format.metadata import create_store
from elahpc.store.reading import StoredStudy
from elahpc.study.resolved import resolve

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
WORKERS_IN_A_PROCESS = 1250


async def sleep(serialised: bytes) -> None:
    """It takes no thread, since thousands of those would fight for the interpreter's lock."""
    await asyncio.sleep(pickle.loads(serialised)[1])


def serve(address: str, security: Security, workers: int, host: str, folder: str) -> None:
    """Each process has a loopback address of its own, or the ports would run out."""

    async def work() -> None:
        started, place = [], {"host": host, "dashboard_address": f"{host}:0"}
        for _ in range(workers):
            options = {"nthreads": 1, "memory_limit": 0, "local_directory": tempfile.mkdtemp(dir=folder)}
            started.append(await Worker(address, security=security, **options, **place))
            for name, callback in started[-1].periodic_callbacks.items():
                if name not in ("heartbeat", "keep-alive"):  # the scheduler sees nothing of the others
                    callback.stop()
        await asyncio.gather(*(worker.finished() for worker in started))

    logging.disable(logging.CRITICAL)
    allow_open_files(6 * workers)
    with dask.config.set(WORKER_SETTINGS):
        asyncio.run(work())


def measure(client: Client, name: str, cores: int, scatter: float) -> None:
    study = resolve(elahpc.Study.load(name))
    with tempfile.TemporaryDirectory() as folder:
        create_store(path := Path(folder), study)
        stored = StoredStudy.of(path, grown_attributes(read_attributes(path), study))
        least = sum(task.seconds for task in Work(stored, study).cut(1, float("inf")))
        started = time.perf_counter()
        tasks = Work(stored, study).cut(cores, float("inf"))
        print(f"cutting {len(tasks):,} tasks, before any job starts: {time.perf_counter() - started:.1f} s")
        errors = np.random.default_rng(0).lognormal(-(scatter**2) / 2, scatter, len(tasks))
        for task, error in zip(tasks, errors.tolist(), strict=True):
            task.function = task.seconds * error
        dispatch.run_task = import_module("benchmarks.scheduler").sleep  # so that it travels by name
        started, used = time.perf_counter(), time.process_time()
        readiness = Readiness(client, stored.store, print)
        dispatch.Dispatcher(client, stored.store, tasks, readiness).run(Progress("", 1, enabled=False))
        elapsed, used = time.perf_counter() - started, time.process_time() - used
    work = sum(task.function for task in tasks)
    print(
        f"{work / 3600:.1f} core-hours on {cores:,} cores in {elapsed:.1f} s: "
        f"{work / cores / elapsed:.1%} busy, {least / cores / elapsed:.1%} useful"
    )
    print(f"driver and scheduler: {used:.1f} s of CPU")


def wait_for(cluster: SpecCluster, workers: int, what: str, processes: Sequence[Any] = ()) -> None:
    used = time.process_time()
    while len(cluster.scheduler.workers) != workers:
        if not all(process.is_alive() for process in processes):
            raise SystemExit("a process of workers has died")
        time.sleep(0.5)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{what}: {time.process_time() - used:.1f} s of the driver's CPU; {peak / 1e9:.2f} GB at most so far"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", default="munoz2021_large")
    parser.add_argument("--cores", type=int, default=5000)
    parser.add_argument(
        "--scatter", type=float, nargs="+", default=[0.0], help="the errors of the forecasts, a run for each"
    )
    options, security = parser.parse_args(), ClusterSecurity.temporary()
    scheduler = {
        "cls": ManyWorkersScheduler,
        "options": {"security": security, "protocol": "tls", **LOOPBACK},
    }
    allow_open_files(2 * options.cores)
    with (
        dask.config.set(SCHEDULER_SETTINGS),
        SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as folder,
    ):
        processes = []
        try:
            for first in range(0, options.cores, WORKERS_IN_A_PROCESS):
                count = min(WORKERS_IN_A_PROCESS, options.cores - first)
                arguments = (
                    cluster.scheduler_address,
                    security,
                    count,
                    f"127.0.0.{len(processes) + 2}",
                    folder,
                )
                processes.append(multiprocessing.get_context("spawn").Process(target=serve, args=arguments))
                processes[-1].start()
            wait_for(cluster, options.cores, "the workers join", processes)
            for scatter in options.scatter:
                measure(client, options.study, options.cores, scatter)
        finally:
            for process in processes:
                process.kill()
        wait_for(cluster, 0, "they all leave at once")


if __name__ == "__main__":
    main()
