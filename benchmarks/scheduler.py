"""How many cores one driver keeps busy on the whole of `munoz2021`: a projection.

    python -m benchmarks.scheduler [--cores 1000] [--workers 125]

The driver and its scheduler are real, in this process, with TLS. So are the Dask workers, which share one
other process and have a thread for each core that they stand for. A task arrives whole, and then sleeps for
its forecast time instead of computing and writing. Busy is the share of the cores' time spent in tasks.
"""

import argparse
import asyncio
import logging
import multiprocessing
import pickle
import tempfile
import time
from importlib import import_module
from pathlib import Path

import dask
import numpy as np
from distributed import Client, LocalCluster, Security, Worker

import elahpc
from elahpc.clusters.workers import SCHEDULER_SETTINGS, WORKER_SETTINGS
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
SPANS: list[tuple[float, float]] = []


def sleep(serialised: bytes) -> None:
    _, seconds, _ = pickle.loads(serialised)
    started = time.time()
    time.sleep(seconds)
    SPANS.append((started, started + seconds))


def spans() -> np.ndarray:
    return np.array(SPANS)


def sustained(starts: np.ndarray, stops: np.ndarray, cores: int) -> float:
    """Busy from when 99 % of the cores first have a task until the last block starts."""
    running = np.arange(1, len(starts) + 1) - np.searchsorted(np.sort(stops), np.sort(starts))
    first, last = np.sort(starts)[np.argmax(running >= 0.99 * cores)], starts[stops - starts > 1].max()
    return np.sum(stops.clip(first, last) - starts.clip(first, last)) / (cores * (last - first))


def serve(address: str, security: Security, workers: int, threads: int) -> None:
    async def work() -> None:
        options = {"nthreads": threads, "security": security, "memory_limit": 0, **LOOPBACK}
        started = [await Worker(address, **options) for _ in range(workers)]
        await asyncio.gather(*(worker.finished() for worker in started))

    logging.disable(logging.CRITICAL)
    with dask.config.set(WORKER_SETTINGS | {"distributed.admin.system-monitor.interval": "1 hour"}):
        asyncio.run(work())


def measure(client: Client, cores: int) -> None:
    study = resolve(elahpc.Study.load("munoz2021"))
    module = import_module("benchmarks.scheduler")  # whose functions travel by name, as `run_task` does
    with tempfile.TemporaryDirectory() as folder:
        create_store(path := Path(folder), study)
        stored = StoredStudy.of(path, grown_attributes(read_attributes(path), study))
        store = stored.store
        started = time.perf_counter()
        tasks = Work(stored, study).cut(cores, float("inf"))
        print(f"cutting {len(tasks):,} tasks, before any job starts: {time.perf_counter() - started:.1f} s")
        for task in tasks:
            task.function = task.seconds
        dispatch.run_task = module.sleep
        started, used = time.perf_counter(), time.process_time()
        dispatch.Dispatcher(client, store, tasks, Readiness(client, store, print)).run(
            Progress("", 1, enabled=False)
        )
        elapsed, used = time.perf_counter() - started, time.process_time() - used
    work = sum(task.seconds for task in tasks)
    print(
        f"{work / 3600:.1f} core-hours, {cores:,} cores, {elapsed:.1f} s: {work / cores / elapsed:.0%} busy"
    )
    (found,) = client.run(module.spans, workers=list(client.nthreads())[:1]).values()
    print(f"without the start and the end: {sustained(*found.T, cores):.0%} busy")
    print(f"driver and scheduler: {used:.1f} s of CPU, {1e3 * used / len(tasks):.2f} ms for each task")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=125)
    options, security = parser.parse_args(), Security.temporary()
    threads = options.cores // options.workers
    with (
        dask.config.set(SCHEDULER_SETTINGS),
        LocalCluster(n_workers=0, security=security, silence_logs=logging.CRITICAL, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        arguments = (cluster.scheduler_address, security, options.workers, threads)
        workers = multiprocessing.get_context("spawn").Process(target=serve, args=arguments, daemon=True)
        workers.start()
        client.wait_for_workers(options.workers)
        measure(client, options.workers * threads)
        workers.kill()


if __name__ == "__main__":
    main()
